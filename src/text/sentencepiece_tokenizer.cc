#include "text/sentencepiece_tokenizer.h"

#include <sentencepiece_processor.h>

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "text/sentencepiece_file.h"
#include "text/stages/byte_pieces.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

constexpr std::string_view kSpaceMark = "▁";

PieceList own_pieces(const sentencepiece::SentencePieceProcessor& processor) {
  std::vector<std::string> pieces(processor.GetPieceSize());
  int unknown = 0;  // unk_id() goes by the piece's name, and is -1 if the file spells that otherwise.
  for (int id = 0; id < processor.GetPieceSize(); ++id) {
    pieces[id] = processor.IdToPiece(id);
    if (processor.IsUnknown(id)) unknown = id;
  }
  return {PieceTable(std::move(pieces)), unknown, {"</s>", "<pad>", "<unk>"}};
}

template <typename Piece>
std::vector<Piece> segment(const sentencepiece::SentencePieceProcessor& processor, std::string_view text) {
  std::vector<Piece> pieces;
  // Some releases take a string_view of their own, which std::string_view does not convert to.
  const auto status = processor.Encode({text.data(), text.size()}, &pieces);
  if (!status.ok()) fail("SentencePiece cannot encode \"{}\": {}", printable(text), status.message());
  return pieces;
}

std::string spaced(std::string piece) {
  replace_all(piece, kSpaceMark, " ");
  replace_all(piece, "\r", " ");
  replace_all(piece, "\n", " ");
  return piece;
}

}  // namespace

SentencePieceTokenizer::SentencePieceTokenizer(std::string_view model, const Path& file,
                                               std::optional<PieceList> vocabulary, bool clean_up_spaces,
                                               const std::vector<AddedToken>& added)
    : processor_(load_sentencepiece(model, file)),
      has_own_vocabulary_(vocabulary.has_value()),
      clean_up_spaces_(clean_up_spaces),
      list_(vocabulary ? std::move(*vocabulary) : own_pieces(*processor_)) {
  surfaces_.reserve(pieces().size());
  // Without a vocabulary the ids are the model's, and looking them up would take a tenth of a process's
  // start.
  for (const std::string& piece : pieces()) {
    const int id = has_own_vocabulary_ ? processor_->PieceToId(piece) : static_cast<int>(surfaces_.size());
    surfaces_.push_back(surface_of(piece, id));
  }
  model_ids_.resize(processor_->GetPieceSize());
  for (int id = 0; id < processor_->GetPieceSize(); ++id) {
    const std::string& piece = processor_->IdToPiece(id);
    model_ids_[id] = has_own_vocabulary_ || list_.is_special(piece) ? list_.text_id(piece) : id;
  }
  if (!added.empty()) add(added, file);
}

SentencePieceTokenizer::SentencePieceTokenizer(const Path& file)
    : SentencePieceTokenizer(MappedFile(file).bytes(), file, std::nullopt, true) {}

Tokens SentencePieceTokenizer::encode(std::string_view text) const {
  Tokens tokens;
  if (const std::optional<int32_t> tag = take_language_tag(text)) tokens.push_back(*tag);
  added_.split(
      text, /*with_special=*/false, [&](std::string_view part) { encode_plain(part, tokens); },
      [&](int32_t id) { tokens.push_back(id); });
  return tokens;
}

void SentencePieceTokenizer::encode_plain(std::string_view text, Tokens& tokens) const {
  const std::vector<int> ids = segment<int>(*processor_, text);
  const auto is_unknown = [&](int id) { return processor_->IsUnknown(id); };
  if (has_own_vocabulary_ && std::any_of(ids.begin(), ids.end(), is_unknown)) {
    // A vocabulary that two languages share may have the character that this SentencePiece model lacks.
    for (const std::string& piece : segment<std::string>(*processor_, text))
      tokens.push_back(list_.text_id(piece));
  } else {
    if (tokens.empty()) tokens.reserve(ids.size() + 2);
    for (const int id : ids) tokens.push_back(model_ids_[id]);
  }
}

std::vector<std::string> SentencePieceTokenizer::unknown_parts(std::string_view text) const {
  std::vector<std::string> parts;
  for (std::string& piece : segment<std::string>(*processor_, text)) {
    if (list_.text_id(piece) == list_.unknown) parts.push_back(spaced(std::move(piece)));
  }
  return parts;
}

std::string SentencePieceTokenizer::decode(const Tokens& tokens) const {
  std::string text;
  for (const int32_t id : tokens) text += bytes_of(id);
  // Marian's tokenizer trims both ends; T5's removes just the space that encoding puts first.
  if (has_own_vocabulary_) {
    text = std::string(trim(text));
  } else if (!text.empty() && text[0] == ' ') {
    text.erase(0, 1);
  }
  if (clean_up_spaces_) close_gaps(text);
  return repair_utf8(text, CutShort::kMarkEachByte);
}

std::string_view SentencePieceTokenizer::bytes_of(int32_t id) const {
  if (id < 0 || static_cast<size_t>(id) >= surfaces_.size()) return {};
  return surfaces_[id];
}

void SentencePieceTokenizer::add(const std::vector<AddedToken>& added, const Path& file) {
  std::vector<std::string> all = pieces();
  for (const AddedToken& token : added) {
    all.resize(std::max<size_t>(all.size(), token.id + 1));
    std::string& piece = all[token.id];
    require(piece.empty() || piece == token.content,
            "the added token \"{}\" has the id of \"{}\", {}, in the vocabulary of {}; they are not of the "
            "same model",
            printable(token.content), printable(piece), token.id, file.string());
    piece = token.content;
    surfaces_.resize(all.size());
    surfaces_[token.id] = spaced(piece);
    added_.add(token);
  }
  list_.table = PieceTable(std::move(all), list_.table.aliases());
}

std::string SentencePieceTokenizer::surface_of(const std::string& piece, int id) const {
  if (list_.is_special(piece) || processor_->IsControl(id) ||
      (!has_own_vocabulary_ && processor_->IsUnknown(id))) {
    return "";
  }
  return spaced(processor_->IsByte(id) ? std::string(1, fallback_byte(piece).value_or('?')) : piece);
}

std::optional<int32_t> SentencePieceTokenizer::take_language_tag(std::string_view& text) const {
  if (!has_own_vocabulary_ || text.substr(0, 2) != ">>") return std::nullopt;
  const size_t end = text.find("<<");
  if (end == std::string_view::npos) return std::nullopt;
  const std::optional<int32_t> id = find(text.substr(0, end + 2));
  if (id) text.remove_prefix(end + 2);
  return id;
}

}  // namespace tolka::text
