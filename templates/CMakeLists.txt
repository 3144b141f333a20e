file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(autotune_templates STATIC ${sources})
enforce_layers(autotune_templates support core space gemm grouped operations manifest)
embed_files(autotune_templates embedded_files support/embedded.hpp ${CMAKE_CURRENT_SOURCE_DIR} *.cu *.cuh)
target_include_directories(autotune_templates PUBLIC .)
target_include_directories(autotune_templates SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${TOML_INCLUDE_DIR})
# So that square roots are vectorised.
target_compile_options(autotune_templates PRIVATE -fno-math-errno)
target_link_libraries(autotune_templates PUBLIC ${fmt_library} PRIVATE Boost::headers nlohmann_json::nlohmann_json autotune_warnings)
