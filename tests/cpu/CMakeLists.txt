tolka_test(cpu SOURCES int8_test.cc packing_test.cc USES test_backends)
