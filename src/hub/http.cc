#include "hub/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <exception>
#include <memory>

#include "core/ascii.h"

namespace tolka::hub {
namespace {

using Clock = std::chrono::steady_clock;
using Url = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;
using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

constexpr int kMaxRedirects = 10;
constexpr Index kMaxConnectSeconds = 10;
constexpr size_t kMaxHeaderBytes = 256 << 10;
// The body of an error or a redirect is read this far, so that the connection can be used again.
constexpr size_t kMaxIgnoredBytes = 64 << 10;

std::string url_part(const Url& url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  if (curl_url_get(url.get(), part, &text, flags) != CURLUE_OK) return {};
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return text;
}

// "scheme://host:port"; empty unless `text` is a valid http or https URL.
std::string origin_of(const std::string& text) {
  const Url url(curl_url(), curl_url_cleanup);
  if (curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return {};
  const std::string scheme = lower_case(url_part(url, CURLUPART_SCHEME));
  if (scheme != "http" && scheme != "https") return {};
  const std::string port = url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
  const bool usual_port = port == (scheme == "http" ? "80" : "443");
  return scheme + "://" + lower_case(url_part(url, CURLUPART_HOST)) + (usual_port ? "" : ":" + port);
}

// Where a redirect from `base` leads; empty if that is not an http or https URL.
std::string resolve(const std::string& base, const std::string& location) {
  const Url url(curl_url(), curl_url_cleanup);
  const bool valid = curl_url_set(url.get(), CURLUPART_URL, base.c_str(), 0) == CURLUE_OK &&
                     curl_url_set(url.get(), CURLUPART_URL, location.c_str(), 0) == CURLUE_OK;
  const std::string target = valid ? url_part(url, CURLUPART_URL) : "";
  return origin_of(target).empty() ? "" : target;
}

// The path built into libcurl is that of the machine it was built on, so others are tried after it.
void trust_certificates(CURL* curl) {
  std::vector<Path> usual = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
#if LIBCURL_VERSION_NUM >= 0x075400
  char* built_in = nullptr;
  if (curl_easy_getinfo(curl, CURLINFO_CAINFO, &built_in) == CURLE_OK && built_in != nullptr) {
    usual.insert(usual.begin(), built_in);
  }
#endif
  const Path bundle = find_ca_bundle(usual);
  if (bundle.empty()) return;
  curl_easy_setopt(curl, CURLOPT_CAINFO, bundle.c_str());
  const std::string folder = environment("SSL_CERT_DIR");
  curl_easy_setopt(curl, CURLOPT_CAPATH, folder.empty() ? nullptr : folder.c_str());
}

// One request's state, shared with libcurl's callbacks.
class Exchange {
 public:
  Exchange(CURL* curl, const HttpClient::BodySink& sink, Index stall_seconds)
      : curl_(curl), sink_(sink), stall_seconds_(stall_seconds) {}

  HttpResponse perform(const std::string& origin) {
    curl_easy_setopt(curl_, CURLOPT_HEADERFUNCTION, &relay<&Exchange::on_header>);
    curl_easy_setopt(curl_, CURLOPT_HEADERDATA, this);
    curl_easy_setopt(curl_, CURLOPT_WRITEFUNCTION, &relay<&Exchange::on_body>);
    curl_easy_setopt(curl_, CURLOPT_WRITEDATA, this);
    curl_easy_setopt(curl_, CURLOPT_XFERINFOFUNCTION, &is_stalled);
    curl_easy_setopt(curl_, CURLOPT_XFERINFODATA, this);
    const CURLcode code = curl_easy_perform(curl_);
    if (thrown_) std::rethrow_exception(thrown_);
    if (code != CURLE_OK && ignored_bytes_ <= kMaxIgnoredBytes) throw_failure(code, origin);
    return response_;
  }

 private:
  // An exception must not unwind through libcurl.
  template <bool (Exchange::*Handler)(std::string_view)>
  static size_t relay(char* data, size_t size, size_t count, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    try {
      const bool go_on = (exchange.*Handler)({data, size * count});
      exchange.last_activity_ = Clock::now();
      return go_on ? size * count : 0;
    } catch (...) {
      exchange.thrown_ = std::current_exception();
      return 0;
    }
  }

  static int is_stalled(void* self, curl_off_t /*down_total*/, curl_off_t /*down*/, curl_off_t /*up_total*/,
                        curl_off_t /*up*/) {
    const auto& exchange = *static_cast<Exchange*>(self);
    return Clock::now() - exchange.last_activity_ > std::chrono::seconds(exchange.stall_seconds_) ? 1 : 0;
  }

  bool on_header(std::string_view line) {
    if (starts_with(line, "HTTP/")) {
      const std::string_view code = line.substr(line.find(' ') + 1, 3);
      response_ = {static_cast<int>(parse_count(code).value_or(0)), {}};
    } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      response_.headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    header_bytes_ += line.size();
    return header_bytes_ <= kMaxHeaderBytes;
  }

  bool on_body(std::string_view bytes) {
    if (response_.ok() && sink_) {
      sink_(response_, bytes);
    } else {
      ignored_bytes_ += bytes.size();
    }
    return ignored_bytes_ <= kMaxIgnoredBytes;
  }

  // libcurl's detailed message is not used, as it can quote a signed URL or a proxy's password.
  [[noreturn]] void throw_failure(CURLcode code, const std::string& origin) const {
    const char* reason = curl_easy_strerror(code);
    switch (code) {
      case CURLE_ABORTED_BY_CALLBACK:
        throw NetworkError(fmt::format("{} sent nothing for {} s", origin, stall_seconds_), true);
      case CURLE_PARTIAL_FILE:
      case CURLE_GOT_NOTHING:
      case CURLE_RECV_ERROR:
      case CURLE_SEND_ERROR:
      case CURLE_HTTP2:
      case CURLE_HTTP2_STREAM:
        throw NetworkError(fmt::format("the connection to {} was lost ({})", origin, reason), true);
      case CURLE_PEER_FAILED_VERIFICATION:
      case CURLE_SSL_CACERT_BADFILE:
        fail<NetworkError>(
            "cannot verify the certificate of {} ({}); set SSL_CERT_FILE to a file of trusted "
            "certificates",
            origin, reason);
      default: fail<NetworkError>("cannot reach {} ({}); check the network and any proxy", origin, reason);
    }
  }

  CURL* curl_;
  const HttpClient::BodySink& sink_;
  Index stall_seconds_;
  HttpResponse response_;
  Clock::time_point last_activity_ = Clock::now();
  size_t header_bytes_ = 0;
  size_t ignored_bytes_ = 0;
  std::exception_ptr thrown_;
};

void append(HeaderList& list, const std::string& header) {
  curl_slist* longer = curl_slist_append(list.get(), header.c_str());
  if (longer == nullptr) throw std::bad_alloc();
  if (!list) list.reset(longer);
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : "";
}

std::optional<Index> HttpResponse::retry_after() const {
  // Such as "resolvers";r=0;t=55, with the requests that remain and the seconds until there are more.
  std::string limits = header("ratelimit");
  limits.erase(std::remove(limits.begin(), limits.end(), ' '), limits.end());
  constexpr std::string_view kSpent = ";r=0;t=";
  if (const size_t at = limits.find(kSpent); status == 429 && at != std::string::npos) {
    limits.erase(0, at + kSpent.size());
    if (const auto seconds = parse_count(limits.substr(0, limits.find_first_of(";,")))) return seconds;
  }
  const std::string after = header("retry-after");
  if (const auto seconds = parse_count(after)) return seconds;
  const time_t date = curl_getdate(after.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return std::max<Index>(date - std::time(nullptr), 0);
}

struct HttpClient::Request {
  Index first_byte = 0;
  BodySink sink;  // Empty for HEAD.
};

HttpClient::HttpClient(Options options)
    : options_(std::move(options)), origin_(origin_of(options_.endpoint)) {
  require(!origin_.empty(), "HF_ENDPOINT must be a URL that starts with https:// or http://");
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kStarted == CURLE_OK) curl_ = curl_easy_init();
  require(curl_ != nullptr, "cannot start libcurl");
  curl_easy_setopt(curl_, CURLOPT_USERAGENT, "tolka");
  curl_easy_setopt(curl_, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl_, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl_, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl_easy_setopt(curl_, CURLOPT_BUFFERSIZE, 256L << 10);
  curl_easy_setopt(curl_, CURLOPT_CONNECTTIMEOUT,
                   static_cast<long>(std::min(options_.stall_seconds, kMaxConnectSeconds)));
  trust_certificates(curl_);
}

HttpClient::~HttpClient() {
  // The last request's callbacks point to an Exchange that is gone.
  curl_easy_reset(curl_);
  curl_easy_cleanup(curl_);
}

HttpResponse HttpClient::head(const std::string& path, const RedirectFilter& follow) {
  return send(path, {}, follow);
}

HttpResponse HttpClient::get(const std::string& path, Index first_byte, const BodySink& sink) {
  return send(path, {first_byte, sink}, [](const HttpResponse&) { return true; });
}

HttpResponse HttpClient::send(const std::string& path, const Request& request, const RedirectFilter& follow) {
  std::string url = options_.endpoint + "/" + path;
  for (int hop = 0; hop <= kMaxRedirects; ++hop) {
    HttpResponse response = send_once(url, request);
    const std::string location = response.header("location");
    if (response.status / 100 != 3 || location.empty() || !follow(response)) return response;
    url = resolve(url, location);
    require<NetworkError>(!url.empty(), "{} redirects to something other than an http or https URL", origin_);
  }
  fail<NetworkError>("{} redirects more than {} times", origin_, kMaxRedirects);
}

HttpResponse HttpClient::send_once(const std::string& url, const Request& request) {
  const std::string origin = origin_of(url);
  HeaderList headers(nullptr, curl_slist_free_all);
  append(headers, "Accept-Encoding: identity");  // Sizes and ranges must be those of the file itself.
  if (request.first_byte > 0) append(headers, fmt::format("Range: bytes={}-", request.first_byte));
  if (origin == origin_ && !options_.token.empty())
    append(headers, "Authorization: Bearer " + options_.token);
  curl_easy_setopt(curl_, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl_, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl_, request.sink ? CURLOPT_HTTPGET : CURLOPT_NOBODY, 1L);
  return Exchange(curl_, request.sink, options_.stall_seconds).perform(origin);
}

Path find_ca_bundle(const std::vector<Path>& usual) {
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    if (const std::string named = environment(variable); !named.empty()) return named;
  }
  for (const Path& path : usual) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored)) return path;
  }
  return {};
}

}  // namespace tolka::hub
