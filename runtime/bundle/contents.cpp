#include "bundle/contents.hpp"

#include "base/format.hpp"
#include "cache/record.hpp"
#include "compile/interface.hpp"
#include "text/language.hpp"

namespace tegula::detail {
namespace {

constexpr std::string_view kMagic = "tegula bundle";
// It also stands for how a launch calls the code: the facts' bits, `TensorArgument` with its maps, and `HostEntry`.
constexpr std::uint64_t kFormat = 2;

}  // namespace

std::string language_version() { return text_of("{} ({})", TEGULA_VERSION, language_digest().substr(0, 16)); }

std::string bundle_identity(const Instance& instance, std::string_view compiled) {
  std::vector<std::string> values;
  for (const TemplateArgument& argument : instance.arguments) {
    const std::string reported = reported_constant(compiled, values.size());
    values.push_back(reported.empty() ? one_spelling(argument.value) : reported);
  }
  return text_of("{}<{}> {}", instance.declaration.name, joined(values), options_text(instance.options));
}

std::string encode_bundle(const BundleContents& contents) {
  RecordWriter writer;
  writer.string(kMagic);
  writer.number(kFormat);
  writer.string(contents.language);
  for (const BundleEntry& entry : contents.entries) {
    for (const auto* text :
         {&entry.name, &entry.identity, &entry.numeric_identity, &entry.text_digest, &entry.processor}) {
      writer.string(*text);
    }
    writer.string(entry.target.name());
    writer.facts(entry.facts);
    writer.code(entry.code);
    writer.plan(entry.code.plan);
  }
  return writer.sealed();
}

BundleContents decode_bundle(std::string_view bytes, const std::string& name) {
  if (bytes.size() < 8 || !bytes.substr(8).starts_with(kMagic))
    fail(ErrorKind::File, "{} is not a Tegula bundle.", name);
  RecordReader reader(bytes);
  reader.string();
  const std::uint64_t format = reader.number();
  if (reader.sound() && (format == 0 || format > kFormat)) {
    fail(ErrorKind::File, "the bundle {} has format {}, and this Tegula reads formats up to {}. Use a later Tegula.",
         name, format, kFormat);
  }
  BundleContents contents{name, std::string(reader.string()), {}};
  while (!reader.finished()) {
    BundleEntry& entry = contents.entries.emplace_back();
    for (auto* text : {&entry.name, &entry.identity, &entry.numeric_identity, &entry.text_digest, &entry.processor}) {
      *text = reader.string();
    }
    if (const std::string_view target = reader.string(); reader.sound()) entry.target = Target::parse(target);
    entry.facts = format == 1 ? reader.facts_in_one_word() : reader.facts();
    entry.code = reader.code();
    entry.code.plan = format == 1 ? Plan{.warps = entry.code.threads / 32, .vector = entry.code.vector} : reader.plan();
  }
  if (!reader.sound()) fail(ErrorKind::File, "the bundle {} is damaged or cut short. Copy it or build it again.", name);
  return contents;
}

}  // namespace tegula::detail
