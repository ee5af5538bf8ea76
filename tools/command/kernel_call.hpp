#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tegula/dynamic_kernel.hpp>
#include <utility>
#include <vector>

#include "command/commands.hpp"

namespace tegula::tools {

/// The items between commas that lie in no brackets or quotes.
Words split_list(std::string_view list);

/// NAME and VALUE of `NAME=VALUE`, given as `form`.
std::pair<std::string, std::string> split_assignment(std::string_view word, std::string_view form);

/// What FILE, KERNEL, the definitions and PARAM=VALUE say, checked against the declaration. Nothing is compiled yet.
class KernelCall {
 public:
  explicit KernelCall(const Request& request);

  /// Every combination of the lists of values, with the last list varying fastest.
  const std::vector<DynamicKernel>& candidates() const { return candidates_; }
  /// For a command that takes no lists.
  const DynamicKernel& single() const;

  const Declaration& declaration() const { return candidates_.front().declaration(); }
  /// The parameter's position; an `InputError` that lists the parameters if there is no such one.
  std::size_t index_of(const std::string& parameter) const;
  /// Refuses a call that lacks a value or the grid.
  void require_complete() const;
  bool has_value(const std::string& parameter) const { return values_.contains(parameter); }
  const std::string& value_of(const std::string& parameter) const { return values_.at(parameter); }
  const std::string& grid() const { return *grid_; }

  /// Arguments that choose the same variant as the real ones will, for use before the parameters' types are known.
  std::vector<Argument> stand_ins() const;

 private:
  std::vector<DynamicKernel> candidates_;
  std::map<std::string, std::string> values_;
  Word grid_;
};

}  // namespace tegula::tools
