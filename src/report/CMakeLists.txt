tolka_layer(report
  SOURCES metrics_log.cc tensorboard.cc
  USES tolka_text nlohmann_json::nlohmann_json)
