#include "api/translation/detect.h"

#include "core/error.h"

#ifdef TOLKA_HAS_CLD2

#include <cstdio>  // CLD2's headers count on it.
// clang-format off
#include <cld2/public/compact_lang_det.h>
#include <cld2/public/encodings.h>
// clang-format on

#include <array>

#include "api/language_pairs.h"
#include "api/translation/protected_spans.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

std::string code_of(CLD2::Language language) {
  const std::string code = CLD2::LanguageCode(language);
  // It still has two codes that ISO has replaced.
  return usual_code(code == "iw" ? "he" : code == "jw" ? "jv" : code);
}

// CLD2 takes only the characters that are fit for interchange. Code and addresses are in no language.
std::string sample_of(std::string_view text) {
  constexpr size_t kEnough = 64 << 10;
  std::string sample;
  for (size_t at = 0; at < text.size() && sample.size() < kEnough;) {
    const auto [code, size] = text::character_at(text, at);
    const bool is_unfit = code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0xfdd0 && code < 0xfdf0) ||
                          (code & 0xfffe) == 0xfffe;
    text::append_utf8(is_unfit ? ' ' : code, sample);
    at += size;
  }
  for (const ProtectedSpan& kept : find_protected_spans(sample))
    sample.replace(kept.span.start, kept.span.size(), kept.span.size(), ' ');
  return sample;
}

}  // namespace

bool can_detect_languages() {
  return true;
}

std::vector<Detection> detect_languages(std::string_view text, const std::vector<std::string>& likely) {
  std::string hint;
  // A long list would say nothing.
  constexpr size_t kMaxLikely = 4;
  for (const std::string& code : likely) {
    if (likely.size() <= kMaxLikely || code == "en") hint += (hint.empty() ? "" : ",") + code;
  }
  const CLD2::CLDHints hints{hint.c_str(), nullptr, CLD2::UNKNOWN_ENCODING, CLD2::UNKNOWN_LANGUAGE};
  // It reads a few bytes past the length that it is given.
  constexpr size_t kSlack = 8;
  const std::string sample = sample_of(text) + std::string(kSlack, '\0');
  std::array<CLD2::Language, 3> languages{};
  std::array<int, 3> percents{};
  std::array<double, 3> scores{};
  int bytes = 0;
  int valid_bytes = 0;
  bool is_reliable = false;
  languages.fill(CLD2::UNKNOWN_LANGUAGE);
  CLD2::ExtDetectLanguageSummaryCheckUTF8(sample.data(), static_cast<int>(sample.size() - kSlack),
                                          /*is_plain_text=*/true, &hints, CLD2::kCLDFlagBestEffort,
                                          languages.data(), percents.data(), scores.data(), nullptr, &bytes,
                                          &is_reliable, &valid_bytes);
  constexpr int kEnoughBytes = 24;
  constexpr int kNearlyAll = 80;
  std::vector<Detection> found;
  for (size_t i = 0; i < languages.size(); ++i) {
    if (languages[i] != CLD2::UNKNOWN_LANGUAGE && percents[i] > 0)
      found.push_back({code_of(languages[i]), is_reliable ? percents[i] : percents[i] / 2,
                       is_reliable && bytes >= kEnoughBytes && percents[i] >= kNearlyAll});
  }
  if (found.empty()) found.push_back({"en", 0});
  return found;
}

}  // namespace tolka::api

#else

bool tolka::api::can_detect_languages() {
  return false;
}

std::vector<tolka::api::Detection> tolka::api::detect_languages(std::string_view /*text*/,
                                                                const std::vector<std::string>& /*likely*/) {
  fail<OptionError>("this build cannot detect languages, as it has no CLD2; name the source language");
}

#endif
