file(GLOB sources CONFIGURE_DEPENDS *.cc)
tolka_layer(corpus SOURCES ${sources} USES tolka_audio tolka_formats)

# SentencePiece keeps its trainer in a library of its own.
if(TARGET sentencepiece_train-static)
  target_compile_options(sentencepiece_train-static PRIVATE -include cstdint)
  target_link_libraries(tolka_corpus PUBLIC sentencepiece_train-static)
else()
  find_library(TOLKA_SENTENCEPIECE_TRAIN sentencepiece_train HINTS ${sentencepiece_LIBRARY_DIRS} REQUIRED)
  target_link_libraries(tolka_corpus PUBLIC ${TOLKA_SENTENCEPIECE_TRAIN})
endif()
