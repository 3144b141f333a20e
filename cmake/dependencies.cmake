set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(SQLite3 3.31 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

# Only two of CUDA's headers are needed: its libraries are loaded at run time. FindCUDAToolkit would ask for nvcc.
set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
find_path(CUDA_DRIVER_INCLUDE_DIR cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_path(NVRTC_INCLUDE_DIR nvrtc.h HINTS ${cuda_roots} PATH_SUFFIXES include)
if(NOT CUDA_DRIVER_INCLUDE_DIR OR NOT NVRTC_INCLUDE_DIR)
  message(FATAL_ERROR "cuda.h or nvrtc.h was not found. Set CUDAToolkit_ROOT, or let scripts/run install them.")
endif()

# A last place to look for NVRTC and cuBLAS at run time.
find_path(CUDA_LIBRARY_DIR NAMES libnvrtc.so.13 libnvrtc.so.12 HINTS ${NVRTC_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
if(NOT CUDA_LIBRARY_DIR)
  set(CUDA_LIBRARY_DIR /usr/local/cuda/lib64)
endif()
