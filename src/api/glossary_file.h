#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tolka::api {

using OnTerm = std::function<void(const std::string& source, const std::string& target)>;

// Reads a table of terms, as Glossary::read describes it. Errors name the line, those of `on_term` too.
void read_terms(std::string_view table, const std::string& from, const std::string& to,
                const OnTerm& on_term);

}  // namespace tolka::api
