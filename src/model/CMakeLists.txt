tolka_layer(model
  SOURCES packed_sequences.cc parameter_store.cc parameters.cc positions.cc shortlist.cc transformer.cc
  USES tolka_ops)
