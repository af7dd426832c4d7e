file(GLOB sources CONFIGURE_DEPENDS *.cc)
tolka_layer(audio SOURCES ${sources} USES tolka_text PkgConfig::sndfile PkgConfig::soxr)
