# Installs the library so that find_package(npuops) gives npuops::npuops, wherever it is moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/npuops)

install(TARGETS npuops EXPORT npuops-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/include/npuops TYPE INCLUDE)
install(EXPORT npuops-targets NAMESPACE npuops:: DESTINATION ${package_folder})

configure_file(cmake/npuops-config.cmake.in npuops-config.cmake @ONLY)
write_basic_package_version_file(npuops-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/npuops-config.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/npuops-config-version.cmake DESTINATION ${package_folder})
