// CTranslate2's model.bin: tensors and scalar attributes by name, with no graph.
#pragma once

#include <optional>

#include "formats/containers/byte_reader.h"
#include "formats/containers/file_bytes.h"

namespace tolka::formats::ct2 {

// `start` is the first bytes of a file.
bool is_model_file(std::string_view start);
// The name of the model's spec. One that is not supported is refused.
std::string spec_of(std::string_view start);

// Variables have today's names, whatever the file's revision. Errors do not name the file.
class Variables {
 public:
  explicit Variables(FileBytes file);

  int version() const { return version_; }
  const std::string& spec() const { return spec_; }
  bool has(const std::string& name) const { return variables_.count(name) != 0; }
  bool is_integer(const std::string& name) const;
  // Whether one is an alias of the other.
  bool are_same(const std::string& first, const std::string& second) const;
  // Of a tensor that has `rank` dimensions.
  int size(const std::string& name, size_t rank, size_t dimension) const;

  // These three note that the variable is understood.
  std::optional<float> scalar(const std::string& name);
  std::string text(const std::string& name, const std::string& fallback);
  // int16 becomes float32. Three dimensions become two, with the last two joined.
  StoredTensor tensor(const std::string& name);

  // Refuses any variable that is not understood, unless it is a switch that is off.
  void refuse_rest();

 private:
  enum class Type { kFloat32, kInt8, kInt16, kInt32, kFloat16, kBFloat16 };

  struct Variable {
    Type type = Type::kFloat32;
    std::vector<Index> shape;
    std::string_view data;
    bool understood = false;
  };

  const Variable& find(const std::string& name) const;
  std::vector<float> inverse_scales(const std::string& name, Index rows);
  Variable read_variable(const std::string& name, ByteReader& reader) const;
  void read_aliases(ByteReader& reader);

  FileBytes file_;
  int version_ = 0;
  std::string spec_;
  std::map<std::string, Variable> variables_;
};

}  // namespace tolka::formats::ct2
