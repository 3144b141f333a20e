file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/cli/main.cpp$")
add_library(autotune_tuner STATIC ${sources})
embed_files(autotune_tuner page_files report/page.hpp ${CMAKE_CURRENT_SOURCE_DIR}/report *.html *.css *.js)
target_include_directories(autotune_tuner PUBLIC .)
# Published figures are measured through the shared library, as a program would call it.
target_link_libraries(autotune_tuner PUBLIC autotune_runtime autotune
                      PRIVATE Boost::program_options nlohmann_json::nlohmann_json autotune_warnings)

add_executable(autotune_program cli/main.cpp)
target_link_libraries(autotune_program PRIVATE autotune_tuner autotune_warnings)
set_target_properties(autotune_program PROPERTIES OUTPUT_NAME autotune)
