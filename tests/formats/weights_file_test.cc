#include "formats/containers/weights_file.h"

#include <random>

#include "formats/containers/safetensors.h"
#include "formats/containers/torch_file.h"
#include "support/scratch.h"

namespace tolka::formats {
namespace {

using namespace std::string_literals;
using testing::fails_with;
using Floats = std::vector<float>;
using Shape = std::vector<Index>;

Path sample(const std::string& name) {
  return Path(TOLKA_FORMAT_SAMPLES) / name;
}

std::string sample_bytes(const std::string& name) {
  return read_file(sample(name), 1 << 20);
}

// Every element in row-major order. Each must lie inside `file`.
Floats elements(const StoredTensor& tensor, std::string_view file) {
  Index count = 1;
  for (const Index extent : tensor.shape) count *= extent;
  Floats values(count);
  for (Index i = 0; i < count; ++i) {
    Index byte = tensor.data - file.data();
    Index rest = i;
    for (size_t axis = tensor.shape.size(); axis-- > 0; rest /= tensor.shape[axis]) {
      byte += rest % tensor.shape[axis] * tensor.strides[axis] * size_of(tensor.dtype);
    }
    if (byte < 0 || byte + size_of(tensor.dtype) > static_cast<Index>(file.size())) {
      ADD_FAILURE() << "element " << i << " lies outside the file";
      break;
    }
    to_float(file.data() + byte, tensor.dtype, 1, &values[i]);
  }
  return values;
}

void expect_tensor(const StoredTensor& tensor, DType dtype, const Shape& shape, const Floats& values) {
  EXPECT_EQ(tensor.dtype, dtype);
  EXPECT_EQ(tensor.shape, shape);
  EXPECT_EQ(elements(tensor, tensor.file->bytes()), values);
}

class WeightsFile : public ::testing::Test {
 protected:
  StoredTensors read(std::string_view bytes) const { return read_weights(folder_.write("weights", bytes)); }
  ::testing::AssertionResult refused(std::string_view bytes, const std::string& words) const {
    return fails_with(words, [&] { read(bytes); });
  }

  testing::ScratchFolder folder_;
};

class EveryFormat : public WeightsFile, public ::testing::WithParamInterface<const char*> {};

INSTANTIATE_TEST_SUITE_P(Samples, EveryFormat,
                         ::testing::Values("plain.safetensors", "zip.bin", "zip_protocol5.bin", "zip64.bin",
                                           "legacy.bin", "legacy_protocol4.bin"));

TEST_P(EveryFormat, GivesTheSavedValuesWhateverTheFileIsCalled) {
  const StoredTensors tensors = read(sample_bytes(GetParam()));
  EXPECT_EQ(tensors.size(), 10U);  // The integers and booleans are left out.
  expect_tensor(tensors.at("weight"), DType::kFloat32, {2, 3}, {1, 2, 3, 4, 5, 6});
  expect_tensor(tensors.at("bias"), DType::kFloat32, {2}, {-0.5, 0.25});
  expect_tensor(tensors.at("tied"), DType::kFloat32, {2, 3}, {1, 2, 3, 4, 5, 6});
  expect_tensor(tensors.at("transposed"), DType::kFloat32, {3, 2}, {1, 4, 2, 5, 3, 6});
  expect_tensor(tensors.at("window"), DType::kFloat32, {2, 2}, {6, 8, 11, 13});
  expect_tensor(tensors.at("half"), DType::kFloat16, {2}, {1.5, -2});
  expect_tensor(tensors.at("brain"), DType::kBFloat16, {2}, {3, -0.125});
  expect_tensor(tensors.at("parameter"), DType::kFloat32, {2}, {7, 8});
  expect_tensor(tensors.at("scalar"), DType::kFloat32, {}, {9});
  expect_tensor(tensors.at("empty"), DType::kFloat32, {0, 4}, {});
}

TEST_P(EveryFormat, EveryTruncationIsReportedAsOne) {
  const std::string bytes = sample_bytes(GetParam());
  const Path file = folder_.write("weights", bytes);
  for (size_t size = bytes.size() - 1; size > 0; --size) {
    std::filesystem::resize_file(file, size);
    ASSERT_TRUE(fails_with("weights: the file is truncated", [&] { read_weights(file); }))
        << size << " bytes";
  }
}

// The parsers are given a block of the heap, since a sanitizer cannot see a read just past a mapped file.
TEST_P(EveryFormat, MutationsGiveAnErrorOrReadableTensors) {
  const std::string original = sample_bytes(GetParam());
  const auto parse = is_safetensors(original)
                         ? +[](std::string_view bytes) { return parse_safetensors(bytes); }
                     : original[0] == 'P' ? parse_torch_zip
                                          : parse_torch_legacy;
  constexpr int kTrials = 5000;
  std::mt19937 random(1);
  int refusals = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<char> block(original.begin(), original.end());
    for (int change = 0; change <= trial % 3; ++change) {
      const char from_elsewhere = original[random() % original.size()];
      const char byte = random() % 2 == 0 ? from_elsewhere : static_cast<char>(random());
      block[random() % block.size()] = byte;
    }
    const std::string_view bytes(block.data(), block.size());
    try {
      for (const auto& [name, tensor] : parse(bytes)) elements(tensor, bytes);
    } catch (const Error&) {
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 0);
  EXPECT_LT(refusals, kTrials);
}

TEST_F(WeightsFile, PlaceholdersAndStrangersAreExplained) {
  EXPECT_TRUE(refused("", "weights is empty"));
  EXPECT_TRUE(refused("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"));
  EXPECT_TRUE(refused("\n<!DOCTYPE html>\n<html>", "weights is an HTML page"));
  EXPECT_TRUE(refused("GGUF and more", "starts with the bytes 47 47 55 46"));
  EXPECT_TRUE(fails_with("cannot open", [&] { read_weights(folder_.path() / "absent"); }));
}

std::string little_endian(std::uint64_t value) {
  std::string bytes;
  for (int i = 0; i < 8; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

std::string safetensors(const std::string& header) {
  return little_endian(header.size()) + header + std::string(16, '\0');
}

std::string entry(const std::string& name, const char* dtype, const char* shape, const char* offsets) {
  return fmt::format(R"("{}": {{"dtype": "{}", "shape": {}, "data_offsets": {}}})", name, dtype, shape,
                     offsets);
}

std::string one_tensor(const char* dtype, const char* shape, const char* offsets) {
  return safetensors("{" + entry("w", dtype, shape, offsets) + "}");
}

TEST_F(WeightsFile, SafetensorsWhoseLengthLooksLikeAPickleIsRecognised) {
  std::string header = "{" + entry("w", "F32", "[4]", "[0, 16]") + "}";
  header.resize(0x0280, ' ');
  EXPECT_EQ(read(safetensors(header)).count("w"), 1U);
}

TEST_F(WeightsFile, InconsistentSafetensorsAreRefused) {
  EXPECT_TRUE(
      refused(one_tensor("F32", "[3]", "[0, 16]"), "'w' has 16 bytes, but its shape and type need 12"));
  EXPECT_TRUE(refused(one_tensor("I64", "[3]", "[0, 16]"), "need 24"));
  EXPECT_TRUE(refused(one_tensor("F32", "[4]", "[16, 0]"), "data_offsets"));
  EXPECT_TRUE(refused(one_tensor("F32", "[-4]", "[0, 16]"), "shape"));
  EXPECT_TRUE(refused(one_tensor("F32", "[4611686018427387905, 4]", "[0, 16]"), "impossible shape"));
  EXPECT_TRUE(refused(one_tensor("F32", "[0, 1000000000]", "[0, 0]"), "impossible shape"));
  EXPECT_TRUE(refused(one_tensor("F32", "[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,4]", "[0, 16]"), "17 dimensions"));
  EXPECT_TRUE(refused(safetensors(R"({"w": 1})"), "tensor 'w'"));
  EXPECT_TRUE(refused(safetensors(R"({"w": )" + std::string(100000, '[')), "levels deep"));
  EXPECT_TRUE(refused(little_endian(1 << 30) + "{}", "the limit is 16 MB"));
  EXPECT_TRUE(refused(safetensors("{" + entry(std::string(2000, 'w'), "F32", "[4]", "[0, 16]") + "}"),
                      "longer than"));
  EXPECT_TRUE(refused(safetensors("{" + entry("a", "F32", "[3]", "[0, 12]") + "," +
                                  entry("b", "F32", "[2]", "[8, 16]") + "}"),
                      "'a' and 'b' overlap"));
}

TEST_F(WeightsFile, UnknownSafetensorsTypeIsCheckedAndLeftOut) {
  EXPECT_TRUE(read(one_tensor("F4", "[32]", "[0, 16]")).empty());
  EXPECT_TRUE(refused(one_tensor("F4", "[34]", "[0, 17]"), "truncated"));
}

TEST_F(WeightsFile, TorchTensorsShareTheirStorage) {
  for (const char* name : {"zip.bin", "legacy.bin"}) {
    const StoredTensors tensors = read_weights(sample(name));
    EXPECT_EQ(tensors.at("tied").data, tensors.at("weight").data);
    EXPECT_EQ(tensors.at("transposed").data, tensors.at("weight").data);
    EXPECT_EQ(tensors.at("transposed").strides, (Shape{1, 3}));
  }
}

TEST_F(WeightsFile, PickledCodeIsRefusedByName) {
  EXPECT_TRUE(refused(sample_bytes("calls_function.bin"), "refers to posix.getcwd"));
  EXPECT_TRUE(refused(sample_bytes("calls_function_legacy.bin"), "refers to posix.getcwd"));
  EXPECT_TRUE(refused("\x80\2cbuiltins\neval\n.", "refers to builtins.eval"));
}

TEST_F(WeightsFile, TorchFilesThatCannotBeMappedSayWhy) {
  EXPECT_TRUE(refused(sample_bytes("compressed.bin"), "is compressed"));
  EXPECT_TRUE(
      refused(sample_bytes("expanded.bin"), "'giant' claims 68719476736 elements, but its storage holds 1"));
  EXPECT_TRUE(refused(sample_bytes("negated.bin"), "'minus', it is marked as negated"));
  EXPECT_TRUE(refused(sample_bytes("checkpoint.bin"), "state_dict()"));
  EXPECT_TRUE(refused("\x80\2X\5\0\0\0hello."s, "not one that torch.save wrote"));
}

// A legacy file around the opcodes of its main pickle, with one storage "0" of 4 elements if `data` is given.
std::string legacy(const std::string& opcodes, const std::string& data = "") {
  const std::string preamble =
      "\x80\2\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.\x80\2M\xe9\3.\x80\2}.";
  return preamble + "\x80\2" + opcodes + (data.empty() ? ".]." : ".]U\0010a." + little_endian(4) + data);
}

std::string legacy_vector(const std::string& storage, Index offset, Index size, Index stride) {
  const auto integer = [](Index value) { return "\x8a\x08" + little_endian(value); };
  return legacy("}U\1wctorch._utils\n_rebuild_tensor_v2\n((U\7storagectorch\n" + storage +
                    "\nU\0010U\3cpuK\4NtQ" + integer(offset) + integer(size) + "\x85" + integer(stride) +
                    "\x85\x89NtRs",
                std::string(16, '\0'));
}

TEST_F(WeightsFile, TorchTensorsMustStayInsideTheirStorage) {
  EXPECT_EQ(read(legacy_vector("FloatStorage", 1, 2, 2)).at("w").strides, Shape{2});
  for (const char* storage : {"FloatStorage", "IntStorage"}) {
    EXPECT_TRUE(refused(legacy_vector(storage, 2, 2, 2), "'w' reach outside"));
    EXPECT_TRUE(refused(legacy_vector(storage, -1, 2, 1), "'w' reach outside"));
    EXPECT_TRUE(refused(legacy_vector(storage, 0, 2, -1), "'w' reach outside"));
    EXPECT_TRUE(refused(legacy_vector(storage, INT64_MAX, 2, 1), "'w' reach outside"));
    EXPECT_TRUE(refused(legacy_vector(storage, 0, 3, INT64_MAX), "'w' reach outside"));
    EXPECT_TRUE(refused(legacy_vector(storage, 0, -1, 1), "impossible shape"));
  }
}

TEST_F(WeightsFile, DeepCyclicAndEndlessPicklesAreHarmless) {
  EXPECT_TRUE(refused(legacy("N" + std::string(500'000, '\x85')), "not a dict of tensors"));
  EXPECT_TRUE(refused(legacy("}q\1U\1wh\1s"), "not a dict of tensors"));
  EXPECT_TRUE(refused(legacy(std::string(2'000'001, '(')), "more than 2000000 opcodes"));
  EXPECT_TRUE(refused(legacy("Nr\xff\xff\xff\xffh\7"), "never stored"));
  EXPECT_TRUE(refused(legacy("N(\x85"), "empty stack"));
  EXPECT_TRUE(refused(legacy("\x8d" + little_endian(UINT64_MAX)), "truncated"));
  EXPECT_TRUE(refused(legacy("(ios\ngetcwd\n"), "opcode 0x69"));
}

}  // namespace
}  // namespace tolka::formats
