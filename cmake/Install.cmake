include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/netweave)
set_target_properties(netweave_objects PROPERTIES EXPORT_NAME netweave)
set_target_properties(netweave_main PROPERTIES EXPORT_NAME main)
set_target_properties(netweave PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS netweave)
install(TARGETS netweave_objects netweave_main EXPORT netweaveTargets
        OBJECTS DESTINATION ${CMAKE_INSTALL_LIBDIR}/netweave)
install(DIRECTORY ${layers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/netweave
        FILES_MATCHING PATTERN "*.hpp")
install(DIRECTORY configs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/netweave)
install(EXPORT netweaveTargets NAMESPACE netweave:: DESTINATION ${package_dir})
write_basic_package_version_file(netweaveConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/netweaveConfig.cmake cmake/Dependencies.cmake
              ${PROJECT_BINARY_DIR}/netweaveConfigVersion.cmake DESTINATION ${package_dir})
