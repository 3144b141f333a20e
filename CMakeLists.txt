cmake_minimum_required(VERSION 3.25)
project(autotune VERSION 0.2.0 DESCRIPTION "An autotuner and runtime for CUDA kernels" LANGUAGES C CXX)

option(AUTOTUNE_TESTS "Build the tests and examples" OFF)
option(AUTOTUNE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

add_library(autotune_warnings INTERFACE)
target_compile_options(
  autotune_warnings INTERFACE -fno-semantic-interposition -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                              -Wno-missing-field-initializers $<$<BOOL:${AUTOTUNE_WERROR}>:-Werror>)

# GCC 12 sees overlaps in std::string's own code (its bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_options(autotune_warnings INTERFACE -Wno-restrict)
endif()
# At -O3, GCC takes the strings of nested aggregates for uninitialized. The dev preset, at -O1, keeps this warning.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT AUTOTUNE_WERROR)
  target_compile_options(autotune_warnings INTERFACE -Wno-maybe-uninitialized)
endif()

include(cmake/embedded_files.cmake)
include(cmake/layers.cmake)
add_subdirectory(templates)
add_subdirectory(db)
add_subdirectory(runtime)
add_subdirectory(tuner)
add_subdirectory(db/shipped)
include(cmake/install.cmake)
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(python)
elseif(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(benchmarks)
  include(cmake/package.cmake)
endif()

if(AUTOTUNE_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
