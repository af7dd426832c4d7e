tolka_test(decode SOURCES prompt_test.cc scheduler_test.cc search_test.cc USES tolka_decode test_backends)
tolka_test(generator SOURCES generator_test.cc USES tolka_api)
