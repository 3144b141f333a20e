file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(cli/main|capture/injected/[a-z_]*)\\.cpp$")
add_library(autotune_tuner STATIC ${sources})
enforce_layers(autotune_tuner process measure search text workload replay ship baseline worker schedule calibrate
               explain capture cli)
embed_files(autotune_tuner page_files explain/page/page.hpp ${CMAKE_CURRENT_SOURCE_DIR}/explain/page *.html *.css *.js)
embed_files(autotune_tuner measuring_files measure/programs.hpp ${CMAKE_CURRENT_SOURCE_DIR} *.cu *.cuh)
target_include_directories(autotune_tuner PUBLIC .)
# Published figures are measured through the shared library, as a program would call it.
target_link_libraries(autotune_tuner PUBLIC autotune_runtime autotune
                      PRIVATE Boost::program_options nlohmann_json::nlohmann_json ZLIB::ZLIB autotune_warnings)

add_subdirectory(capture/injected)

add_executable(autotune_program cli/main.cpp)
target_link_libraries(autotune_program PRIVATE autotune_tuner autotune_warnings)
add_dependencies(autotune_program autotune_cublas autotune_capture)
set_target_properties(autotune_program PROPERTIES OUTPUT_NAME autotune)
