# Also a project of its own, against an installed autotune.
cmake_minimum_required(VERSION 3.25)
project(autotune_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(autotune REQUIRED)
endif()

# The example allocates with the CUDA runtime. FindCUDAToolkit would ask for nvcc.
set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
find_path(CUDART_INCLUDE_DIR cuda_runtime_api.h HINTS ${cuda_roots} PATH_SUFFIXES include REQUIRED)
find_library(CUDART_LIBRARY NAMES cudart_static libcudart.so.13 libcudart.so.12 HINTS ${cuda_roots}
             PATH_SUFFIXES lib64 lib REQUIRED)

add_executable(example_gemm gemm.cpp)
target_include_directories(example_gemm SYSTEM PRIVATE ${CUDART_INCLUDE_DIR})
target_link_libraries(example_gemm PRIVATE autotune::autotune ${CUDART_LIBRARY} $<TARGET_NAME_IF_EXISTS:autotune_warnings>)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  # Only one target may compile a module, so the programs get autotune's through this library.
  add_library(example_modules STATIC support.f90)
  target_link_libraries(example_modules PRIVATE autotune::fortran ${CUDART_LIBRARY})
  set_target_properties(example_modules PROPERTIES Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules)
  target_include_directories(example_modules PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/modules)
  if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
    target_compile_options(example_modules PUBLIC -std=f2018 -Wall -Wextra $<$<BOOL:${AUTOTUNE_WERROR}>:-Werror>)
  endif()

  add_executable(example_dgemm dgemm.f90)
  add_executable(example_transpose kernels/transpose.f90)
  target_link_libraries(example_dgemm PRIVATE example_modules)
  target_link_libraries(example_transpose PRIVATE example_modules)
endif()
