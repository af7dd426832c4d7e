tolka_test(decode SOURCES controls_test.cc variants_test.cc prompt_test.cc scheduler_test.cc search_test.cc USES tolka_decode test_backends)
tolka_test(generator SOURCES controls_test.cc variants_test.cc generator_test.cc USES tolka_api)
