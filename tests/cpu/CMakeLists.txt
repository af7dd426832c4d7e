tolka_test(cpu SOURCES attention_test.cc instruction_set_test.cc int8_test.cc packing_test.cc
  stored_weights_test.cc USES test_backends)
