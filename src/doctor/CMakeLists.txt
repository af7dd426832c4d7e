tolka_layer(doctor
  SOURCES diagnosis.cc driver_problems.cc examination.cc json.cc library_problems.cc nvcc.cc nvcc_problems.cc
          self_test.cc system.cc text.cc
  USES tolka_cpu tolka_cuda tolka_decode nlohmann_json::nlohmann_json)
set_source_files_properties(examination.cc PROPERTIES COMPILE_DEFINITIONS TOLKA_VERSION="${PROJECT_VERSION}")
