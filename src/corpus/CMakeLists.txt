tolka_layer(corpus
  SOURCES
    hashing.cc ordered_workers.cc prefetch.cc scratch_file.cc
    pair_batches.cc pair_reader.cc pair_table.cc parallel_corpus.cc tokenized_pairs.cc tsv_rows.cc vocabulary.cc
    pair_encoder.cc pair_stream.cc sorted_batches.cc shard_batches.cc
    documents.cc hellaswag.cc json_lines.cc language_tokenizer.cc shards.cc token_source.cc
    tokenize_documents.cc windows.cc
  USES tolka_formats)

# SentencePiece keeps its trainer in a library of its own.
if(TARGET sentencepiece_train-static)
  target_compile_options(sentencepiece_train-static PRIVATE -include cstdint)
  target_link_libraries(tolka_corpus PUBLIC sentencepiece_train-static)
else()
  find_library(TOLKA_SENTENCEPIECE_TRAIN sentencepiece_train HINTS ${sentencepiece_LIBRARY_DIRS} REQUIRED)
  target_link_libraries(tolka_corpus PUBLIC ${TOLKA_SENTENCEPIECE_TRAIN})
endif()
