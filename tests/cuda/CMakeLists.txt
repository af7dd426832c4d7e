tolka_test(cuda SOURCES compiler_test.cc gradient_queue_test.cc USES tolka_cuda)

add_executable(compile_kernels compile_kernels.cc)
target_include_directories(compile_kernels PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(compile_kernels PRIVATE tolka_cuda)
