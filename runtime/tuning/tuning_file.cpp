#include <tegula/detail/tuning_file.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/files.hpp"
#include "base/format.hpp"

namespace tegula::detail {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int kVersion = 2;  // Version 1 has no "checked".
constexpr std::size_t kMostChecked = 256;
constexpr int kDeepestNesting = 32;
constexpr std::size_t kLargestFile = std::size_t{16} << 20;

[[noreturn]] void report_damage(std::string_view origin, std::string_view problem) {
  fail(ErrorKind::File,
       "{} is not a tuning file that can be used: {:.300}.\nIt is left as it is. "
       "Repair it, or remove it to tune again.",
       origin, problem);
}

std::string read_text(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (status.type() == fs::file_type::not_found) return {};
  if (fs::exists(status) && !fs::is_regular_file(status)) report_damage(path.string(), "it is not a regular file");
  return read_file(path, kLargestFile);
}

Json parse_document(std::string_view text, std::string_view origin) {
  text = without_bom(text);
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos)
    return {{"version", kVersion}, {"entries", Json::array()}};
  if (text.find('\0') != std::string_view::npos)
    report_damage(origin, "it holds zero bytes, as UTF-16 does; save it as UTF-8");
  const auto limit_depth = [&](int depth, Json::parse_event_t, Json&) {
    if (depth > kDeepestNesting) report_damage(origin, text_of("it nests more than {} deep", kDeepestNesting));
    return true;
  };
  Json document;
  try {
    document = Json::parse(text, limit_depth);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    report_damage(origin, what.substr(what.find(' ') + 1));
  }
  if (!document.is_object() || !document["version"].is_number()) report_damage(origin, "it has no \"version\"");
  if (document["version"] != 1 && document["version"] != kVersion) {
    report_damage(origin, text_of("it is of version {}, and this Tegula reads versions 1 to {}",
                                  document["version"].dump(), kVersion));
  }
  if (!document["entries"].is_array()) report_damage(origin, "it has no list of \"entries\"");
  return document;
}

bool is_key_value(const Json& value) {
  if (value.is_number_float()) {  // Some editors write 1024 as 1024.0.
    const auto real = value.get<double>();
    return real == std::floor(real) && std::abs(real) < 0x1p53;
  }
  return value.is_number_unsigned() ? value.get<std::uint64_t>() <= std::numeric_limits<std::int64_t>::max()
                                    : value.is_number_integer();
}

// What is not a digest is passed over, which costs only a check.
std::vector<std::uint64_t> checked_in(const Json& item) {
  std::vector<std::uint64_t> digests;
  for (const Json& word : item.value("checked", Json::array())) {
    const std::string text = word.is_string() ? word.get<std::string>() : "";
    std::uint64_t digest = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), digest, 16).ec == std::errc())
      digests.push_back(digest);
  }
  return digests;
}

void set_checked(Json& item, const std::vector<std::uint64_t>& digests) {
  item.erase("checked");
  for (std::size_t i = digests.size() - std::min(digests.size(), kMostChecked); i < digests.size(); ++i)
    item["checked"].push_back(text_of("{:016x}", digests[i]));
}

std::vector<TuningEntry> entries_of(const Json& document, std::string_view origin) {
  std::vector<TuningEntry> entries;
  for (const Json& item : document["entries"]) {
    const auto lacks = [&](std::string_view what) {
      report_damage(origin, text_of("entry {} lacks {}", entries.size() + 1, what));
    };
    const auto text = [&](const char* name) {
      if (!item.contains(name) || !item[name].is_string()) lacks(text_of("the string \"{}\"", name));
      return item[name].get<std::string>();
    };
    TuningEntry entry;  // Not by nested braces, which GCC 12 destroys twice if a later member throws.
    entry.subject.kernel = text("kernel");
    entry.subject.text = text("text");
    entry.subject.device = text("device");
    entry.winner = text("winner");
    if (!item.contains("key") || !item["key"].is_array() ||
        !std::all_of(item["key"].begin(), item["key"].end(), is_key_value)) {
      lacks("a list of integers as its \"key\"");
    }
    item["key"].get_to(entry.subject.key);
    if (item.contains("microseconds") && item["microseconds"].is_number())
      item["microseconds"].get_to(entry.microseconds);
    entry.checked = checked_in(item);
    entries.push_back(std::move(entry));
  }
  return entries;
}

// An entry a line, so that a diff shows which winners changed.
std::string laid_out(const Json& document) {
  const auto dump = [](const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); };
  std::string text;
  for (const auto& field : document.items()) {
    text += (text.empty() ? "{\n  " : ",\n  ") + dump(field.key()) + ": ";
    if (field.key() != "entries") {
      text += dump(field.value());
      continue;
    }
    const char* separator = "[\n    ";
    for (const Json& entry : field.value()) text += std::exchange(separator, ",\n    ") + dump(entry);
    text += "\n  ]";
  }
  return text + "\n}\n";
}

// `edit` is given the list of entries and the subject's place in it, which is one past the end if it has none.
void edit_entry(const fs::path& path, const TuningSubject& subject,
                const std::function<bool(Json& items, std::size_t place)>& edit) {
  update_file(path, [&]() -> std::optional<std::string> {
    Json document = parse_document(read_text(path), path.string());
    const std::vector<TuningEntry> entries = entries_of(document, path.string());
    const auto place = std::ranges::find(entries, subject, &TuningEntry::subject) - entries.begin();
    if (!edit(document["entries"], static_cast<std::size_t>(place))) return {};
    document["version"] = kVersion;
    return laid_out(document);
  });
}

}  // namespace

std::vector<TuningEntry> parse_tuning_table(std::string_view text, std::string_view origin) {
  return entries_of(parse_document(text, origin), origin);
}

std::vector<TuningEntry> read_tuning_file(const fs::path& path) {
  return parse_tuning_table(read_text(path), path.string());
}

void save_tuning_entry(const fs::path& path, const TuningEntry& entry) {
  edit_entry(path, entry.subject, [&](Json& items, std::size_t place) {
    Json& item = items[place];
    item["kernel"] = entry.subject.kernel;
    item["device"] = entry.subject.device;
    item["key"] = entry.subject.key;
    item["winner"] = entry.winner;
    item["microseconds"] = std::round(entry.microseconds * 100) / 100;
    item["text"] = entry.subject.text;
    set_checked(item, entry.checked);
    return true;
  });
}

void save_checked(const fs::path& path, const TuningEntry& entry, std::uint64_t arguments_digest) {
  edit_entry(path, entry.subject, [&](Json& items, std::size_t place) {
    if (place == items.size() || items[place]["winner"] != entry.winner) return false;
    std::vector<std::uint64_t> digests = checked_in(items[place]);
    if (std::ranges::count(digests, arguments_digest) != 0) return false;
    digests.push_back(arguments_digest);
    set_checked(items[place], digests);
    return true;
  });
}

}  // namespace tegula::detail
