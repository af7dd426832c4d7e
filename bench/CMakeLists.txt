add_executable(translate_speed translate_speed.cc)
target_link_libraries(translate_speed PRIVATE tolka_api CLI11::CLI11)
