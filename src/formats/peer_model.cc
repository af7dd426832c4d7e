#include "formats/peer_model.h"

#include "core/error.h"
#include "formats/ct2/folder.h"
#include "formats/llmc/folder.h"
#include "formats/marian/folder.h"

namespace tolka::formats {

void refuse_to_hide_peer_model(const Path& folder) {
  for (const auto& [engine, is_folder] : {std::pair("CTranslate2", &ct2::is_folder),
                                          {"llm.c", &llmc::is_folder},
                                          {"Marian", &marian::is_folder}}) {
    require(!is_folder(folder), "{} holds a model of {}, which the new one would hide; choose another folder",
            folder.string(), engine);
  }
}

}  // namespace tolka::formats
