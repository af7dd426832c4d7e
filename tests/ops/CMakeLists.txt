tolka_test(ops
  SOURCES attention_test.cc blocks_test.cc large_gemms_test.cc linear_test.cc output_test.cc quantized_test.cc
          rows_test.cc search_test.cc sequence_test.cc training_test.cc
  USES test_backends)
