// The command line's grammar and exit statuses.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <tegula/error.hpp>

#include "command/commands.hpp"
#include "input/input_error.hpp"
#include "output/console.hpp"

namespace tegula::tools {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongCall = 2;

constexpr const char* kAboutValues =
    "An array's VALUE is a .npy file, zeros:SHAPE, iota:SHAPE or random:SHAPE, such as zeros:4x64. A number's is a "
    "literal.\n"
    "EXPR is integers, names of constants and integer parameters, + - * /, brackets and cdiv(a,b).\n\n";

// One subcommand's words.
class Grammar {
 public:
  Grammar(CLI::App& command, Request& request) : command_(command), request_(request) {}

  void flag(const char* name, bool& to, const char* help) { command_.add_flag(name, to, help); }

  CLI::Option* option(const char* name, const char* value, Word& to, const char* help) {
    return command_
        .add_option_function<std::string>(
            name, [&to](const std::string& word) { to = word; }, help)
        ->type_name(value);
  }

  void repeated(const char* name, const char* value, Words& to, const char* help) {
    command_.add_option(name, to, help)->allow_extra_args(false)->option_text(std::string(value) + " ...");
  }

  CLI::Option* words(const char* name, const char* help) {
    return command_.add_option(name, request_.words, help)->type_name("");
  }
  void json() { option("--json", "FILE", request_.json, "Write the results as JSON; - is standard output"); }
  void device() {
    option("--device", "cpu|cuda[:N]", request_.device, "Default: TEGULA_DEVICE, else the first GPU, else the CPU");
  }
  void includes() { repeated("-I", "FOLDER", request_.include_folders, "Look for included kernel files here too"); }
  void example(const std::string& text) { command_.footer(text); }

  void kernel(bool lists) {
    words("WORDS", "FILE KERNEL PARAM=VALUE...: the kernel's file, its function's name, and its arguments");
    repeated("-D", lists ? "NAME=VALUE,..." : "NAME=VALUE", request_.definitions,
             "Set a template parameter to a literal, enumerator or type");
    includes();
    option("--grid", "EXPR[,EXPR[,EXPR]]", request_.grid, "The programs to run along each axis");
    option("--warps", lists ? "N,..." : "N", request_.warps, "Warps a program: 1, 2, 4, 8, 16 or 32");
    option("--vector", lists ? "N,..." : "N", request_.vector, "Adjacent elements a thread holds: 1, 2, 4, 8 or 16");
    option("--stages", lists ? "N,..." : "N", request_.stages, "Steps of a loop whose loads run ahead: 1 (none) to 16");
    option("--cluster", "N", request_.cluster, "Programs that share each place in the grid, on sm_90: 1, 2, 4 or 8");
    repeated("--save", "PARAM=FILE.npy", request_.saves, "Write an array as one launch leaves it");
    repeated("--print", "PARAM", request_.prints, "Print an array as one launch leaves it");
    flag("--fast-math", request_.options.fast_math, "Approximate functions and division");
    flag("--tf32", request_.options.tf32, "Let dot round float operands to TF32");
    flag("--portable", request_.options.portable, "Use no instruction that only one architecture has");
    flag("--early-start", request_.options.early_start, "Let a launch start while the one before it ends");
    flag("--check", request_.options.check, "Checked mode: report a bad access with its line");
    flag("--check-bounds", request_.options.check_bounds, "Only the quick checks: bounds, alignment and check()");
    flag("--line-info", request_.options.line_info, "Keep the kernel's lines, for profilers");
    flag("--debug", request_.options.debug, "Keep lines, and on the CPU do not optimise, for gdb");
    device();
    json();
  }

  void timing() {
    kernel(true);
    command_.add_option("--runs", request_.runs, "Timed runs; default 31")
        ->check(CLI::Range(1, 1000000))
        ->option_text("N");
    flag("--warm-l2", request_.warm_l2, "Do not flush the GPU's L2 before each run");
    option("--plot", "FILE.svg", request_.plot, "Draw the results");
  }

  CLI::App* operator->() { return &command_; }

 private:
  CLI::App& command_;
  Request& request_;
};

class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(30);
    app_.set_version_flag("--version", "tegula " TEGULA_VERSION);
    app_.footer(
        "Exit status: 0 done, 1 the kernel did not compile, failed or broke a check, 2 a wrong call or input file.");
    add_kernel_commands();
    add_other_commands();
    add_bundle_command();
  }

  int execute(Words words) {
    // Options may come before the command's name, which the parser wants first.
    const auto name =
        std::find_if(words.begin(), words.end(), [&](const std::string& word) { return actions_.contains(word); });
    if (!words.empty() && words[0] != "help" && !words[0].starts_with('-') && name != words.begin()) {
      throw InputError("there is no command `{}`; `tegula --help` lists them.", excerpt(words[0]));
    }
    if (!words.empty() && words[0] == "help") words[0] = "--help";
    if (name != words.end()) std::rotate(words.begin(), name, name + 1);
    const std::string help = name != words.end() ? "tegula " + words[0] + " --help" : "tegula --help";
    std::reverse(words.begin(), words.end());
    try {
      app_.parse(words);
    } catch (const CLI::Success& request_for_help) {
      return app_.exit(request_for_help);
    } catch (const CLI::ParseError& error) {
      throw InputError("{:.400}\nSee `{}`.", error.what(), help);
    }
    if (!app_.get_subcommands().empty()) return actions_.at(app_.get_subcommands()[0]->get_name())(request_);
    tell(app_.help());
    return kWrongCall;
  }

 private:
  Grammar add(const char* name, int (*action)(const Request&), const char* help) {
    actions_[name] = action;
    return {*app_.add_subcommand(name, help), request_};
  }

  void add_kernel_commands() {
    const std::string launch =
        "add.tg.hpp vector_add -D T=float --grid 'cdiv(n,BLOCK)' x=x.npy y=random:1000 out=zeros:1000 n=1000";
    Grammar run = add("run", run_command, "Run a kernel once");
    run.kernel(false);
    run.example(kAboutValues + ("Example: tegula run " + launch + " --save out=sums.npy"));

    Grammar inspect = add("inspect", inspect_command, "Show what a kernel becomes on a GPU; needs no GPU");
    inspect.kernel(false);
    // Taken and not used, so that a command of `run` can be inspected as it stands.
    for (const char* unused : {"--grid", "--save", "--print"}) inspect->get_option(unused)->group("");
    inspect.option("--arch", "sm_90", request_.architecture, "Default: the GPU's, else sm_90");
    inspect->add_option("--emit", request_.emit, "Default: report")
        ->check(CLI::IsMember({"report", "source", "ptx", "sass", "cubin"}))
        ->option_text("report|source|ptx|sass|cubin");
    inspect.flag("--standalone", request_.standalone, "With --emit source: include Tegula's headers, for nvcc");
    inspect.option("-o,--output", "FILE", request_.output, "Write here, not to standard output");
    inspect.example(
        "Integers and tensors given as PARAM=VALUE choose the variant that a launch with them would use.\n\n"
        "Example: tegula inspect add.tg.hpp vector_add -D T=float -D BLOCK=512 --arch sm_90");

    Grammar time = add("time", time_command, "Time a kernel against the device's ceilings; lists are swept");
    time.timing();
    time.option("--bytes", "EXPR", request_.bytes, "Bytes that a launch moves; default: each array once");
    time.option("--flops", "EXPR", request_.flops, "Floating-point operations that a launch does");
    time.example(kAboutValues + ("Example: tegula time " + launch + " -D BLOCK=128,1024 --flops n"));

    Grammar tune = add("tune", tune_command, "Check that constants and warps give one result, and find the fastest");
    tune.timing();
    tune.option("-o,--file", "FILE.json", request_.output, "Add the winner to this tuning file");
    tune.option("--key", "EXPR,...", request_.key,
                "What the winner holds for; default: the integer arguments, bucketed");
    tune.option("--reference", "NAME=VALUE,...", request_.reference,
                "The candidate that is right; without one, candidates that disagree are an error");
    tune->add_option_function<double>(
            "--tolerance", [this](double value) { request_.tolerance = value; },
            "Relative difference allowed between outputs; default: by type")
        ->check(CLI::NonNegativeNumber)
        ->option_text("X");
    tune.example(kAboutValues +
                 ("Example: tegula tune " + launch + " -D BLOCK=256,1024 --warps 4,8 --file tuning.json"));
  }

  void add_other_commands() {
    Grammar library = add("tune-library", tune_library_command, "Find the library's fastest tilings on this device");
    library.option("-o,--file", "FILE.json", request_.output, "Add the winners to this tuning file")->required();
    library.option("--only", "FUNCTION,...", request_.only, "Tune these functions alone");
    library.device();
    library.json();
    library.example("Example: tegula tune-library --only softmax,rms_norm --file library.json");

    Grammar bench = add("bench", bench_command, "Check and time the library's kernels on the peers' cases");
    bench.option("--only", "FAMILY,...", request_.only,
                 "Run these families alone; a longer start of a case's name works too");
    bench.flag("--list", request_.list, "Print the cases and stop");
    bench.flag("--small", request_.small, "Use small sizes, as the CPU does with no --peers");
    bench.flag("--sweep", request_.sweep, "Also time each case's other configurations, on standard error");
    bench.option("--peers", "FILE.json", request_.peers, "Give ratios to these results of peers.py");
    bench.option("--plot", "FILE.svg", request_.plot, "Draw the ratios; needs --peers");
    bench->add_option("--case-seconds", request_.case_seconds, "Stop a case after this long; default 120")
        ->check(CLI::Range(0.001, 1e6))
        ->option_text("N");
    bench->add_flag("--first-result", request_.first_result)->group("");  // The process that the start cases time.
    bench.device();
    bench.json();

    Grammar info = add("info", info_command, "Show the devices, compilers and cache that Tegula finds");
    info.device();
    info.json();

    Grammar cache = add("cache", cache_command, "Show or clear the disk cache of compiled kernels");
    cache.words("ACTION", "info (the default), path or clear");
    cache.json();

    Grammar embed = add("embed", embed_command, "Write kernel files' text as a C++ file to link into a program");
    embed.words("FILES", "The *.tg.hpp files; those that they include come too")->required();
    embed.includes();
    embed.option("-o,--output", "FILE.cpp", request_.output, "Default: standard output");
    embed.option("--depfile", "FILE.d", request_.depfile,
                 "What it was made from, for Make or Ninja; default: FILE.cpp.d");
  }

  void add_bundle_command() {
    Grammar bundle = add("bundle", bundle_command, "Compile kernels ahead of time, for a program with no compiler");
    bundle.kernel(true);
    bundle.repeated("--from", "FILE", request_.lists, "Add a list of kernels, or what TEGULA_RECORD=FILE recorded");
    bundle.option("--arch", "sm_90,compute_80,...", request_.architecture, "compute_NN is PTX; default: the device's");
    bundle.option("-o,--output", "FILE", request_.output, "The bundle; a name that ends in .cpp gives a file to link");
    bundle.option("--show", "FILE", request_.show, "Check a bundle and list its variants");
    bundle.example(
        "Example: tegula bundle add.tg.hpp vector_add -D T=float,bf16 --arch sm_80,sm_90,compute_80 -o add.tgb");
  }

  CLI::App app_{"Block-level GPU kernels in plain C++.", "tegula"};
  Request request_;
  std::map<std::string, int (*)(const Request&)> actions_;
};

int fail(std::string_view message, int status) {
  tell("tegula: " + std::string(message));
  return status;
}

}  // namespace
}  // namespace tegula::tools

int main(int argc, char** argv) {
  using namespace tegula;
  using namespace tegula::tools;
  try {
    return CommandLine().execute({argv + std::min(argc, 1), argv + argc});
  } catch (const InputError& error) {
    return fail(error.what(), kWrongCall);
  } catch (const Error& error) {
    // These start with the user's file and line, which editors look for at the start of a line.
    if (error.kind() == ErrorKind::Compile || error.kind() == ErrorKind::Check) {
      tell(error.what());
      return kFailed;
    }
    const bool wrong_call = error.kind() == ErrorKind::InvalidArgument || error.kind() == ErrorKind::File ||
                            error.kind() == ErrorKind::Unavailable;
    return fail(error.what(), wrong_call ? kWrongCall : kFailed);
  } catch (const std::bad_alloc&) {
    return fail("the host's memory ran out. Use smaller arrays.", kFailed);
  } catch (const std::exception& error) {
    return fail(error.what(), kFailed);
  }
}
