tolka_layer(train
  SOURCES buckets.cc checkpoint.cc flat_parameters.cc hellaswag_exam.cc initial_weights.cc language_task.cc learner.cc
          loop.cc meter.cc optimizer.cc options.cc recipe.cc run_folder.cc signals.cc task.cc teamwork.cc trainer.cc
          translation_task.cc
  USES tolka_corpus tolka_decode tolka_parallel tolka_report)
