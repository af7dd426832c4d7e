file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
tolka_layer(documents SOURCES ${sources} USES tolka_text tolka::libzip tolka::md4c tolka::pugixml)
