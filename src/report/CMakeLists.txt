tolka_layer(report
  SOURCES chart.cc differences.cc metrics_log.cc page.cc tensorboard.cc
  USES tolka_text nlohmann_json::nlohmann_json)
