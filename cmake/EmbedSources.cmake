# A script that writes OUTPUT, which defines tolka::LAYER::embedded_sources() with the text of FILES, found below ROOT.

set(entries "")
foreach(file IN LISTS FILES)
  file(READ ${ROOT}/${file} text)
  string(APPEND entries "{\"${file}\", R\"embedded(${text})embedded\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"${LAYER}/sources.h\"

const std::vector<tolka::SourceFile>& tolka::${LAYER}::embedded_sources() {
  static const std::vector<SourceFile> files{
${entries}};
  return files;
}
")
