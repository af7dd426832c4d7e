tolka_layer(model
  SOURCES estimator.cc packed_sequences.cc parameter_store.cc parameters.cc positions.cc shortlist.cc transformer.cc
  USES tolka_ops)
