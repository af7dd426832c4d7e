#include "hub/checksum.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <memory>

#include "core/error.h"

namespace tolka::hub {
namespace {

constexpr size_t kSha1Digits = 40;
constexpr size_t kSha256Digits = 64;

std::string digest_of(const EVP_MD* kind, std::string_view header, const MappedFile& file) {
  constexpr size_t kResidentBytes = 64 << 20;
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const auto check = [](int status) { require(status == 1, "OpenSSL cannot compute a checksum"); };
  check(state ? EVP_DigestInit_ex(state.get(), kind, nullptr) : 0);
  check(EVP_DigestUpdate(state.get(), header.data(), header.size()));
  for (size_t at = 0; at < file.bytes().size(); at += kResidentBytes) {
    const std::string_view part = file.bytes().substr(at, kResidentBytes);
    check(EVP_DigestUpdate(state.get(), part.data(), part.size()));
    file.release_pages();
  }
  std::vector<unsigned char> digest(EVP_MD_size(kind));
  check(EVP_DigestFinal_ex(state.get(), digest.data(), nullptr));
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

bool is_checksum(std::string_view etag) {
  return (etag.size() == kSha1Digits || etag.size() == kSha256Digits) &&
         etag.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool matches_etag(const Path& file, std::string_view etag) {
  if (!is_checksum(etag)) return true;
  const MappedFile mapped(file);
  if (etag.size() == kSha256Digits) return digest_of(EVP_sha256(), "", mapped) == etag;
  const std::string git_header = fmt::format("blob {}", mapped.bytes().size()) + '\0';
  // A mirror may give the SHA-1 of the bytes alone.
  return digest_of(EVP_sha1(), git_header, mapped) == etag || digest_of(EVP_sha1(), "", mapped) == etag;
}

}  // namespace tolka::hub
