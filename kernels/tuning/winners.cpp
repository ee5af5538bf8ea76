#include "tuning/winners.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <sstream>
#include <tegula/error.hpp>
#include <vector>

namespace tegula::detail::untyped {
namespace {

struct Winner {
  Job job;
  std::int64_t element_bytes;
  std::int64_t bucket;  // 0 for any length
  std::string device;
  Tiling tiling;
};

std::int64_t bucket_of(std::int64_t length) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(length)));
}

// The binding stops compiling if `Tiling` gains a field that is not named here.
template <class Visit>
void for_each_field(Tiling& tiling, Visit visit) {
  const Tiling usual;
  auto& [block, warps, vector, loads, stores, resident, programs, width, ahead] = tiling;
  visit("block", block, usual.block);
  visit("warps", warps, 0);
  visit("vector", vector, usual.vector);
  visit("loads", loads, usual.loads);
  visit("stores", stores, usual.stores);
  visit("programs_per_multiprocessor", resident, usual.programs_per_multiprocessor);
  visit("programs", programs, usual.programs);
  visit("width", width, usual.width);
  visit("ahead", ahead, usual.ahead);
}

[[noreturn]] void refuse(const std::string& origin, const TuningEntry& entry, const std::string& problem) {
  throw Error(ErrorKind::File, origin + ": an entry for " + entry.subject.kernel + " cannot be used: " + problem +
                                   "\nRemove it, or run `tegula tune-library` again.");
}

Tiling tiling_of(const TuningEntry& entry, const std::string& origin) {
  Tiling tiling;
  std::istringstream words(entry.winner);
  for (std::string word; words >> word;) {
    bool read = false;
    for_each_field(tiling, [&](const std::string& name, auto& field, auto /*usual*/) {
      if (!word.starts_with(name + "=")) return;
      const char* const end = word.data() + word.size();
      const auto [stop, error] = std::from_chars(word.data() + name.size() + 1, end, field);
      read = error == std::errc() && stop == end;
    });
    if (!read) refuse(origin, entry, "`" + word.substr(0, 100) + "` does not set a field of a Tiling.");
  }
  if (const std::string problem = problem_with(tiling); !problem.empty()) refuse(origin, entry, problem);
  return tiling;
}

// Entries for other kernels are left alone, so one file can serve a program's own tuners too.
void append(const std::vector<TuningEntry>& entries, const std::string& origin, std::vector<Winner>& winners) {
  for (const TuningEntry& entry : entries) {
    const std::vector<std::int64_t>& key = entry.subject.key;
    for (const TunedJob& job : kTunedJobs) {
      const TuningSubject wanted = subject_of(job, {}, 0, 0);
      if (entry.subject.kernel != wanted.kernel || entry.subject.text != wanted.text) continue;
      if (key.size() != wanted.key.size()) refuse(origin, entry, "its key has the wrong count of numbers.");
      winners.push_back({job.job, key[0], job.by_length ? key[1] : 0, entry.subject.device, tiling_of(entry, origin)});
    }
  }
}

std::vector<Winner> read_winners() {
  std::vector<Winner> winners;
  if (const char* const named = std::getenv("TEGULA_LIBRARY_TUNING"); named != nullptr && *named != '\0') {
    const std::string file = named;
    if (std::error_code ignored; !std::filesystem::exists(file, ignored)) {
      throw Error(ErrorKind::File, "TEGULA_LIBRARY_TUNING names " + file +
                                       ", which does not exist. Make it with `tegula tune-library`, or unset it.");
    }
    append(read_tuning_file(file), file, winners);
  }
  const std::string origin = "the library's tuning table";
  append(parse_tuning_table(kOwnWinners, origin), origin, winners);
  return winners;
}

}  // namespace

// Any valid tiling is right for its function, so an entry outlives changes to the kernel's text.
TuningSubject subject_of(const TunedJob& job, const std::string& device, int element_bytes, std::int64_t length) {
  TuningSubject subject{"tegula::" + std::string(job.function), "tiling", device, {element_bytes}};
  if (job.by_length) subject.key.push_back(bucket_of(length));
  return subject;
}

std::string label_of(const Tiling& tiling) {
  Tiling fields = tiling;
  std::string label;
  for_each_field(fields, [&](const std::string& name, auto value, auto usual) {
    if (value != usual) label += (label.empty() ? "" : " ") + name + "=" + std::to_string(value);
  });
  return label;
}

std::optional<Tiling> winner_for(Job job, const std::string& device, int element_bytes, std::int64_t length) {
  static const auto& winners = *new std::vector<Winner>(read_winners());  // Static destructors may call the library.
  const std::int64_t bucket = bucket_of(length);
  const auto found = std::ranges::find_if(winners, [&](const Winner& each) {
    return each.job == job && each.element_bytes == element_bytes && (each.bucket == 0 || each.bucket == bucket) &&
           each.device == device;
  });
  return found != winners.end() ? std::optional(found->tiling) : std::nullopt;
}

}  // namespace tegula::detail::untyped
