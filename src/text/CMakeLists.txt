tolka_layer(text
  SOURCES
    byte_stream.cc encoding.cc gzip_stream.cc input_file.cc line_reader.cc
    split_sentences.cc split_to_fit.cc unicode.cc
    byte_pair_files.cc byte_pair_merges.cc byte_pair_tokenizer.cc gpt2_words.cc
    file_set.cc piece_table.cc sentencepiece_file.cc sentencepiece_tokenizer.cc word_tokenizer.cc
    metric_words.cc metrics.cc
  USES tolka_core tolka::sentencepiece tolka::utf8proc nlohmann_json::nlohmann_json ZLIB::ZLIB)
