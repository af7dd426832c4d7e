tolka_layer(formats
  SOURCES
    bad_file.cc json_file.cc pickle.cc safetensors.cc tensor_layout.cc torch_file.cc weights_file.cc zip.cc
    http.cc hub.cc hub_cache.cc hub_client.cc hub_settings.cc
  USES tolka_core nlohmann_json::nlohmann_json CURL::libcurl)
