tolka_test(corpus
  SOURCES language_model_test.cc parallel_test.cc order_test.cc sorted_batches_test.cc subword_sampler_test.cc
    tsv_test.cc
  USES tolka_corpus)
