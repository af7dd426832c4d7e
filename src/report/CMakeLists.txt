tolka_layer(report
  SOURCES chart.cc metrics_log.cc tensorboard.cc
  USES tolka_text nlohmann_json::nlohmann_json)
