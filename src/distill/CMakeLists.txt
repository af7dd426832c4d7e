file(GLOB sources CONFIGURE_DEPENDS *.cc)
# Whoever links this links tolka_api too.
tolka_layer(distill SOURCES ${sources} USES tolka_train tolka_cpu)
