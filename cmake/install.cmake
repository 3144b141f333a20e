include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(autotune_program PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS autotune_program autotune_cublas autotune_capture)
install(TARGETS autotune autotune_fortran EXPORT autotune)
install(DIRECTORY runtime/include/ TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/autotune)
install(EXPORT autotune NAMESPACE autotune:: FILE autotune-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(autotune-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/autotune-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/autotune.pc.in autotune.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/autotune.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
