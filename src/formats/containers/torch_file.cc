#include "formats/containers/torch_file.h"

#include <map>

#include "formats/containers/pickle.h"
#include "formats/containers/zip.h"
#include "formats/tensor_layout.h"
#include "text/unicode.h"

namespace tolka::formats {
namespace {

using Kind = PickleValue::Kind;
using Items = std::vector<const PickleValue*>;

constexpr std::string_view kRebuildTensor = "torch._utils._rebuild_tensor_v2";
// For types that have no storage class. The dtype is an argument, and the storage is counted in bytes.
constexpr std::string_view kRebuildTypedTensor = "torch._utils._rebuild_tensor_v3";
constexpr std::string_view kRebuildParameter = "torch._utils._rebuild_parameter";
constexpr std::string_view kRebuildParameterWithState = "torch._utils._rebuild_parameter_with_state";
constexpr std::string_view kLegacySignature = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr Index kLegacyVersion = 1001;
constexpr size_t kMaxKeyBytes = 100;

struct Storage {
  const ElementType* type = nullptr;
  Index count = 0;
  std::optional<std::string_view> bytes;
};

using Storages = std::map<std::string_view, Storage>;

bool is_allowed_global(std::string_view name) {
  return name == kRebuildTensor || name == kRebuildTypedTensor || name == kRebuildParameter ||
         name == kRebuildParameterWithState ||
         find_element_type(&ElementType::torch_storage, name) != nullptr ||
         find_element_type(&ElementType::torch_dtype, name) != nullptr;
}

// The item at `position`, which must exist and be of `kind`. `role` names it in the message.
const PickleValue& item(const PickleValue& parent, size_t position, Kind kind, const char* role) {
  if (position >= parent.items.size() || parent.items[position]->kind != kind) {
    fail_damaged("{} is missing or of the wrong type", role);
  }
  return *parent.items[position];
}

// The identifier is ("storage", class, key, device, element count), and in the legacy form a view or None.
const PickleValue& storage_identifier(const PickleValue& persistent_id) {
  return item(persistent_id, 0, Kind::kTuple, "a storage's identifier");
}

std::string_view storage_key(const PickleValue& parent, size_t position) {
  const std::string_view key = item(parent, position, Kind::kString, "a storage's key").text;
  if (key.size() > kMaxKeyBytes) fail_damaged("storage key '{}' is too long", printable(key));
  return key;
}

void declare_storage(const PickleValue& identifier, Storages& storages) {
  const std::string_view key = storage_key(identifier, 2);
  Storage storage;
  storage.type = find_element_type(&ElementType::torch_storage,
                                   item(identifier, 1, Kind::kGlobal, "a storage's class").text);
  storage.count = item(identifier, 4, Kind::kInteger, "a storage's size").integer;
  if (storage.type == nullptr || storage.count < 0 || storage.count > INT64_MAX / storage.type->size) {
    fail_damaged("storage '{}' has an impossible class or size", printable(key));
  }
  require(identifier.items.size() < 6 || identifier.items[5]->kind == Kind::kNone,
          "storage '{}' is a view, as only the earliest PyTorch wrote; load it in PyTorch and save it again",
          printable(key));
  const Storage& first = storages.emplace(key, storage).first->second;
  if (first.count * first.type->size != storage.count * storage.type->size) {
    fail_damaged("storage '{}' is declared with two sizes", printable(key));
  }
}

// Every storage that the pickle mentions, in the state dict or not, still without its bytes.
Storages declared_storages(const Pickle& pickle) {
  Storages storages;
  for (const PickleValue& value : pickle.values()) {
    if (value.kind == Kind::kPersistentId) declare_storage(storage_identifier(value), storages);
  }
  return storages;
}

std::vector<Index> integers(const PickleValue& arguments, size_t position, const char* role) {
  const PickleValue& tuple = item(arguments, position, Kind::kTuple, role);
  std::vector<Index> values;
  for (size_t i = 0; i < tuple.items.size(); ++i)
    values.push_back(item(tuple, i, Kind::kInteger, role).integer);
  return values;
}

// The arguments are (storage, offset, shape, strides, requires_grad, hooks), then the dtype if the callee is
// kRebuildTypedTensor, then perhaps a dict of flags.
TensorLayout read_layout(const PickleValue& call, const Storages& storages) {
  const PickleValue& arguments = *call.items.front();
  const PickleValue& identifier = storage_identifier(item(arguments, 0, Kind::kPersistentId, "its storage"));
  const Storage& storage = storages.at(storage_key(identifier, 2));
  if (!storage.bytes) fail_damaged("its storage is not in the file");

  TensorLayout layout;
  layout.storage = *storage.bytes;
  layout.offset = item(arguments, 1, Kind::kInteger, "its offset").integer;
  layout.shape = integers(arguments, 2, "its shape");
  layout.strides = integers(arguments, 3, "its strides");
  if (layout.strides.size() != layout.shape.size()) fail_damaged("its shape and strides differ in length");
  layout.type =
      call.text == kRebuildTypedTensor
          ? find_element_type(&ElementType::torch_dtype, item(arguments, 6, Kind::kGlobal, "its dtype").text)
          : find_element_type(&ElementType::torch_storage, identifier.items[1]->text);
  if (layout.type == nullptr) fail_damaged("its dtype is not one");

  const size_t flags = call.text == kRebuildTypedTensor ? 7 : 6;
  require(!layout.type->dtype || arguments.items.size() <= flags || arguments.items[flags]->items.empty(),
          "it is marked as negated, so its bytes are not its values; save it again after resolve_neg()");
  return layout;
}

// The call that makes the tensor in `value`; null if `value` is something else, such as a step count.
const PickleValue* tensor_call(const PickleValue& value) {
  const PickleValue* call = &value;
  if (call->kind == Kind::kCall &&
      (call->text == kRebuildParameter || call->text == kRebuildParameterWithState)) {
    call = &item(*call->items.front(), 0, Kind::kCall, "a parameter's tensor");
  }
  const bool is_tensor =
      call->kind == Kind::kCall && (call->text == kRebuildTensor || call->text == kRebuildTypedTensor);
  return is_tensor ? call : nullptr;
}

TensorLayout named_layout(std::string_view name, const PickleValue& call, const Storages& storages) {
  try {
    TensorLayout layout = read_layout(call, storages);
    layout.name = name;
    return layout;
  } catch (const Error& error) {
    fail("at tensor '{}', {}", printable(name), error.what());
  }
}

StoredTensors read_state_dict(const PickleValue& root, const Storages& storages) {
  StoredTensors tensors;
  bool any = false;
  for (size_t i = 0; root.kind == Kind::kDict && i < root.items.size(); i += 2) {
    const PickleValue* call = tensor_call(*root.items[i + 1]);
    if (call == nullptr) continue;
    add_tensor(named_layout(item(root, i, Kind::kString, "a tensor's name").text, *call, storages), tensors);
    any = true;
  }
  require(
      any,
      "it is not a dict of tensors; if it is a training checkpoint, save the model's state_dict() by itself");
  return tensors;
}

void require_little_endian(bool little_endian) {
  require(little_endian, "it was written on a big-endian machine; save the weights as safetensors");
}

void read_legacy_preamble(ByteReader& reader) {
  require(Pickle(reader, is_allowed_global).root().text == kLegacySignature,
          "it is a pickle, but not one that torch.save wrote; save the weights as safetensors");
  const Index version = Pickle(reader, is_allowed_global).root().integer;
  if (version != kLegacyVersion) fail_damaged("its version is {} and not {}", version, kLegacyVersion);
  const Pickle machine(reader, is_allowed_global);
  const Items& facts = machine.root().items;
  for (size_t i = 0; i + 1 < facts.size(); i += 2) {
    if (facts[i]->text == "little_endian") require_little_endian(facts[i + 1]->integer != 0);
  }
}

// A list of keys gives the order. Each storage is its count of elements in 8 bytes, then the elements.
void read_legacy_storages(ByteReader& reader, Storages& storages) {
  const Pickle keys(reader, is_allowed_global);
  ByteReader data(reader.rest(), "the tensors' data");
  for (size_t i = 0; i < keys.root().items.size(); ++i) {
    const std::string_view key = storage_key(keys.root(), i);
    const auto found = storages.find(key);
    if (found == storages.end()) fail_damaged("storage '{}' belongs to no tensor", printable(key));
    Storage& storage = found->second;
    const std::uint64_t count = data.number(8);
    if (count != static_cast<std::uint64_t>(storage.count)) {
      fail_damaged("storage '{}' has {} elements, but {} were declared", printable(key), count,
                   storage.count);
    }
    storage.bytes = data.take(count * storage.type->size);
  }
}

// Gives what `read` makes of the pickle's root and the storages.
template <typename Read>
auto read_archive(std::string_view bytes, const Pickle::GlobalFilter& allowed, const Read& read) {
  const ZipArchive archive(bytes);
  // All entries are in one folder, named after the file as it was first saved.
  const std::string folder(archive.first_name().substr(0, archive.first_name().find('/') + 1));
  require(archive.contains(folder + "data.pkl"),
          "it is a zip archive, but not one that torch.save wrote; if it holds a model, unpack it first");
  if (archive.contains(folder + "byteorder"))
    require_little_endian(archive.contents(folder + "byteorder") != "big");

  ByteReader reader(archive.contents(folder + "data.pkl"), "the pickle");
  const Pickle pickle(reader, allowed);
  Storages storages = declared_storages(pickle);
  for (auto& [key, storage] : storages) {
    storage.bytes = archive.contents(folder + "data/" + std::string(key));
    const Index declared = storage.count * storage.type->size;
    if (static_cast<Index>(storage.bytes->size()) != declared) {
      fail_damaged("storage '{}' has {} bytes, but {} were declared", printable(key), storage.bytes->size(),
                   declared);
    }
  }
  return read(pickle.root(), storages);
}

const PickleValue& dict_in(const PickleValue& root, std::string_view key) {
  for (size_t i = 0; root.kind == Kind::kDict && i < root.items.size(); i += 2) {
    if (root.items[i]->text == key && root.items[i + 1]->kind == Kind::kDict) return *root.items[i + 1];
  }
  fail("it has no {}, so it is not a checkpoint of PyTorch Lightning", key);
}

// Null for anything else, and for what is too long to be a setting.
nlohmann::json setting_of(const PickleValue& value, bool may_be_list) {
  if (value.kind == Kind::kInteger) return value.integer;
  if (value.kind == Kind::kString && value.text.size() <= 4096) return text::repair_utf8(value.text);
  if (!may_be_list || (value.kind != Kind::kList && value.kind != Kind::kTuple) || value.items.size() > 16)
    return nullptr;
  nlohmann::json list = nlohmann::json::array();
  for (const PickleValue* element : value.items) list.push_back(setting_of(*element, false));
  return list;
}

}  // namespace

StoredTensors parse_torch_zip(std::string_view bytes) {
  return read_archive(bytes, is_allowed_global, read_state_dict);
}

LightningCheckpoint parse_lightning_checkpoint(std::string_view bytes) {
  return read_archive(bytes, {}, [](const PickleValue& root, const Storages& storages) {
    constexpr size_t kMaxSettings = 1000;
    LightningCheckpoint checkpoint{read_state_dict(dict_in(root, "state_dict"), storages)};
    const Items& items = dict_in(root, "hyper_parameters").items;
    require(items.size() <= 2 * kMaxSettings, "it has over {} hyperparameters", kMaxSettings);
    for (size_t i = 0; i < items.size(); i += 2)
      checkpoint.settings[std::string(items[i]->text.substr(0, kMaxKeyBytes))] =
          setting_of(*items[i + 1], true);
    return checkpoint;
  });
}

StoredTensors parse_torch_legacy(std::string_view bytes) {
  ByteReader reader(bytes, "the pickle");
  read_legacy_preamble(reader);
  const Pickle pickle(reader, is_allowed_global);
  Storages storages = declared_storages(pickle);
  read_legacy_storages(reader, storages);
  return read_state_dict(pickle.root(), storages);
}

}  // namespace tolka::formats
