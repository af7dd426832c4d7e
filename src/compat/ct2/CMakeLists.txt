# CTranslate2's interface, for `tolka ct2-translator` and the Python package. Their programs bring tolka_api.
tolka_layer(ct2 SOURCES call.cc language_models.cc logits.cc model.cc search.cc translator.cc whisper.cc
  USES tolka_decode tolka_formats)
