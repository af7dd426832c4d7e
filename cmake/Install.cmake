# Installs the program, the library, its headers and the CMake package. The result can be moved as a whole.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The link path is kept for libraries outside the loader's own folders, such as a conda environment's.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tolka_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}" INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(tolka PROPERTIES
  INSTALL_RPATH "$ORIGIN"
  INSTALL_RPATH_USE_LINK_PATH ON
  INTERFACE_COMPILE_FEATURES cxx_std_17
  INTERFACE_INCLUDE_DIRECTORIES $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

install(TARGETS tolka_cli)
if(TARGET tolka_mpi)
  set_target_properties(tolka_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tolka_mpi LIBRARY DESTINATION lib)
endif()
install(TARGETS tolka EXPORT TolkaTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tolka TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/tolka)

# Links under the names of the peers' programs. They have a folder of their own, so that they hide a real Marian only
# from those who put it on their PATH. A wheel cannot hold links.
set(program_table ${PROJECT_SOURCE_DIR}/src/compat/programs.cc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${program_table})
file(STRINGS ${program_table} program_rows REGEX "^ +{\"[a-z0-9_-]+\",")
string(REGEX MATCHALL "{\"[a-z0-9_-]+" program_names "${program_rows}")
string(REPLACE "{\"" "" program_names "${program_names}")
file(RELATIVE_PATH links_to_bin ${CMAKE_INSTALL_PREFIX}/libexec/tolka ${CMAKE_INSTALL_FULL_BINDIR})
set(link_folders ${PROJECT_BINARY_DIR}/libexec/tolka ${PROJECT_BINARY_DIR}/installed-links)
file(REMOVE_RECURSE ${link_folders})
file(MAKE_DIRECTORY ${link_folders})
foreach(name ${program_names})
  file(CREATE_LINK ../../bin/tolka ${PROJECT_BINARY_DIR}/libexec/tolka/${name} SYMBOLIC)
  file(CREATE_LINK ${links_to_bin}/tolka ${PROJECT_BINARY_DIR}/installed-links/${name} SYMBOLIC)
endforeach()
if(NOT SKBUILD)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/installed-links/ DESTINATION libexec/tolka)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tolka)
set(package_files ${PROJECT_BINARY_DIR}/package)
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/TolkaConfig.cmake.in ${package_files}/TolkaConfig.cmake
  INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(${package_files}/TolkaConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${package_files}/ DESTINATION ${package_folder})
install(EXPORT TolkaTargets NAMESPACE Tolka:: DESTINATION ${package_folder})
