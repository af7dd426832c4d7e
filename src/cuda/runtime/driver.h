// The part of the CUDA driver API that Tolka uses, declared by hand so that building needs no CUDA header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "cuda/runtime/library.h"

namespace tolka::cuda {

using Status = int;
using Context = struct ContextTag*;
using Stream = struct StreamTag*;
using Event = struct EventTag*;
using Module = struct ModuleTag*;
using Function = struct FunctionTag*;
using Graph = struct GraphTag*;
using GraphExec = struct GraphExecTag*;

struct LaunchAttribute {
  int id;
  alignas(8) int value[16];
};

struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  Stream stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct MemoryLocation {
  int kind;
  int id;
};

struct MemoryProperties {
  int kind;
  int handle_kinds;
  MemoryLocation location;
  void* for_windows;
  uint64_t flags;
};

struct MemoryAccess {
  MemoryLocation location;
  int rights;
};

constexpr Status kOutOfMemory = 2;
constexpr int kAttributeMultiprocessors = 16;
constexpr int kAttributeCapabilityMajor = 75;
constexpr int kAttributeCapabilityMinor = 76;
constexpr int kAttributeVirtualMemory = 102;
constexpr int kPinnedAllocation = 1;
constexpr int kDeviceLocation = 1;
constexpr int kReadAndWrite = 3;
constexpr int kFunctionSharedBytes = 8;
constexpr unsigned kStreamNonBlocking = 1;
constexpr unsigned kEventWithoutTiming = 2;
constexpr unsigned kHostMemoryMapped = 2;
constexpr int kCaptureRelaxed = 2;
constexpr int kLaunchProgrammaticSerialization = 6;

// Device addresses are 64-bit integers to the driver, which are passed as pointers are.
struct Driver {
  // Of a library that has started.
  static Driver bind(const Library& library, int version);

  std::string describe(Status status) const;
  // Throws unless `status` is success. `action` completes "the GPU failed to ...".
  void check(Status status, const char* action) const;

  int version;  // Of CUDA: 12040 for 12.4.

  Status (*error_string)(Status, const char**);
  Status (*device_count)(int*);
  Status (*device_get)(int*, int);
  Status (*device_name)(char*, int, int);
  Status (*device_memory)(size_t*, int);
  Status (*device_attribute)(int*, int, int);
  Status (*context_retain)(Context*, int);
  Status (*context_release)(int);
  Status (*context_set)(Context);

  Status (*memory_info)(size_t*, size_t*);
  Status (*memory_allocate)(void**, size_t);
  Status (*memory_free)(void*);
  Status (*host_allocate)(void**, size_t, unsigned);
  Status (*host_free)(void*);
  Status (*memory_set)(void*, unsigned char, size_t, Stream);
  Status (*copy_to_device)(void*, const void*, size_t, Stream);
  Status (*copy_to_host)(void*, const void*, size_t, Stream);

  // Null before CUDA 10.2.
  Status (*addresses_reserve)(void**, size_t, size_t, void*, uint64_t);
  Status (*addresses_free)(void*, size_t);
  Status (*memory_granule)(size_t*, const MemoryProperties*, int);
  Status (*memory_create)(uint64_t*, size_t, const MemoryProperties*, uint64_t);
  Status (*memory_release)(uint64_t);
  Status (*memory_map)(void*, size_t, size_t, uint64_t, uint64_t);
  Status (*memory_unmap)(void*, size_t);
  Status (*memory_set_access)(void*, size_t, const MemoryAccess*, size_t);

  Status (*stream_create)(Stream*, unsigned);
  Status (*stream_destroy)(Stream);
  Status (*stream_wait)(Stream);
  Status (*stream_follow)(Stream, Event, unsigned);
  Status (*event_create)(Event*, unsigned);
  Status (*event_destroy)(Event);
  Status (*event_record)(Event, Stream);
  Status (*event_wait)(Event);

  Status (*module_load)(Module*, const void*);
  Status (*module_unload)(Module);
  Status (*module_function)(Function*, Module, const char*);
  Status (*function_set)(Function, int, int);
  Status (*launch)(Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream,
                   const void**, void**);
  Status (*launch_with_attributes)(const LaunchConfig*, Function, const void**,
                                   void**);  // Null before CUDA 11.6.
  // Null before CUDA 12.0.
  Status (*encode_tensor_map)(void*, int, unsigned, void*, const uint64_t*, const uint64_t*, const unsigned*,
                              const unsigned*, int, int, int, int);

  Status (*capture_begin)(Stream, int);
  Status (*capture_end)(Stream, Graph*);
  Status (*graph_instantiate)(GraphExec*, Graph, unsigned long long);  // Null before CUDA 11.4.
  Status (*graph_instantiate_with_log)(GraphExec*, Graph, void*, char*, size_t);
  Status (*graph_destroy)(Graph);
  Status (*graph_launch)(GraphExec, Stream);
  Status (*graph_exec_destroy)(GraphExec);
};

// Opens and initialises the driver on the first call. Throws NoGpu, or an Error with the reason.
const Driver& driver();

inline void check(Status status, const char* action) {
  if (status != 0) driver().check(status, action);
}

}  // namespace tolka::cuda
