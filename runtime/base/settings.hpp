// The one reader of the TEGULA_ variables. Each function throws if its variable holds what it does not understand.
#pragma once
#include <optional>
#include <string>

namespace tegula::detail {

/// Reads them all, and looks for misspelt names, so that a mistake shows before any work is done.
void check_settings();

/// On for 1, on, true and yes; off for 0, off, false and no, and if unset. Case does not matter.
bool flag_setting(const char* name);

/// A whole number from 1 up. Nothing if unset.
std::optional<long long> number_setting(const char* name);

/// Empty if unset or off.
std::string path_setting(const char* name);

enum class Checking { Off, Bounds, All };
Checking check_setting();

/// TEGULA_CACHE: a folder, empty if it is off, or nothing for the usual folder.
std::optional<std::string> cache_setting();

}  // namespace tegula::detail
