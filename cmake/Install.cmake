include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/tegula")
set(targets tegula tegula_runtime tegula_kernels)
set(include_folders dsl runtime/include kernels/include)
set(pkg_config_libraries "-ltegula_kernels -ltegula")
set_target_properties(tegula_kernels PROPERTIES EXPORT_NAME kernels INSTALL_RPATH "$ORIGIN")

install(TARGETS ${targets} EXPORT tegula INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS tegula_embed_tool tegula_bundle_tool EXPORT tegula RUNTIME DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}")
foreach(folder IN LISTS include_folders)
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/${folder}/tegula" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
endforeach()

install(EXPORT tegula NAMESPACE tegula:: FILE tegula-targets.cmake DESTINATION "${package_folder}")
write_basic_package_version_file(tegula-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/tegula-config.cmake cmake/TegulaEmbed.cmake "${PROJECT_BINARY_DIR}/tegula-config-version.cmake"
        DESTINATION "${package_folder}")

# Paths are relative to the file, so that `--prefix` at install time and a moved prefix both work.
file(RELATIVE_PATH pkg_config_to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/tegula.pc.in tegula.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/tegula.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
