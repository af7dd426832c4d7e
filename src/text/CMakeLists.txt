if(NOT TARGET tolka::pcre2)
  pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8>=10.32)
  add_library(tolka::pcre2 ALIAS PkgConfig::pcre2)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
tolka_layer(text SOURCES ${sources}
  USES tolka_core tolka::iconv tolka::pcre2 tolka::sentencepiece tolka::utf8proc nlohmann_json::nlohmann_json ZLIB::ZLIB)
