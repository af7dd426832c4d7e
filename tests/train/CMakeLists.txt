tolka_test(train SOURCES gradient_test.cc memory_test.cc optimizer_test.cc tape_test.cc USES tolka_train test_backends)

add_executable(print_windows print_windows.cc)
target_link_libraries(print_windows PRIVATE tolka_corpus)
