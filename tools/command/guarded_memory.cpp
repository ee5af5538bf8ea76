#include "command/guarded_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <string_view>
#include <vector>

#include "input/input_error.hpp"

namespace tegula::tools {
namespace {

constexpr std::size_t kGuardBytes = std::size_t{1} << 20;

// Changed only while no kernel runs.
std::vector<const GuardedMemory*> guarded;
std::string blamed;

void say(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

}  // namespace

struct CrashReport {
  static void handle(int signal, siginfo_t* info, void* /*context*/) {
    static std::atomic_flag reporting;
    while (reporting.test_and_set()) pause();  // Programs on several threads may crash at once.
    std::string_view what = signal == SIGSEGV || signal == SIGBUS ? "it made a wild access" : "it crashed";
    for (const GuardedMemory* memory : guarded) {
      const auto offset =
          reinterpret_cast<std::uintptr_t>(info->si_addr) - reinterpret_cast<std::uintptr_t>(memory->mapping_.data());
      if (offset < memory->mapping_.size()) what = memory->message_;
    }
    for (const std::string_view part : {std::string_view(blamed), what}) say(part);
    say(".\nRun it with --check to find the line.\n");
    _exit(1);
  }
};

void blame_crashes_on(const std::string& kernel) {
  blamed = "tegula: " + kernel + " failed: ";
  static char spare_stack[1 << 16];
  const stack_t stack{.ss_sp = spare_stack, .ss_flags = 0, .ss_size = sizeof spare_stack};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_sigaction = CrashReport::handle;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) sigaction(signal, &action, nullptr);
}

GuardedMemory::GuardedMemory(const std::string& name, std::size_t size)
    : message_("it reached outside `" + name + "`") {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t usable = (size + page - 1) / page * page;
  const std::size_t total = usable + 2 * kGuardBytes;
  void* base = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base != MAP_FAILED) mapping_ = {static_cast<std::byte*>(base), total};
  if (base == MAP_FAILED || mprotect(&mapping_[kGuardBytes], usable, PROT_READ | PROT_WRITE) != 0) {
    if (base != MAP_FAILED) munmap(base, total);
    throw InputError("`{}` needs {} MiB, which is more memory than this process can have.", name, size >> 20);
  }
  bytes_ = mapping_.subspan(kGuardBytes + usable - size, size);
  guarded.push_back(this);
}

GuardedMemory::~GuardedMemory() {
  std::erase(guarded, this);
  munmap(mapping_.data(), mapping_.size());
}

}  // namespace tegula::tools
