#include "cpu/command.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/files.hpp"
#include "base/format.hpp"

namespace tegula::detail {
namespace {

constexpr std::size_t kOutputLimit = std::size_t{4} << 20;

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size());
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  return pointers;
}

// In a process group of its own, so that a timeout ends its children too, and with the default signal handling.
// A negative descriptor stands for /dev/null.
pid_t spawn(const std::vector<std::string>& words, const std::vector<std::string>& settings, int input, int output) {
  std::vector<char*> arguments = pointers_to(words);
  std::vector<char*> variables = pointers_to(settings);
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    const std::string_view name(*variable, std::strcspn(*variable, "=") + 1);
    if (std::ranges::none_of(settings, [&](auto& each) { return each.starts_with(name); }))
      variables.push_back(*variable);
  }
  arguments.push_back(nullptr);
  variables.push_back(nullptr);

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  if (input >= 0) ::posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  if (output >= 0) ::posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  if (input < 0) ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (output < 0) ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  pid_t child = 0;
  const int status = ::posix_spawn(&child, arguments[0], &files, &attributes, arguments.data(), variables.data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (status != 0) fail(ErrorKind::Unavailable, "cannot start {}: {}.", words[0], std::strerror(status));
  return child;
}

// False if the time ran out.
bool read_to_end(int input, std::chrono::seconds limit, std::string& output) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::array<char, 4096> block;
  while (std::chrono::steady_clock::now() < deadline) {
    pollfd waiting{input, POLLIN, 0};
    if (::poll(&waiting, 1, 250) <= 0) continue;
    const ssize_t count = ::read(input, block.data(), block.size());
    if (count == 0 || (count < 0 && errno != EINTR)) return true;
    if (count > 0 && output.size() < kOutputLimit) output.append(block.data(), static_cast<std::size_t>(count));
  }
  return false;
}

std::array<int, 2> new_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0)
    fail(ErrorKind::Unavailable, "cannot start a program: {}.", system_message());
  return ends;
}

int wait_for_child(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

// Its input ends when this process does. The second `rm` is for what a dying compiler wrote during the first.
constexpr const char* kJanitorScript = R"(
  group=0
  while read -r word && [ "$word" != end ]; do group=$word; done
  [ "$group" = 0 ] || kill -s KILL -- "-$group"
  command -p rm -rf -- "$1" || command -p rm -rf -- "$1")";

}  // namespace

Janitor::Janitor(const std::string& folder) : Janitor(folder, new_pipe()) {}

Janitor::Janitor(const std::string& folder, std::array<int, 2> pipe) : hears_(pipe[0]), told_(pipe[1]) {
  if (is_file("/bin/sh")) process_ = spawn({"/bin/sh", "-c", kJanitorScript, "tegula", folder}, {}, hears_.get(), -1);
}

// Closing the pipe would not do: a forked child may hold it too.
Janitor::~Janitor() {
  if (process_ != 0 && told_.write("end\n")) wait_for_child(process_);
}

void Janitor::watch(pid_t group) const { static_cast<void>(told_.write(text_of("{}\n", group))); }

Outcome run_command(const std::vector<std::string>& words, const std::vector<std::string>& settings,
                    std::chrono::seconds limit, const Janitor* janitor) {
  const std::array<int, 2> ends = new_pipe();
  const Descriptor input(ends[0]);
  Descriptor output(ends[1]);
  const pid_t child = spawn(words, settings, -1, output.get());
  if (janitor != nullptr) janitor->watch(child);
  output.close();

  Outcome outcome;
  outcome.timed_out = !read_to_end(input.get(), limit, outcome.output);
  if (outcome.timed_out) ::kill(-child, SIGKILL);
  if (janitor != nullptr) janitor->watch(0);  // After the wait, the number may be another's.
  outcome.failed = wait_for_child(child) != 0 || outcome.timed_out;
  return outcome;
}

std::string find_program(const std::string& name) {
  const auto runs = [](const std::string& path) { return is_file(path) && ::access(path.c_str(), X_OK) == 0; };
  if (name.find('/') != std::string::npos) return runs(name) ? name : "";
  const std::string path = std::getenv("PATH") != nullptr ? environment("PATH") : "/usr/local/bin:/usr/bin:/bin";
  for (const std::string_view folder : split_text(path, ':')) {
    std::string candidate = text_of("{}/{}", folder, name);
    if (!folder.empty() && runs(candidate)) return candidate;
  }
  return "";
}

}  // namespace tegula::detail
