// The low bits of the plain integers and pointers of a trace. The optimiser knows them too, but it looks only six steps
// back, and an offset made of three strides is deeper than that.
#pragma once
#include <optional>
#include <vector>

#include "plan/residue.hpp"
#include "ptx/ptx.hpp"

namespace tegula::detail {

class Numbers {
 public:
  /// `parameters` says, for each of the entry point's, why its low bits are not known.
  Numbers(const Ptx& ptx, std::vector<Cause> parameters);

  /// What holds for an operand whenever `user` runs.
  [[nodiscard]] Residue of(const Statement& user, std::string_view operand) const;

 private:
  [[nodiscard]] std::optional<Residue> so_far(const Statement& user, std::string_view operand) const;
  [[nodiscard]] std::optional<Residue> evaluate(const Statement& statement) const;
  [[nodiscard]] Residue parameter_in(const Statement& load) const;

  const Ptx& ptx_;
  std::vector<Cause> parameters_;
  std::vector<std::optional<Residue>> results_;  // Of each statement; nothing until its operands have values.
};

}  // namespace tegula::detail
