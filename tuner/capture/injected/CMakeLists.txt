# The library that `autotune capture` injects into a program. Like the drop-in, it links only the C library.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(autotune_capture SHARED ${sources})
target_include_directories(autotune_capture PRIVATE ../..)
target_include_directories(autotune_capture SYSTEM PRIVATE ${CUDA_DRIVER_INCLUDE_DIR} ${NVRTC_INCLUDE_DIR})
target_compile_definitions(autotune_capture PRIVATE AUTOTUNE_CUDA_LIBRARY_DIR="${CUDA_LIBRARY_DIR}")
target_link_libraries(autotune_capture PRIVATE Threads::Threads ${CMAKE_DL_LIBS} autotune_warnings)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(autotune_capture PRIVATE -static-libstdc++ -static-libgcc LINKER:--version-script=${exports}
                    LINKER:--no-undefined LINKER:-z,nodelete)
# A sanitizer's runtime cannot be loaded into a program that is already running, or as an auditor.
target_compile_options(autotune_capture PRIVATE -fno-sanitize=all)
target_link_options(autotune_capture PRIVATE -fno-sanitize=all)
set_target_properties(autotune_capture PROPERTIES LINK_DEPENDS ${exports})
