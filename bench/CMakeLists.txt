add_executable(translate_speed translate_speed.cc)
target_link_libraries(translate_speed PRIVATE tolka_api CLI11::CLI11)

add_executable(tokenize_speed tokenize_speed.cc)
target_link_libraries(tokenize_speed PRIVATE tolka_text)
