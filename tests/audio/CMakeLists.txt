file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
tolka_test(audio SOURCES ${sources} USES tolka_api)

# For cli/test_transcribe_peer.py.
add_executable(print_features print_features.cc)
target_link_libraries(print_features PRIVATE tolka_audio)
