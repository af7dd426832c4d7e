#pragma once

#include "documents/xml/paragraph.h"

namespace tolka::documents::xliff {

// The content of a source, in either version of XLIFF. Unless `preserves_space`, a line end that is followed
// by indentation is a wrap.
std::vector<Atom> atoms_of(const XmlNode& source, bool preserves_space);

// Whether it is one of the segments that XLIFF 1.2 marks in a <seg-source> or a <target>.
bool is_segment(const XmlNode& node);

}  // namespace tolka::documents::xliff
