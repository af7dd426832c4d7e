add_library(tolka::libzip INTERFACE IMPORTED)
pkg_check_modules(libzip QUIET IMPORTED_TARGET libzip>=1.7.3)
if(libzip_FOUND)
  target_link_libraries(tolka::libzip INTERFACE PkgConfig::libzip)
else()
  tolka_fetch(libzip nih-at/libzip v1.7.3
    OFF BUILD_DOC BUILD_EXAMPLES BUILD_REGRESS BUILD_TOOLS ENABLE_BZIP2 ENABLE_COMMONCRYPTO ENABLE_GNUTLS ENABLE_LZMA
        ENABLE_MBEDTLS ENABLE_OPENSSL LIBZIP_DO_INSTALL)
  target_include_directories(tolka::libzip INTERFACE ${libzip_SOURCE_DIR}/lib)
  target_link_libraries(tolka::libzip INTERFACE zip)
endif()

add_library(tolka::pugixml INTERFACE IMPORTED)
pkg_check_modules(pugixml QUIET IMPORTED_TARGET pugixml>=1.10)
if(pugixml_FOUND)
  target_link_libraries(tolka::pugixml INTERFACE PkgConfig::pugixml)
else()
  tolka_fetch(pugixml zeux/pugixml v1.13)
  tolka_quiet_headers(pugixml-static)
  target_link_libraries(tolka::pugixml INTERFACE pugixml-static)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
tolka_layer(documents SOURCES ${sources} USES tolka_text tolka::libzip tolka::md4c tolka::pugixml)
