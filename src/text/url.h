#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>

namespace tolka::text {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

inline std::string percent_encoded(const std::string& text) {
  return CurlText(curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size())), curl_free).get();
}

// A % with no two hexadecimal digits after it stays.
inline std::string percent_decoded(const std::string& text) {
  int size = 0;
  const CurlText bytes(curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size),
                       curl_free);
  return {bytes.get(), static_cast<size_t>(size)};
}

}  // namespace tolka::text
