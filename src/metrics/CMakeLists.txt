file(GLOB sources CONFIGURE_DEPENDS *.cc)
tolka_layer(metrics SOURCES ${sources} USES tolka_text tolka::sentencepiece tolka::utf8proc)
