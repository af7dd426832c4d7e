#include "formats/containers/weights_file.h"

#include <fmt/ranges.h>

#include "formats/bad_file.h"
#include "formats/containers/safetensors.h"
#include "formats/containers/torch_file.h"
#include "formats/containers/zip.h"

namespace tolka::formats {
namespace {

constexpr size_t kBytesToRecognise = 9;
constexpr char kFirstByteOfPickle = '\x80';

StoredTensors parse_weights(std::string_view bytes, bool gives_packed) {
  if (bytes.size() < kBytesToRecognise) fail_truncated("it ends after byte {}", bytes.size());
  // Safetensors goes first, since the length that opens it can look like any other signature.
  if (is_safetensors(bytes)) return parse_safetensors(bytes, gives_packed);
  if (is_zip(bytes)) return parse_torch_zip(bytes);
  if (bytes.front() == kFirstByteOfPickle) return parse_torch_legacy(bytes);
  std::string start;
  for (const char c : bytes.substr(0, 8)) start += fmt::format(" {:02x}", static_cast<unsigned char>(c));
  fail(
      "it starts with the bytes{}, so it is neither safetensors nor a file from torch.save; check that it is "
      "the "
      "model's weights, or download it again",
      start);
}

}  // namespace

StoredTensors read_weights(const Path& file, bool gives_packed) {
  const auto mapped = std::make_shared<const MappedFile>(file);
  refuse_placeholder(file, mapped->bytes());
  StoredTensors tensors;
  try {
    tensors = parse_weights(mapped->bytes(), gives_packed);
  } catch (const Error& error) {
    fail("cannot read {}: {}", file.string(), error.what());
  }
  for (auto& [name, tensor] : tensors) tensor.file = mapped;
  return tensors;
}

LightningCheckpoint read_lightning_checkpoint(const Path& file) {
  const auto mapped = std::make_shared<const MappedFile>(file);
  refuse_placeholder(file, mapped->bytes());
  try {
    require(is_zip(mapped->bytes()), "it is not an archive from torch.save; download it again");
    LightningCheckpoint checkpoint = parse_lightning_checkpoint(mapped->bytes());
    for (auto& [name, tensor] : checkpoint.tensors) tensor.file = mapped;
    return checkpoint;
  } catch (const Error& error) {
    fail("cannot read {}: {}", file.string(), error.what());
  }
}

Metadata read_metadata(const Path& file) {
  const MappedFile mapped(file);
  refuse_placeholder(file, mapped.bytes());
  try {
    require(is_safetensors(mapped.bytes()), "it is not a safetensors file");
    return parse_safetensors_metadata(mapped.bytes());
  } catch (const Error& error) {
    fail("cannot read {}: {}", file.string(), error.what());
  }
}

void require_shape(const Path& file, const std::string& name, const StoredTensor& tensor,
                   const std::vector<Index>& shape) {
  if (tensor.shape == shape) return;
  fail("{}: the tensor {} has shape [{}], but config.json calls for [{}]; they are not of the same model",
       file.string(), name, fmt::format("{}", fmt::join(tensor.shape, ", ")),
       fmt::format("{}", fmt::join(shape, ", ")));
}

}  // namespace tolka::formats
