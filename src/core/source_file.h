#pragma once

namespace tolka {

// A file whose text the build puts into the program.
struct SourceFile {
  const char* path;  // As an #include names it.
  const char* text;
};

}  // namespace tolka
