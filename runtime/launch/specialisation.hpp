// An instance of a kernel, and the table from a launch's facts to a loaded variant.
#pragma once
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "compile/instance.hpp"
#include "device/backend.hpp"

namespace tegula::detail {

class Specialisation {
 public:
  explicit Specialisation(Instance described);

  /// The variant for a launch. Takes no lock and does not allocate if such a launch has been made before.
  const Function& select(Backend& backend, const Facts& facts) {
    for (const Choice* choice = choices_.load(std::memory_order_acquire); choice != nullptr; choice = choice->next) {
      if (choice->facts == facts && choice->backend == &backend) return *choice->function;
    }
    return choose(backend, facts);
  }

  /// The variant made for exactly these facts, even after `warm`.
  const Function& prepare(Backend& backend, Facts facts);
  void warm(Backend& backend);

  /// What the target's variants may assume about these arguments; with none, that all are aligned.
  [[nodiscard]] Facts facts_for(Target target, Arguments like) const;

  const Instance instance;
  /// Whether other cards get another kernel in its place. Its uses are then recorded for one architecture only.
  std::atomic<bool> is_chosen_by_card = false;

 private:
  struct Choice {
    const Backend* backend;
    Facts facts;
    const Function* function;
    const Choice* next;
    Facts assumed;  // By the function, which may be less than `facts`.
  };

  const Function& choose(Backend& backend, Facts facts);
  const Choice* best_loaded(const Backend& backend, Facts facts) const;
  const Function& hold(const std::shared_ptr<const Function>& function);
  void remember(const Backend& backend, Facts facts, const Function& function, Facts assumed);

  const Facts relevant_;
  std::atomic<const Choice*> choices_ = nullptr;  // The newest first. It only grows.
  std::mutex mutex_;
  std::vector<std::unique_ptr<Choice>> owned_;
  std::vector<const Backend*> warmed_;
  std::vector<std::shared_ptr<const Function>> held_;  // So that they stay loaded.
};

/// The variants that `warm` loads, each from the parameters' categories. The last is right for every launch.
inline constexpr int kCoveringVariants = 3;
Facts covering_facts(int variant, std::string_view categories);

[[noreturn]] void fail_argument_count(const Instance& instance, std::size_t given);

}  // namespace tegula::detail
