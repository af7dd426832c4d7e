tolka_layer(core
  SOURCES dtype.cc error.cc files.cc stored_tensor.cc
  USES fmt::fmt Threads::Threads)
