tolka_layer(decode
  SOURCES batch.cc hypotheses.cc scheduler.cc scoring.cc stepper.cc
  USES tolka_model)
