# Everything but the exported functions and the drop-in. The tuner and the tests link it too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(api/c_api|cublas/[a-z_]*)\\.cpp$")
add_library(autotune_runtime STATIC ${sources})
enforce_layers(autotune_runtime include cuda select compile launch dispatch api cublas)
target_include_directories(autotune_runtime PUBLIC . include)
target_include_directories(autotune_runtime SYSTEM PUBLIC ${CUDA_DRIVER_INCLUDE_DIR} PRIVATE ${NVRTC_INCLUDE_DIR})
target_compile_definitions(autotune_runtime PRIVATE AUTOTUNE_CUDA_LIBRARY_DIR="${CUDA_LIBRARY_DIR}")
target_link_libraries(autotune_runtime PUBLIC autotune_templates autotune_db Threads::Threads
                      PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS} autotune_warnings)

add_library(autotune SHARED api/c_api.cpp)
add_library(autotune::autotune ALIAS autotune)
target_include_directories(autotune INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(autotune PRIVATE AUTOTUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(autotune PRIVATE autotune_runtime autotune_warnings)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
# It stays loaded, since the driver may call it back when a graph ends.
target_link_options(autotune PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined LINKER:-z,nodelete)
target_link_options(autotune PRIVATE LINKER:--wrap=__cxa_atexit) # See api/c_api.cpp.
set_target_properties(autotune PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                          LINK_DEPENDS ${exports})

# A target that links this one compiles the Fortran module with its own compiler.
add_library(autotune_fortran INTERFACE)
add_library(autotune::fortran ALIAS autotune_fortran)
target_sources(autotune_fortran INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include/autotune/autotune.f90>
                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/autotune/autotune.f90>)
target_link_libraries(autotune_fortran INTERFACE autotune)
set_target_properties(autotune_fortran PROPERTIES EXPORT_NAME fortran)

add_subdirectory(cublas)
