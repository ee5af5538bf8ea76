#include "bench/child_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <utility>

#include "output/console.hpp"

namespace tegula::bench {
namespace {

constexpr char kFieldEnd = '\x1f';
constexpr char kLineEnd = '\x1e';

[[noreturn]] void fail(const char* what) { throw std::system_error(errno, std::generic_category(), what); }

}  // namespace

ChildProcess::ChildProcess(const std::function<void()>& body) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail("cannot make a pipe");
  std::fflush(nullptr);
  id_ = fork();
  if (id_ < 0) fail("cannot start a process");
  if (id_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(ends[1], STDOUT_FILENO);
    try {
      body();
    } catch (const std::exception& failure) {
      tools::tell(failure.what());
      _exit(1);
    }
    _exit(0);
  }
  close(ends[1]);
  pipe_ = ends[0];
}

ChildProcess::~ChildProcess() {
  close(pipe_);
  if (id_ < 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void ChildProcess::send(const std::vector<std::string>& fields) {
  std::string line;
  for (std::string field : fields) {
    std::erase_if(field, [](char c) { return c == kFieldEnd || c == kLineEnd; });
    line += field + kFieldEnd;
  }
  tools::OutputFile("-").write(line + kLineEnd);
}

std::vector<std::string> ChildProcess::receive(double seconds) {
  while (received_.find(kLineEnd) == std::string::npos) {
    pollfd readable{pipe_, POLLIN, 0};
    if (poll(&readable, 1, static_cast<int>(seconds * 1e3)) == 0) {
      throw std::runtime_error(fmt::format("stopped at the limit of {} s", seconds));
    }
    char piece[4096];
    const ssize_t count = read(pipe_, piece, sizeof piece);
    if (count == 0) throw std::runtime_error(how_it_ended());
    if (count < 0 && errno != EINTR) fail("cannot read from a child process");
    received_.append(piece, std::max<ssize_t>(count, 0));
  }
  std::vector<std::string> fields;
  std::size_t at = 0;
  for (; received_[at] != kLineEnd; at += fields.back().size() + 1) {
    fields.push_back(received_.substr(at, received_.find(kFieldEnd, at) - at));
  }
  received_.erase(0, at + 1);
  return fields;
}

std::string ChildProcess::how_it_ended() {
  int status = 0;
  waitpid(std::exchange(id_, -1), &status, 0);
  if (WIFSIGNALED(status)) return fmt::format("its process died: {}", strsignal(WTERMSIG(status)));
  return fmt::format("its process ended with status {}", WEXITSTATUS(status));
}

EmptyCache::EmptyCache() {
  std::string name = std::filesystem::temp_directory_path() / "tegula-bench-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail("cannot make a temporary folder");
  folder_ = name;
}

EmptyCache::~EmptyCache() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void EmptyCache::use() const {
  setenv("TEGULA_CACHE", (folder_ / "tegula").c_str(), 1);
  setenv("CUDA_CACHE_PATH", (folder_ / "driver").c_str(), 1);
}

}  // namespace tegula::bench
