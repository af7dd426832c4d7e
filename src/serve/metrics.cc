#include "serve/metrics.h"

#include "text/unicode.h"

namespace tolka::serve {
namespace {

std::string heading(const char* name, const char* type, const char* help) {
  return fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
}

std::string label_of(const std::string& name) {
  std::string label = text::repair_utf8(name);
  text::replace_all(label, "\\", "\\\\");
  text::replace_all(label, "\"", "\\\"");
  text::replace_all(label, "\n", "\\n");
  return label;
}

}  // namespace

void Metrics::count(const std::string& route, int status, double seconds) {
  Route& counts = routes_[route];
  ++counts.statuses[status];
  ++counts.count;
  counts.seconds += seconds;
  for (size_t i = 0; i < kBounds.size(); ++i) counts.within[i] += seconds <= kBounds[i] ? 1 : 0;
}

std::string Metrics::text(const Load& load, const Catalog& catalog, const Pool& pool) const {
  std::string text = heading("tolka_connections", "gauge", "Open connections.");
  text += fmt::format("tolka_connections {}\n", load.connections);
  text += heading("tolka_requests_in_progress", "gauge", "Requests that wait or run.");
  text += fmt::format("tolka_requests_in_progress {}\n", load.requests);
  text +=
      heading("tolka_requests_total", "counter", "Finished requests. Status 499 means that the client left.");
  for (const auto& [route, counts] : routes_) {
    for (const auto& [status, count] : counts.statuses)
      text += fmt::format("tolka_requests_total{{route=\"{}\",status=\"{}\"}} {}\n", route, status, count);
  }
  text += heading("tolka_request_seconds", "histogram", "From a request's head to its answer.");
  for (const auto& [route, counts] : routes_) {
    for (size_t i = 0; i < kBounds.size(); ++i)
      text += fmt::format("tolka_request_seconds_bucket{{route=\"{}\",le=\"{}\"}} {}\n", route, kBounds[i],
                          counts.within[i]);
    text += fmt::format(
        "tolka_request_seconds_bucket{{route=\"{0}\",le=\"+Inf\"}} {1}\n"
        "tolka_request_seconds_count{{route=\"{0}\"}} {1}\ntolka_request_seconds_sum{{route=\"{0}\"}} {2}\n",
        route, counts.count, counts.seconds);
  }
  const std::vector<Pool::Usage> usage = pool.usage();
  const auto by_model = [&](const char* name, const char* type, const char* help, Index Pool::Usage::*value) {
    text += heading(name, type, help);
    for (const Listing& model : catalog.models())
      text += fmt::format("{}{{model=\"{}\"}} {}\n", name, label_of(model.name), usage[model.index].*value);
  };
  by_model("tolka_model_bytes", "gauge", "Weights and cache; 0 unless it is loaded.", &Pool::Usage::bytes);
  by_model("tolka_model_loads_total", "counter", "Times that it was loaded.", &Pool::Usage::loads);
  by_model("tolka_model_tokens_total", "counter", "Tokens written, or for an embedder read.",
           &Pool::Usage::tokens);
  return text;
}

}  // namespace tolka::serve
