tolka_embed(serve page/* openapi.json)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
# Whoever links this links tolka_api too.
tolka_layer(serve SOURCES ${sources} ${embedded} USES tolka_audio tolka_decode tolka_documents tolka_formats)
target_link_libraries(tolka_serve PRIVATE tolka::boost OpenSSL::Crypto)
