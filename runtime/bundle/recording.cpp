#include "bundle/recording.hpp"

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/settings.hpp"
#include "cache/record.hpp"

namespace tegula::detail {
namespace {

// Then come the record's version, its size, a newline, and the record. One file may have records of several versions.
constexpr std::string_view kHeading = "tegula recording ";
constexpr long long kVersion = 3;
constexpr std::size_t kRecordingLimit = std::size_t{1} << 30;

std::string encode(const RecordedUse& use) {
  const Instance& instance = use.instance;
  RecordWriter writer;
  writer.string(instance.text->text);
  writer.string(instance.declaration.name);
  writer.string(options_text(instance.options));
  writer.string(instance.categories);
  writer.facts(use.facts);
  writer.counts(use.architectures);
  for (const std::string& name : instance.declaration.parameter_names) writer.string(name);
  for (std::size_t i = 0; i < instance.arguments.size(); ++i) {
    writer.string(instance.arguments[i].name);
    writer.string(instance.declaration.template_parameters[i].type);
    writer.string(instance.arguments[i].value);
  }
  const std::string record = writer.sealed();
  return text_of("{}{} {}\n{}", kHeading, kVersion, record.size(), record);
}

[[noreturn]] void fail_damaged(const std::string& name) {
  fail(ErrorKind::File, "the recording {} is damaged or cut short. Delete it and record again.", name);
}

RecordedUse decode(std::string_view record, long long version, const std::string& name) {
  RecordReader reader(record);
  const auto text = std::make_shared<Text>(std::string(reader.string()));
  Declaration function{std::string(reader.string()), {}, {}, {}};
  Options options;
  for (const std::string_view setting : split_text(reader.string(), ' ')) set_option(options, setting);
  const std::string categories(reader.string());
  const Facts facts = version == 1 ? reader.facts_in_one_word() : reader.facts();
  const std::vector<int> architectures = version < 3 ? std::vector<int>() : reader.counts();
  while (function.parameter_names.size() < categories.size()) function.parameter_names.emplace_back(reader.string());
  function.parameter_types.assign(categories.size(), "auto");
  std::vector<TemplateArgument> arguments;
  while (!reader.finished()) {
    function.template_parameters.push_back({std::string(reader.string()), std::string(reader.string()), ""});
    arguments.push_back({function.template_parameters.back().name, std::string(reader.string())});
  }
  if (!reader.sound()) fail_damaged(name);
  Instance instance(text, std::move(function), arguments, options);
  instance.categories = categories;
  return {std::move(instance), facts, architectures};
}

}  // namespace

bool is_being_recorded() { return !path_setting("TEGULA_RECORD").empty(); }

void record_uses(const std::vector<RecordedUse>& uses) {
  if (uses.empty()) return;
  const std::string path = path_setting("TEGULA_RECORD");
  try {
    // Not an append, which a full disk or a signal could leave half done.
    update_file(path, [&]() -> std::optional<std::string> {
      const std::string earlier = is_file(path) ? read_file(path, kRecordingLimit) : "";
      if (!earlier.empty() && !is_recording(earlier)) {
        fail(ErrorKind::File, "{} is not a recording. Name a new file.", path);
      }
      std::string added;
      for (const RecordedUse& use : uses) {
        if (const std::string record = encode(use); earlier.find(record) == std::string::npos) added += record;
      }
      if (added.empty()) return {};
      return earlier + added;
    });
  } catch (const Error& error) {
    fail(error.kind(), "TEGULA_RECORD: {}", error.what());
  }
}

bool is_recording(std::string_view bytes) { return bytes.starts_with(kHeading); }

std::vector<RecordedUse> read_recording(std::string_view bytes, const std::string& name) {
  std::vector<RecordedUse> uses;
  while (!bytes.empty()) {
    if (!is_recording(bytes)) fail_damaged(name);
    bytes.remove_prefix(kHeading.size());
    const long long version = take_number(bytes);
    if (version > kVersion) {
      fail(ErrorKind::File,
           "the recording {} has version {}, and this Tegula reads versions up to {}. Use a later Tegula.", name,
           version, kVersion);
    }
    const auto size = static_cast<std::size_t>(take_number(bytes));
    if (size >= bytes.size()) fail_damaged(name);
    uses.push_back(decode(bytes.substr(1, size), version, name));
    bytes.remove_prefix(size + 1);
  }
  return uses;
}

}  // namespace tegula::detail
