file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
tolka_layer(ops SOURCES ${sources} USES tolka_core)
