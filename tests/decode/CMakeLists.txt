tolka_test(decode SOURCES scheduler_test.cc search_test.cc USES tolka_decode test_backends)
