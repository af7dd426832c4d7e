#include "report/tensorboard.h"

#include <cstdint>

namespace tolka::report {
namespace {

// Field numbers and constants of TensorFlow's protocol buffers.
enum EventField { kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5, kSessionLog = 7 };
enum SessionLogField { kStatus = 1 };
enum SummaryField { kValue = 1 };
enum ValueField { kTag = 1, kSimpleValue = 2, kTensor = 8, kMetadata = 9 };
enum TensorField { kDataType = 1, kShape = 2, kStringValue = 8 };
enum MetadataField { kPluginData = 1 };
enum PluginDataField { kPluginName = 1 };
constexpr int kStatusStart = 1;
constexpr int kTypeString = 7;

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

// Little-endian, like every machine that Tolka runs on.
template <typename T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string key(int field, WireType type) {
  return varint(field << 3 | type);
}

std::string integer(int field, uint64_t value) {
  return key(field, kVarint) + varint(value);
}

// A string, or a message inside another.
std::string nested(int field, std::string_view bytes) {
  return key(field, kDelimited) + varint(bytes.size()) + std::string(bytes);
}

// The bytes, then their CRC-32C, masked as TFRecord files want it.
std::string with_checksum(const std::string& bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? 0x82F63B78 : 0);
  }
  crc = ~crc;
  return bytes + bytes_of<uint32_t>((crc >> 15 | crc << 17) + 0xA282EAD8);
}

std::string event(double time, Index step, const std::string& content) {
  const std::string message = key(kWallTime, kFixed64) + bytes_of(time) + integer(kStep, step) + content;
  return with_checksum(bytes_of<uint64_t>(message.size())) + with_checksum(message);
}

std::string summary(std::string_view name, const std::string& value) {
  return nested(kSummary, nested(kValue, nested(kTag, name) + value));
}

}  // namespace

std::string opening_events(double time) {
  return event(time, 0, nested(kFileVersion, "brain.Event:2")) +
         event(time, 0, nested(kSessionLog, integer(kStatus, kStatusStart)));
}

std::string scalar_event(double time, Index step, std::string_view name, double value) {
  return event(time, step, summary(name, key(kSimpleValue, kFixed32) + bytes_of(static_cast<float>(value))));
}

std::string text_event(double time, Index step, std::string_view name, std::string_view text) {
  const std::string tensor =
      integer(kDataType, kTypeString) + nested(kShape, "") + nested(kStringValue, text);
  const std::string metadata = nested(kPluginData, nested(kPluginName, "text"));
  return event(time, step, summary(name, nested(kTensor, tensor) + nested(kMetadata, metadata)));
}

}  // namespace tolka::report
