tolka_test(decode SOURCES admission_queue_test.cc controls_test.cc page_pool_test.cc prefill_test.cc prompt_test.cc
  scheduler_test.cc search_test.cc variants_test.cc
  USES tolka_decode test_backends)
tolka_test(api SOURCES ct2_cases_test.cc generator_test.cc glossary_test.cc languages_test.cc USES tolka_api)
