// What a bundle holds, and how a specialisation is known in it.
#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <tegula/code.hpp>
#include <vector>

#include "compile/instance.hpp"

namespace tegula::detail {

inline constexpr std::size_t kBundleLimit = std::size_t{4} << 30;

struct BundleEntry {
  std::string name;
  std::string identity;          // With the template arguments as they were written,
  std::string numeric_identity;  // and with each constant as a number, as a TG_KERNEL class gives it.
  std::string text_digest;
  Target target;
  std::string processor;  // For the CPU, the features that the code may use.
  Facts facts;
  Code code;
};

struct BundleContents {
  std::string name;
  std::string language;  // The version of Tegula that compiled it.
  std::vector<BundleEntry> entries;
};

std::string language_version();

/// The function, its template arguments and its options, in one spelling whether the host's compiler or a person wrote
/// them. `compiled` is PTX or a shared object, which tells the values of constants that were given by name.
std::string bundle_identity(const Instance& instance, std::string_view compiled = {});

std::string encode_bundle(const BundleContents& contents);
/// Checks the format and the checksum. Any version of Tegula may have made it.
BundleContents decode_bundle(std::string_view bytes, const std::string& name);

inline std::shared_ptr<const BundleContents> read_bundle(std::string_view bytes, const std::string& name) {
  return std::make_shared<BundleContents>(decode_bundle(bytes, name));
}

}  // namespace tegula::detail
