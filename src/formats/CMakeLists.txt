file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
tolka_layer(formats SOURCES ${sources}
  USES tolka_hub tolka_model tolka_text nlohmann_json::nlohmann_json ZLIB::ZLIB tolka::yaml)
