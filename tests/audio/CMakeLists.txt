file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
tolka_test(audio SOURCES ${sources} USES tolka_audio)
