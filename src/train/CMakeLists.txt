tolka_layer(train
  SOURCES flat_parameters.cc learner.cc optimizer.cc
  USES tolka_model)
