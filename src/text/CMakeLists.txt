tolka_layer(text
  SOURCES
    byte_stream.cc encoding.cc gzip_stream.cc input_file.cc line_reader.cc sentencepiece_file.cc
    sentencepiece_tokenizer.cc split_sentences.cc split_to_fit.cc unicode.cc
  USES tolka_core tolka::sentencepiece tolka::utf8proc ZLIB::ZLIB)
