// The keys of menus and buttons: "_Open" in GTK, and "&Open" in Qt, wxWidgets and Windows.
#pragma once

#include <unordered_set>

#include "documents/passage.h"
#include "documents/po/entries.h"

namespace tolka::documents::po {

struct Accelerator {
  char marker = 0;
  char32_t key = 0;
};

// Tells accelerators from snake_case names and "R&D", in doubtful cases by the rest of the catalogue.
class AcceleratorFinder {
 public:
  explicit AcceleratorFinder(const std::vector<Entry>& entries);

  // Takes any marker out of the message.
  std::optional<Accelerator> remove(std::string& message) const;

 private:
  bool is_accelerator(std::string_view message, size_t at) const;

  std::string markers_in_use_;
  std::unordered_set<std::string> words_;  // In lower case. Empty if no marker is in use.
};

// Marks the same key if the text has it, else its first letter. A script with no case gets "(_O)" added.
void restore_accelerator(Accelerator accelerator, Inlines& translation);

}  // namespace tolka::documents::po
