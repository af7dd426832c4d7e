tolka_test(cpu SOURCES instruction_set_test.cc int8_test.cc packing_test.cc USES test_backends)
