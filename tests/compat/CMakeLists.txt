# The client sees only the header of release 0.1.0.
add_executable(released_client client.c)
target_include_directories(released_client SYSTEM PRIVATE released/0.1.0/include)
target_link_libraries(released_client PRIVATE $<LINK_ONLY:autotune> autotune_warnings)
set_target_properties(released_client PROPERTIES C_STANDARD 99 UNITY_BUILD OFF)
add_custom_target(compat_tests DEPENDS released_client autotune_program autotune_shipped scripted_autotune stand_in)

file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/released released/*/commands/*.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list STEM name)
  string(REGEX MATCH "^[0-9.]+" release ${list})
  add_test(NAME Released.${release}.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compare.py ${PROJECT_BINARY_DIR} ${release} ${name})
  set_tests_properties(Released.${release}.${name} PROPERTIES LABELS compat TIMEOUT 600)
endforeach()
