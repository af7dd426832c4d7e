file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
tolka_layer(text SOURCES ${sources}
  USES tolka_core tolka::iconv tolka::pcre2 tolka::sentencepiece tolka::utf8proc nlohmann_json::nlohmann_json CURL::libcurl
       ZLIB::ZLIB)
