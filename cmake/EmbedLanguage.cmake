# cmake -DROOT=dsl -DOUTPUT=file.cpp -P EmbedLanguage.cmake
# Writes the language's headers into the runtime, so that a compile at run time needs no installed file.
file(GLOB_RECURSE headers RELATIVE "${ROOT}" "${ROOT}/*.hpp")
set(entries "")
foreach(header IN LISTS headers)
  file(READ "${ROOT}/${header}" text)
  # NVRTC finds a header in memory only by its exact name, so relative includes are spelled out.
  cmake_path(GET header PARENT_PATH folder)
  string(REGEX MATCHALL "#include \"[^\"]+\"" includes "${text}")
  foreach(include IN LISTS includes)
    string(REGEX REPLACE "#include \"(.+)\"" "${folder}/\\1" path "${include}")
    cmake_path(NORMAL_PATH path)
    string(REPLACE "${include}" "#include <${path}>" text "${text}")
  endforeach()
  string(APPEND entries "{\"${header}\", R\"tegula_text(${text})tegula_text\"},\n")
endforeach()
string(SHA256 digest "${entries}")
file(WRITE "${OUTPUT}" "#include \"text/language.hpp\"
#pragma GCC diagnostic ignored \"-Woverlength-strings\"
namespace tegula::detail {
static const Header kHeaders[] = {
${entries}};
std::span<const Header> language_headers() { return kHeaders; }
std::string_view language_digest() { return \"${digest}\"; }
}
")
