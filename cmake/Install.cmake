# The package for find_package(weft). It holds no absolute path, so it may be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# weft::weft again, without what Targets.cmake adds on the user's machine.
add_library(weft_installed INTERFACE)
set_target_properties(weft_installed PROPERTIES EXPORT_NAME weft)
install(TARGETS weft_installed EXPORT weft-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/weft TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(folder ${CMAKE_INSTALL_DATADIR}/cmake/weft)
configure_package_config_file(cmake/weft-config.cmake.in package/weft-config.cmake INSTALL_DESTINATION ${folder})
# A program that works with one release works with every later one.
write_basic_package_version_file(package/weft-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(EXPORT weft-targets NAMESPACE weft:: DESTINATION ${folder})
install(FILES ${PROJECT_BINARY_DIR}/package/weft-config.cmake ${PROJECT_BINARY_DIR}/package/weft-config-version.cmake
              cmake/Targets.cmake DESTINATION ${folder})
