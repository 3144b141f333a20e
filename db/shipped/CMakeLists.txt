# Each GPU's folder of text becomes a database, in the folder beside libautotune where the library looks for them.
file(GLOB texts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */winners.jsonl)
foreach(text IN LISTS texts)
  cmake_path(GET text PARENT_PATH gpu)
  file(GLOB parts CONFIGURE_DEPENDS ${gpu}/*.jsonl)
  set(database ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/autotune/${gpu}.db)
  add_custom_command(
    OUTPUT ${database}
    COMMAND ${CMAKE_COMMAND} -E rm -f ${database}
    COMMAND autotune_program db import ${parts} --out ${database}
    DEPENDS autotune_program ${parts}
    VERBATIM)
  list(APPEND databases ${database})
endforeach()
add_custom_target(autotune_shipped ALL DEPENDS ${databases})
install(FILES ${databases} DESTINATION ${CMAKE_INSTALL_LIBDIR}/autotune)

# The tools' names could clash with those of a project that includes this one.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
add_executable(fit_corrections fit_corrections.cpp training.cpp)
target_link_libraries(fit_corrections PRIVATE autotune_runtime autotune autotune_warnings)
add_executable(survey survey.cpp)
target_link_libraries(survey PRIVATE autotune_tuner autotune_warnings)
if(NOT AUTOTUNE_TESTS)
  set_target_properties(fit_corrections survey PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
