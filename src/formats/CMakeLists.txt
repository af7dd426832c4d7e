if(NOT TARGET tolka::yaml)
  pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp>=0.7)
  add_library(tolka::yaml INTERFACE IMPORTED GLOBAL)
  target_link_libraries(tolka::yaml INTERFACE ${yaml_LINK_LIBRARIES})
  target_include_directories(tolka::yaml INTERFACE ${yaml_INCLUDE_DIRS})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
tolka_layer(formats SOURCES ${sources}
  USES tolka_model tolka_text nlohmann_json::nlohmann_json CURL::libcurl ZLIB::ZLIB tolka::yaml)
