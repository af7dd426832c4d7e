tolka_test(translation SOURCES marks_test.cc numbers_test.cc protection_test.cc remarks_test.cc USES tolka_api)
