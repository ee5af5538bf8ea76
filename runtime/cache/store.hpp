// Where a variant's code comes from: memory, else disk, else a compiler.
#pragma once
#include <memory>
#include <string>
#include <tegula/code.hpp>

#include "compile/instance.hpp"

namespace tegula::detail {

/// The same for two variants only if one compiler would make the same code for them.
std::string variant_key(const Instance& instance, Target target, Facts facts);

/// Threads that ask for one variant at once share one compile.
std::shared_ptr<const Code> obtain_code(const Instance& instance, Target target, Facts facts);

/// A line on standard error, if TEGULA_LOG is set.
void log_variant(std::string_view origin, const std::string& description);

/// Such as "add<float, BLOCK=128> for sm_90 (x, out aligned)".
std::string describe_variant(const Instance& instance, Target target, Facts facts);

}  // namespace tegula::detail
