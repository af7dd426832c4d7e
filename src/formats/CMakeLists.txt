tolka_layer(formats
  SOURCES
    bad_file.cc json_file.cc pickle.cc safetensors.cc tensor_layout.cc torch_file.cc weights_file.cc zip.cc
    http.cc hub.cc hub_cache.cc hub_client.cc hub_settings.cc
    settings.cc stored_model.cc hf/family.cc hf/folder.cc hf/generation.cc hf/marian.cc hf/named_weights.cc hf/t5.cc
    hf/gpt2.cc hf/writer.cc from_scratch.cc safetensors_writer.cc tokenizer_files.cc own/config_file.cc own/folder.cc
  USES tolka_model tolka_text nlohmann_json::nlohmann_json CURL::libcurl)
