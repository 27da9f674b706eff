include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/chasm)
install(TARGETS chasm_system chasm_core chasm_gpu chasm_simd chasm_windowing chasm_haralick chasm_som chasm_filters
                chasm_texture chasm_clustering  chasm_habitat
        EXPORT chasm-targets)
install(EXPORT chasm-targets NAMESPACE chasm:: DESTINATION ${package_folder})
configure_package_config_file(cmake/chasm-config.cmake.in chasm-config.cmake
                              INSTALL_DESTINATION ${package_folder})
# Later versions keep what earlier ones installed.
write_basic_package_version_file(chasm-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/chasm-config.cmake ${PROJECT_BINARY_DIR}/chasm-config-version.cmake
        DESTINATION ${package_folder})
install(FILES LICENSE CHANGELOG.md CITATION.cff README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(CHASM_PROGRAM)
  # Libraries of a conda environment are found where they were at build time.
  set_target_properties(chasm PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS chasm)
  install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
  install(DIRECTORY configs workflow DESTINATION ${CMAKE_INSTALL_DATADIR}/chasm)
  install(FILES share/chasm.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/chasm)
  install(FILES share/chasm.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES share/chasm.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          RENAME chasm)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The chasm developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Finds tumor habitats from Haralick texture maps")
set(CPACK_PACKAGE_DESCRIPTION "Computes co-occurrence features at every voxel of CT, MR or PET images,
and clusters them with a self-organizing map and Ward's method.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3-openpyxl)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, libhwy-dev, libssl-dev, snakemake")
include(CPack)
