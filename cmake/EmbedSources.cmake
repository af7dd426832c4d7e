# A script that writes OUTPUT, which defines embedded_sources() with the text of FILES, found below ROOT.

set(entries "")
foreach(file IN LISTS FILES)
  file(READ ${ROOT}/${file} text)
  string(APPEND entries "{\"${file}\", R\"embedded(${text})embedded\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"cuda/sources.h\"

const std::vector<tolka::cuda::SourceFile>& tolka::cuda::embedded_sources() {
  static const std::vector<SourceFile> files{
${entries}};
  return files;
}
")
