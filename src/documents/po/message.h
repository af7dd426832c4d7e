#pragma once

#include "documents/po/accelerators.h"
#include "documents/po/directives.h"

namespace tolka::documents::po {

// A msgid or msgid_plural as passages. It is one, unless it is a table of options, whose names are left out.
class Message {
 public:
  // Adds to `passages`.
  Message(const Field& field, Directives directives, const AcceleratorFinder& accelerators,
          std::vector<Passage>& passages);

  // The value of its msgstr.
  std::string translated(const std::vector<Passage>& passages,
                         const std::vector<Inlines>& translations) const;

 private:
  struct Part {
    TextRange range;  // In `source_`.
    size_t passage = 0;
    std::optional<Accelerator> accelerator;
  };

  void add_part(TextRange range, Index line, const AcceleratorFinder& accelerators,
                std::vector<Passage>& passages);

  std::string source_;
  Directives directives_;
  std::vector<Part> parts_;
  std::vector<std::string> wraps_;  // By id: a line feed and the white space around it.
};

}  // namespace tolka::documents::po
