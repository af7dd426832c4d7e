tolka_layer(ops
  SOURCES attention.cc copy_rows.cc embed.cc linear.cc norm.cc output.cc reference_backend.cc search.cc weights.cc
  USES tolka_core)
