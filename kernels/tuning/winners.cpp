#include "tuning/winners.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <sstream>
#include <tegula/error.hpp>
#include <vector>

namespace tegula::detail::untyped {
namespace {

struct Winner {
  Job job;
  std::vector<std::int64_t> key;
  std::string device;
  TileChoice choice;
};

[[noreturn]] void refuse(const std::string& origin, const TuningEntry& entry, const std::string& problem) {
  throw Error(ErrorKind::File, origin + ": an entry for " + entry.subject.kernel + " cannot be used: " + problem +
                                   "\nRemove it, or run `tegula tune-library` again.");
}

TileChoice choice_of(const TunedJob& job, const TuningEntry& entry, const std::string& origin) {
  TileChoice choice;
  std::istringstream words(entry.winner);
  for (std::string word; words >> word;) {
    if (!set_field(choice, word))
      refuse(origin, entry, "`" + word.substr(0, 100) + "` does not set a field of a tile.");
  }
  const std::string problem = job.has_matrix_tile ? problem_with_matrix_tile(choice) : problem_with(choice);
  if (!problem.empty()) refuse(origin, entry, problem);
  return choice;
}

// Entries for other kernels are left alone, so one file can serve a program's own tuners too.
void append(const std::vector<TuningEntry>& entries, const std::string& origin, std::vector<Winner>& winners) {
  for (const TuningEntry& entry : entries) {
    const std::vector<std::int64_t>& key = entry.subject.key;
    for (const TunedJob& job : kTunedJobs) {
      const TuningSubject wanted = subject_of(job, {}, {});
      if (entry.subject.kernel != wanted.kernel || entry.subject.text != wanted.text) continue;
      if (key.size() != job.key_size) refuse(origin, entry, "its key has the wrong count of numbers.");
      winners.push_back({job.job, key, entry.subject.device, choice_of(job, entry, origin)});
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
  std::vector<TuningEntry> own = parse_tuning_table(kOwnWinners, origin);
  append(own, origin, winners);
  // They are an H100's, and the H200 is the same chip with other memory.
  for (TuningEntry& entry : own) entry.subject.device = "NVIDIA H200";
  append(own, origin, winners);
  return winners;
}

}  // namespace

std::int64_t size_class(std::int64_t size) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(size)));
}

// Any valid choice is right for its function, so an entry outlives changes to the kernel's text.
TuningSubject subject_of(const TunedJob& job, const std::string& device, std::vector<std::int64_t> key) {
  return {"tegula::" + std::string(job.function), "tiling", device, std::move(key)};
}

const TileChoice* winner_for(Job job, const std::string& device, std::initializer_list<std::int64_t> key) {
  static const auto& winners = *new std::vector<Winner>(read_winners());  // Static destructors may call the library.
  const auto found = std::ranges::find_if(winners, [&](const Winner& each) {
    return each.job == job && std::ranges::mismatch(each.key, key).in1 == each.key.end() && each.device == device;
  });
  return found != winners.end() ? &found->choice : nullptr;
}

}  // namespace tegula::detail::untyped
