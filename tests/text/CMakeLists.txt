tolka_test(text
  SOURCES
    byte_pair_tokenizer_test.cc line_reader_test.cc row_reader_test.cc segments_test.cc
    sentencepiece_tokenizer_test.cc tokenizer_json_test.cc unicode_test.cc
  USES tolka_text)

tolka_test(subtitles SOURCES subtitles_test.cc USES tolka_api)

# For test_tokenizer_json.py.
add_executable(run_tokenizer run_tokenizer.cc)
target_link_libraries(run_tokenizer PRIVATE tolka_text)

# For test_jinja.py.
add_executable(run_template run_template.cc)
target_link_libraries(run_template PRIVATE tolka_text)
