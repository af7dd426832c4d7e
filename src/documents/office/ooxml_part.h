// One XML file of a DOCX or PPTX. The two share DrawingML, and with it charts and SmartArt.
#pragma once

#include "documents/xml/editor.h"

namespace tolka::documents::office {

// Adds its passages, and sets its proofing language unless `target` is empty.
void translate_ooxml_part(XmlDocument& document, const XmlNode& root, const std::string& target);

}  // namespace tolka::documents::office
