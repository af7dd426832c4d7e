tolka_test(text
  SOURCES
    byte_pair_tokenizer_test.cc line_reader_test.cc metrics_test.cc segments_test.cc
    sentencepiece_tokenizer_test.cc unicode_test.cc
  USES tolka_text)

# For test_byte_pairs.py.
add_executable(run_byte_pairs run_byte_pairs.cc)
target_link_libraries(run_byte_pairs PRIVATE tolka_text)
