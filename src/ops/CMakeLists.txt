tolka_layer(ops
  SOURCES activate.cc align.cc attention.cc copy_rows.cc cross_entropy.cc dropout.cc embed.cc join.cc linear.cc
          multiply.cc norm.cc optimizer.cc output.cc pool.cc recur.cc reference_backend.cc rotate.cc sampling.cc
          search.cc steering.cc tape.cc weights.cc
  USES tolka_core)
