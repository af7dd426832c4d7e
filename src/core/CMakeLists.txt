tolka_layer(core
  SOURCES arena.cc block_formats.cc block_rounding.cc destination.cc disk_cache.cc drafts.cc dtype.cc error.cc files.cc host_memory.cc job_queue.cc
          process.cc range_allocator.cc read_log.cc row_buffers.cc stored_tensor.cc thread_pool.cc
  USES fmt::fmt Threads::Threads)
