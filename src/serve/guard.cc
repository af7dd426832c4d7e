#include "serve/guard.h"

#include <algorithm>

#include "core/ascii.h"

namespace tolka::serve {
namespace {

// What follows the scheme; empty if there is none.
std::string_view authority_of(std::string_view origin) {
  const size_t mark = origin.find("://");
  return mark == std::string_view::npos ? std::string_view() : origin.substr(mark + 3);
}

std::string_view without_port(std::string_view authority) {
  const size_t colon = authority.rfind(':');
  return colon == std::string_view::npos || authority.back() == ']' ? authority : authority.substr(0, colon);
}

// No one else can give these a meaning.
bool is_local_name(std::string_view host) {
  return host == "localhost" || ends_with(host, ".localhost") || starts_with(host, "[") ||
         host.find_first_not_of("0123456789.") == std::string_view::npos;
}

// In a time that does not depend on where they differ.
bool are_equal(const std::string& key, const std::string& given) {
  size_t difference = key.size() ^ given.size();
  for (size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ key[i % key.size()]);
  return difference == 0;
}

}  // namespace

Guard::Guard(const Settings& settings, bool is_on_loopback)
    : keys_(settings.keys), checks_host_(is_on_loopback && settings.keys.empty()) {
  for (const std::string& origin : settings.origins) {
    const std::string_view authority = authority_of(origin);
    require<OptionError>(
        origin == "*" || (!authority.empty() && authority.find_first_of("/* \r\n") == std::string::npos),
        "--allow-origin is '{}', but must be * or like https://example.org, with no path", printable(origin));
    origins_.push_back(lower_case(origin));
  }
}

bool Guard::allows(const std::string& origin) const {
  return std::any_of(origins_.begin(), origins_.end(),
                     [&](const std::string& allowed) { return allowed == "*" || allowed == origin; });
}

void Guard::check_origin(const Request& request) const {
  const std::string host = lower_case(request.header("host"));
  const auto names_host = [&](const std::string& allowed) {
    return allowed == "*" || without_port(authority_of(allowed)) == without_port(host);
  };
  if (checks_host_ && !is_local_name(without_port(host)) &&
      std::none_of(origins_.begin(), origins_.end(), names_host))
    refuse(kForbidden, "the server is not known by the name {}; see --allow-origin", printable(host));
  if (request.headers.count("origin") == 0) return;
  const std::string origin = lower_case(request.header("origin"));
  if (!allows(origin) && (host.empty() || authority_of(origin) != host))
    refuse(kForbidden, "pages of {} may not call this server; see --allow-origin", printable(origin));
}

Headers Guard::sharing_headers(const Request& request) const {
  if (origins_.empty()) return {};
  Headers headers{{"Vary", "Origin"}};
  const std::string origin = request.header("origin");
  if (origin.empty() || !allows(lower_case(origin))) return headers;
  headers.emplace_back("Access-Control-Allow-Origin", origin);
  if (request.method == "OPTIONS") {
    headers.emplace_back("Access-Control-Allow-Methods", "GET, POST");
    headers.emplace_back("Access-Control-Allow-Headers", "Authorization, Content-Type, *");
    headers.emplace_back("Access-Control-Max-Age", "600");
  }
  return headers;
}

void Guard::check_key(const Request& request, const std::string& field, Status if_missing,
                      Status if_wrong) const {
  if (keys_.empty()) return;
  const std::string header = request.header("authorization");
  const std::string bearer = "bearer ";
  const std::string given = starts_with(lower_case(header), bearer)
                                ? std::string(trim(std::string_view(header).substr(bearer.size())))
                                : field;
  if (given.empty()) refuse(if_missing, "this server needs an API key");
  if (std::count_if(keys_.begin(), keys_.end(),
                    [&](const std::string& key) { return are_equal(key, given); }) == 0)
    refuse(if_wrong, "the API key is not valid");
}

}  // namespace tolka::serve
