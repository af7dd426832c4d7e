// Answers each line of JSON, a template and its variables, with the text and its quoted bytes, or with the
// error.

#include <iostream>
#include <nlohmann/json.hpp>

#include "text/jinja/template.h"

int main() {
  using Json = nlohmann::ordered_json;
  for (std::string line; std::getline(std::cin, line);) {
    const Json given = Json::parse(line);
    Json answer;
    try {
      const auto [text, quoted] = tolka::text::jinja::Template(given[0].get<std::string>()).render(given[1]);
      std::string quotes;
      for (size_t i = 0; i < text.size(); ++i) quotes.append(quoted[i] != 0 ? 1 : 0, text[i]);
      answer = {{"text", text}, {"quoted", quotes}};
    } catch (const tolka::Error& error) {
      answer["error"] = error.what();
    }
    std::cout << answer.dump(-1, ' ', true, Json::error_handler_t::replace) << '\n';
  }
}
