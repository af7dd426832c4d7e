tolka_test(train SOURCES gradient_test.cc optimizer_test.cc USES tolka_train test_backends)
