#include "shipping/list.hpp"

#include "base/files.hpp"
#include "base/format.hpp"
#include "compile/instance.hpp"

namespace tegula::detail {
namespace {

constexpr std::size_t kCombinationLimit = 10'000;

// Blanks divide words, but not within double quotes. A word that starts with '#' starts a comment.
std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  for (line = trimmed(line); !line.empty() && line[0] != '#'; line = trimmed(line)) {
    std::string& word = words.emplace_back();
    bool quoted = false;
    for (; !line.empty() && (quoted || (line[0] != ' ' && line[0] != '\t')); line.remove_prefix(1)) {
      quoted = quoted != (line[0] == '"');
      if (line[0] != '"') word += line[0];
    }
    if (quoted) fail(ErrorKind::InvalidArgument, "a quote is not closed.");
  }
  return words;
}

struct Combination {
  std::vector<TemplateArgument> arguments;
  Options options;
};

std::vector<Combination> with_each_value(const std::vector<Combination>& earlier, const std::string& setting) {
  const auto equals = setting.find('=');
  if (equals == std::string::npos || equals + 1 == setting.size()) {
    fail(ErrorKind::InvalidArgument, "`{}` is not NAME=VALUE or .option=VALUE.", shortened(setting, 200));
  }
  const std::string name = setting.substr(0, equals);
  std::vector<Combination> combinations;
  for (const Combination& base : earlier) {
    for (const std::string_view value : split_text(std::string_view(setting).substr(equals + 1), ',')) {
      if (combinations.size() == kCombinationLimit) {
        fail(ErrorKind::InvalidArgument, "the line stands for more than {} specialisations.", kCombinationLimit);
      }
      Combination& next = combinations.emplace_back(base);
      if (name.starts_with('.')) {
        set_option(next.options, text_of("{}={}", name.substr(1), value));
      } else {
        next.arguments.push_back({name, std::string(value)});
      }
    }
  }
  return combinations;
}

void add_line(const std::vector<std::string>& words, const std::string& list_path,
              const std::vector<std::string>& folders, KernelList& list) {
  if (words.size() < 2) fail(ErrorKind::InvalidArgument, "a line is FILE KERNEL [NAME=VALUE]... [.option=VALUE]...");
  std::string path = words[0].starts_with('/') ? words[0] : folder_of(list_path) + words[0];
  for (const std::string& folder : folders) {
    if (std::string other = text_of("{}/{}", folder, words[0]); !is_file(path) && is_file(other))
      path = std::move(other);
  }
  const Source source = Source::file(path, folders);
  list.files.insert(list.files.end(), source.files().begin(), source.files().end());
  std::vector<Combination> combinations(1);
  for (std::size_t i = 2; i < words.size(); ++i) combinations = with_each_value(combinations, words[i]);
  for (const Combination& each : combinations)
    list.kernels.emplace_back(source, words[1], each.arguments, each.options);
}

}  // namespace

KernelList read_list(std::string_view text, const std::string& path, const std::vector<std::string>& include_folders) {
  text = without_bom(text);
  KernelList list;
  int number = 0;
  for (const std::string_view line : split_text(text, '\n')) {
    ++number;
    try {
      if (const auto words = words_of(line); !words.empty()) add_line(words, path, include_folders, list);
    } catch (const Error& error) {
      fail(error.kind(), "{}:{}: {}", path, number, error.what());
    }
  }
  return list;
}

}  // namespace tegula::detail
