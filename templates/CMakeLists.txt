file(GLOB_RECURSE device_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cu *.cuh corrections.txt)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${device_sources}" -DOUTPUT=${embedded} -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${device_sources} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Embedding device source"
  VERBATIM)
set_source_files_properties(${embedded} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -Wno-overlength-strings)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(autotune_templates STATIC ${sources} ${embedded})
target_include_directories(autotune_templates PUBLIC .)
target_include_directories(autotune_templates SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${TOML_INCLUDE_DIR})
target_link_libraries(autotune_templates PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json autotune_warnings)
