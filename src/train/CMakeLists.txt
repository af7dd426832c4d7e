file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
tolka_layer(train SOURCES ${sources} USES tolka_corpus tolka_decode tolka_metrics tolka_parallel tolka_report)
