// The commands, and their words as the user typed them. Each returns the exit status or throws.
#pragma once

#include <optional>
#include <string>
#include <tegula/device.hpp>
#include <tegula/options.hpp>
#include <vector>

namespace tegula::tools {

using Words = std::vector<std::string>;
using Word = std::optional<std::string>;

struct Request {
  Words words;  ///< Those that are no options: FILE, KERNEL and PARAM=VALUE; or files; or the cache's action.
  Words definitions;
  Words include_folders;
  Options options;
  Word warps;
  Word vector;
  Word stages;
  Word cluster;
  Word grid;
  Word device;
  Word json;
  Word output;
  Word plot;
  Word depfile;

  Words saves;
  Words prints;

  Word architecture;
  std::string emit = "report";
  bool standalone = false;

  int runs = 31;
  bool warm_l2 = false;
  Word bytes;
  Word flops;

  Word key;
  std::optional<double> tolerance;
  Word reference;

  Words lists;
  Word show;

  Word only;
  Word peers;
  double case_seconds = 120;
  bool first_result = false;
  bool list = false;
  bool small = false;
  bool sweep = false;

  Device chosen_device() const { return device ? Device::parse(*device) : Device(); }
};

int run_command(const Request& request);
int inspect_command(const Request& request);
int time_command(const Request& request);
int tune_command(const Request& request);
int tune_library_command(const Request& request);
int bench_command(const Request& request);
int info_command(const Request& request);
int cache_command(const Request& request);
int embed_command(const Request& request);
int bundle_command(const Request& request);

}  // namespace tegula::tools
