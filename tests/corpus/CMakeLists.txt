tolka_test(corpus
  SOURCES language_model_test.cc parallel_test.cc order_test.cc
  USES tolka_corpus)
