set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 CONFIG COMPONENTS program_options)
find_package(fmt 9)
find_package(nlohmann_json 3.11)
find_package(SQLite3 3.31)
find_package(Threads REQUIRED)
find_package(ZLIB)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
find_path(TOML_INCLUDE_DIR toml++/toml.h)
if(NOT (Boost_FOUND AND fmt_FOUND AND nlohmann_json_FOUND AND SQLite3_FOUND AND ZLIB_FOUND AND XXHASH_INCLUDE_DIR
        AND TOML_INCLUDE_DIR))
  file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/packages.txt packages)
  list(JOIN packages " " packages)
  message(FATAL_ERROR "A library that the build needs is missing. On Debian and Ubuntu:\n  apt-get install ${packages}")
endif()

# A wheel cannot ask for the distribution's libfmt, whose name differs from one release to the next.
set(fmt_library $<IF:$<BOOL:${SKBUILD}>,fmt::fmt-header-only,fmt::fmt>)

# Only two of CUDA's headers are needed: its libraries are loaded at run time. FindCUDAToolkit would ask for nvcc.
set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
if(SKBUILD)
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia/cu13 OUTPUT_VARIABLE python_packages)
  list(PREPEND cuda_roots ${python_packages})
endif()
find_path(CUDA_DRIVER_INCLUDE_DIR cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_path(NVRTC_INCLUDE_DIR nvrtc.h HINTS ${cuda_roots} PATH_SUFFIXES include)
if(NOT CUDA_DRIVER_INCLUDE_DIR OR NOT NVRTC_INCLUDE_DIR)
  message(FATAL_ERROR "cuda.h or nvrtc.h was not found. Set CUDAToolkit_ROOT, or let scripts/run install them.")
endif()

# A last place to look for NVRTC and cuBLAS at run time.
find_path(CUDA_LIBRARY_DIR NAMES libnvrtc.so.13 libnvrtc.so.12 HINTS ${NVRTC_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
# pip's build environment is a temporary folder, whose name anyone could take later.
if(NOT CUDA_LIBRARY_DIR OR SKBUILD)
  set(CUDA_LIBRARY_DIR /usr/local/cuda/lib64)
endif()
