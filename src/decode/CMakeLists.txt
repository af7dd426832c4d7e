file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
tolka_layer(decode SOURCES ${sources} USES tolka_model)
