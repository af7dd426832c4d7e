tolka_test(core
  SOURCES dtype_test.cc files_test.cc job_queue_test.cc memory_test.cc process_test.cc thread_pool_test.cc
  USES tolka_core)
