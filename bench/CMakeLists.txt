foreach(program decoder_speed generate_speed translate_speed)
  add_executable(${program} ${program}.cc)
  target_link_libraries(${program} PRIVATE tolka_api CLI11::CLI11)
endforeach()

add_executable(tokenize_speed tokenize_speed.cc)
target_link_libraries(tokenize_speed PRIVATE tolka_text)

add_executable(cpu_limits cpu_limits.cc)
target_link_libraries(cpu_limits PRIVATE Threads::Threads)

add_executable(cpu_cliffs cpu_cliffs.cc)
target_link_libraries(cpu_cliffs PRIVATE tolka_cpu CLI11::CLI11)

add_executable(gpu_layer_speed gpu_layer_speed.cc)
target_link_libraries(gpu_layer_speed PRIVATE tolka_cuda CLI11::CLI11)
