# cmake -DROOT=dsl -DOUTPUT=file.cpp -P EmbedLanguage.cmake
# Writes the language's headers into the runtime, so that a compile at run time needs no installed file.
file(GLOB_RECURSE headers RELATIVE "${ROOT}" "${ROOT}/*.hpp")
set(entries "")
foreach(header IN LISTS headers)
  file(READ "${ROOT}/${header}" text)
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
