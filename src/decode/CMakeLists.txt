tolka_layer(decode
  SOURCES alternatives.cc batch.cc checks.cc hypotheses.cc limits.cc pooling.cc scheduler.cc scoring.cc sources.cc
          steering.cc stepper.cc
  USES tolka_model)
