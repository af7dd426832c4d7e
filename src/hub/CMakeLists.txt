file(GLOB sources CONFIGURE_DEPENDS *.cc)
tolka_layer(hub SOURCES ${sources} USES tolka_core CURL::libcurl OpenSSL::Crypto nlohmann_json::nlohmann_json)
