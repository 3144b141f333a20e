# A driver whose memory is the host's, with a CUPTI, for the library that `autotune capture` injects.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in/capture)
include_directories(../.. ${PROJECT_SOURCE_DIR}/tuner)
include_directories(SYSTEM ${CUDA_DRIVER_INCLUDE_DIR} ${NVRTC_INCLUDE_DIR})
link_libraries(autotune_warnings)
add_compile_options(-O0)

add_library(stand_in_cupti SHARED cupti.cpp)
set_target_properties(stand_in_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13)
add_library(stand_in_traced SHARED driver.cpp)
target_link_libraries(stand_in_traced PUBLIC stand_in_cupti ${CMAKE_DL_LIBS})
set_target_properties(stand_in_traced PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_executable(launching_program program.cpp)
target_link_libraries(launching_program PRIVATE stand_in_traced)
target_compile_definitions(launching_program PRIVATE AUTOTUNE_CUDA_LIBRARY_DIR="${CUDA_LIBRARY_DIR}")
