#include "api/translation/model_names.h"

#include "core/ascii.h"
#include "core/files.h"

namespace tolka::api {
namespace {

namespace fs = std::filesystem;

// A hub's name is kept whole. A file goes by its folder's name if its own tells nothing.
std::string name_of(const std::string& source) {
  std::error_code ignored;
  if (!fs::exists(source, ignored)) return source;
  Path path = fs::absolute(source).lexically_normal();
  if (fs::is_directory(path)) return (path.has_filename() ? path : path.parent_path()).filename();
  for (const char* plain : {"model", "config", "decoder"}) {
    if (starts_with(path.filename().string(), plain)) return path.parent_path().filename();
  }
  return path.stem();
}

}  // namespace

NamedModel named_model(const std::string& argument) {
  std::error_code ignored;
  const size_t equals = fs::exists(argument, ignored) ? std::string::npos : argument.find('=');
  if (equals == std::string::npos) return {name_of(argument), argument};
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

}  // namespace tolka::api
