tolka_layer(decode
  SOURCES alternatives.cc batch.cc checks.cc hypotheses.cc limits.cc scheduler.cc scoring.cc sources.cc steering.cc stepper.cc
    word_times.cc
  USES tolka_model)
