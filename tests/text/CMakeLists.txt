tolka_test(text
  SOURCES
    byte_pair_tokenizer_test.cc line_reader_test.cc segments_test.cc sentencepiece_tokenizer_test.cc
    unicode_test.cc
  USES tolka_text)
