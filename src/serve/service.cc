#include "serve/service.h"

#include "core/ascii.h"
#include "serve/routes.h"
#include "serve/sources.h"

namespace tolka::serve {
namespace {

struct Route {
  const char* method;
  const char* path;
  Reply (*answer)(const Call&) = nullptr;
  bool is_public = false;
  const char* file = nullptr;  // That is the answer.
  const char* type = nullptr;
};

constexpr const char* kSoundPaths = "/v1/audio/";
constexpr const char* kFilePath = "/translate_file";

// All the translated files that wait may have this many times the limit on one.
constexpr Index kKeptFiles = 16;

constexpr const char* kDescription = "serve/openapi.json";

const char* embedded_text(std::string_view path) {
  const std::vector<SourceFile>& files = embedded_sources();
  const auto is_it = [&](const SourceFile& file) { return file.path == path; };
  return std::find_if(files.begin(), files.end(), is_it)->text;
}

// The part of the description that is LibreTranslate's API. Its clients know a server by that title.
Reply describe_libretranslate(const Call& /*call*/) {
  Json description = Json::parse(embedded_text(kDescription));
  description["info"]["title"] = "LibreTranslate";
  description["info"]["description"] = "LibreTranslate's API, as Tolka serves it.";
  Json& paths = description["paths"];
  for (auto path = paths.begin(); path != paths.end();)
    path = starts_with(path.key(), "/v1/") ? paths.erase(path) : std::next(path);
  return json_reply(description);
}

// Every route is also in openapi.json.
constexpr Route kRoutes[] = {
    {"POST", "/translate", translate},
    {kWebSocket, "/translate", translate_message},
    {"POST", kFilePath, translate_file},
    {"GET", kDownloadPath, download_file, true},
    {"GET", "/frontend/settings", frontend_settings, true},
    {"POST", "/detect", detect},
    {"POST", "/alternatives", list_alternatives},
    {"GET", "/languages", list_languages, true},
    {"GET", "/v1/models", list_models},
    {"GET", kModelPath, describe_model},
    {"POST", "/v1/completions", complete},
    {"POST", "/v1/chat/completions", complete_chat},
    {"POST", "/v1/embeddings", embed},
    {"POST", "/v1/rerank", rerank},
    {"POST", "/v1/audio/transcriptions", transcribe},
    {"POST", "/v1/audio/translations", translate_speech},
    {"GET", "/health", nullptr, true},
    {"GET", "/metrics"},
    {"GET", "/openapi.json", nullptr, true, kDescription, "application/json"},
    {"GET", "/spec", describe_libretranslate, true},
    {"GET", "/", nullptr, true, "serve/page/index.html", "text/html; charset=utf-8"},
    {"GET", "/page.css", nullptr, true, "serve/page/page.css", "text/css; charset=utf-8"},
    {"GET", "/page.js", nullptr, true, "serve/page/page.js", "text/javascript; charset=utf-8"},
};

bool has_path(const Route& route, std::string_view path) {
  if (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
  const bool name_follows = route.answer == describe_model || route.answer == download_file;
  return name_follows ? starts_with(path, route.path) : path == route.path;
}

const Route* find_route(const Request& request) {
  const std::string_view method = request.method == "HEAD" ? std::string_view("GET") : request.method;
  for (const Route& route : kRoutes) {
    if (route.method == method && has_path(route, request.path)) return &route;
  }
  return nullptr;
}

std::string methods_of(const std::string& path) {
  for (const Route& route : kRoutes) {
    if (has_path(route, path)) return route.method;
  }
  return "";
}

bool is_openai(const Request& request) {
  return starts_with(request.path, "/v1/");
}

Reply file_reply(const Route& route) {
  return {kOk,
          route.type,
          embedded_text(route.file),
          {{"Content-Security-Policy",
            "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"}}};
}

Fields fields_of(const Request& request) {
  if (request.method != "POST") return Fields(parse_url_encoded(request.query));
  Fields fields = Fields::of_body(request);
  if (is_openai(request)) return fields;
  fields.add_query(parse_url_encoded(request.query));
  fields.allow_spelled_values();
  fields.take("secret");  // With it, LibreTranslate's own page does without a key. Here it opens nothing.
  return fields;
}

// Only LibreTranslate's clients, and a browser's WebSocket, have no header for it.
std::string key_among(Fields& fields, const Request& request) {
  return is_openai(request) ? "" : fields.text("api_key").value_or("");
}

}  // namespace

Service::Service(const Settings& settings, bool is_on_loopback)
    : settings_(settings),
      guard_(settings, is_on_loopback),
      catalog_(settings),
      pool_(catalog_, settings),
      downloads_(std::chrono::seconds(settings.file_seconds), kKeptFiles * settings.max_file_bytes) {}

Reply Service::refusal(const Request& head, int status, const std::string& message) {
  if (head.method == kWebSocket) return {status, "text/plain; charset=utf-8", message};
  Json error = message;
  if (is_openai(head)) {
    const char* type = status == kTooMany  ? "rate_limit_error"
                       : status >= kFailed ? "server_error"
                                           : "invalid_request_error";
    error = {{"message", message},
             {"type", type},
             {"param", nullptr},
             {"code", status == kUnauthorized ? Json("invalid_api_key") : Json()}};
  }
  Reply reply = json_reply({{"error", error}}, status);
  if (status == kTooMany) reply.headers.emplace_back("Retry-After", "1");
  if (status == kUnauthorized) reply.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (status == kWrongMethod) reply.headers.emplace_back("Allow", methods_of(head.path));
  return reply;
}

void Service::check_key(const Request& request, const std::string& field) const {
  const bool is_libretranslate = request.method == "POST" && !is_openai(request);
  guard_.check_key(request, field, is_libretranslate ? kBadRequest : kUnauthorized,
                   is_libretranslate ? kForbidden : kUnauthorized);
}

std::optional<Reply> Service::screen(const Request& head, const Metrics::Load& load) const {
  try {
    guard_.check_origin(head);
    const Route* route = find_route(head);
    if (route == nullptr) {
      const std::string method = methods_of(head.path);
      if (method.empty())
        refuse(kNotFound, "there is no route {}; /openapi.json lists them", printable(head.path));
      if (head.method == "OPTIONS") return Reply{kNoContent, "", ""};
      refuse(kWrongMethod, "{} takes {}", printable(head.path), method);
    }
    if (!route->is_public && (head.method != "POST" || is_openai(head))) {
      Fields query(parse_url_encoded(head.method == kWebSocket ? head.query : ""));
      check_key(head, key_among(query, head));
    }
    if (route->answer != nullptr) return std::nullopt;
    if (route->file != nullptr) return file_reply(*route);
    if (route->is_public) return json_reply({{"status", "ok"}});
    return Reply{kOk, "text/plain; version=0.0.4; charset=utf-8", metrics_.text(load, catalog_, pool_)};
  } catch (const Refusal& error) {
    return refusal(head, error.status, error.what());
  } catch (const Error& error) {
    return refusal(head, kBadRequest, error.what());
  }
}

Index Service::max_body_bytes(const Request& head) const {
  if (starts_with(head.path, kFilePath)) return settings_.max_file_bytes;
  return starts_with(head.path, kSoundPaths) ? settings_.max_sound_bytes : settings_.max_body_bytes;
}

Reply Service::answer(Exchange& exchange) {
  Request& request = exchange.request;
  const Route& route = *find_route(request);
  const auto failed = [&](int status, const std::string& message) {
    if (!exchange.has_streamed) return refusal(request, status, message);
    exchange.send_event(refusal(request, status, message).body);
    return Reply{status, "", ""};
  };
  try {
    Fields fields = fields_of(request);
    if (request.method != kWebSocket) std::string().swap(request.body);
    const std::string key = key_among(fields, request);
    if (!route.is_public) check_key(request, key);
    return route.answer({settings_, catalog_, pool_, downloads_, exchange, fields});
  } catch (const Refusal& error) {
    if (error.status == kFailed) settings_.warn(fmt::format("{} failed: {}", route.path, error.what()));
    return failed(error.status, error.what());
  } catch (const decode::KvCacheTooSmall&) {
    return failed(kTooLarge, "the request needs more than the model's whole cache; shorten it");
  } catch (const Error& error) {
    return failed(kBadRequest, error.what());
  } catch (const std::bad_alloc&) {
    return failed(kUnavailable, "the server is out of memory");
  } catch (const std::exception& error) {
    // A library's message may quote the request, and so is not logged.
    settings_.warn(fmt::format("{} failed unexpectedly", route.path));
    return failed(kFailed, error.what());
  }
}

Headers Service::common_headers(const Request& head) const {
  Headers headers = guard_.sharing_headers(head);
  headers.emplace_back("X-Content-Type-Options", "nosniff");
  headers.emplace_back("Cache-Control", "no-store");
  return headers;
}

void Service::count(const Request& head, int status, double seconds) {
  const Route* route = find_route(head);
  metrics_.count(route == nullptr            ? "other"
                 : head.method == kWebSocket ? "websocket"
                                             : route->path,
                 status, seconds);
}

}  // namespace tolka::serve
