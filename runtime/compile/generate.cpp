#include "compile/generate.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "compile/fit.hpp"
#include "text/includes.hpp"
#include "text/language.hpp"

namespace tegula {
namespace detail {
namespace {

constexpr std::string_view kEntryFile = "tegula/entry";

std::string settings(const Build& build) {
  const Options& options = build.instance.options;
  std::string text;
  const auto define = [&](std::string_view name, int value) { text += text_of("#define TG_{} {}\n", name, value); };
  define("JIT", 1);
  if (build.target.kind == TargetKind::Simulator) define("SIMULATOR", 1);
  if (build.target.kind != TargetKind::Cpu) define("ARCH", build.target.architecture);
  define("THREADS", build.threads());
  define("VECTOR", build.plan.vector);
  define("FAST_MATH", static_cast<int>(options.fast_math));
  define("TF32", static_cast<int>(options.tf32));
  define("PORTABLE", static_cast<int>(options.portable));
  define("CHECK", static_cast<int>(build.instance.is_checked()));
  if (options.check_bounds) define("CHECK_BOUNDS", 1);
  define("ANY_GRID", static_cast<int>(build.facts.any_grid));
  if (build.cluster() > 1) define("CLUSTER", build.cluster());
  define("FAMILIES_NAMED", 1);
  const Plan& plan = build.plan;
  const std::pair<const char*, bool> choices[] = {{"TRACE", build.stage == Stage::kTrace},
                                                  {"GUESSED", plan.origin == Plan::Origin::Guess},
                                                  {"LAZY_INDICES", plan.lazy_indices},
                                                  {"PRODUCTS", plan.products},
                                                  {"CHAINED", plan.chains_products},
                                                  {"BULK_LOADS", plan.bulk_loads},
                                                  {"BULK_STORES", plan.bulk_stores},
                                                  {"WHOLE_ROUNDS", plan.whole_rounds},
                                                  {"TRIMMED", plan.trims_padding},
                                                  {"CONSUMER", plan.role == Plan::Role::Consumer},
                                                  {"PRODUCER", plan.role == Plan::Role::Producer},
                                                  {"PRODUCER_MOVES", plan.producer_moves_lanes}};
  for (const auto& [name, is_chosen] : choices) {
    if (is_chosen) define(name, 1);
  }
  if (plan.role == Plan::Role::Producer && build.target.kind == TargetKind::Simulator) {
    text += "#define TG_RING_SIZES";
    for (const RingPlan& ring : plan.rings)
      text += text_of(" {}, {}, {},", ring.bytes, slots_of(ring, plan.stages), ring.frees(1));
    text += "\n";
  }
  return text;
}

std::string shape_type(const std::vector<int>& shape) {
  std::vector<std::string> extents;
  for (const int extent : shape) extents.push_back(text_of("{}", extent));
  return text_of("Shape<{}>", joined(extents));
}

// A wgmma names each of its sums, so the headers would take long to parse if they had one for every width.
std::string instruction_of_width(int columns) {
  std::vector<std::string> sums;
  std::vector<std::string> names;
  std::vector<std::string> later;
  for (int at = 0; at < columns / 4; at += 2) sums.push_back(text_of("TG_SUMS_8(reg, {})", at));
  for (int number = 0; number < columns / 2; ++number) names.push_back(text_of("%{}", number));
  for (int number = columns / 2; later.size() < 8; ++number) later.push_back(text_of("{}", number));
  return text_of(
      "template <> struct WidthOf<{0}> : WholeWidth {{}};\n#if TG_GPU && TG_HOPPER\n#define TG_SUMS_{0}(reg, at) {1}\n"
      "TG_GROUP_MULTIPLY({0}, \"{2}\", {3})\n#endif\n",
      columns, joined(sums), joined(names, ","), joined(later));
}

// The specialisations that dsl/plan.hpp describes.
std::string site_plans(const Plan& plan) {
  std::string text;
  for (const LayoutPlan& tile : plan.layouts) {
    const std::string name = tile.site == 0 ? text_of("Home<{}>", shape_type(tile.shape))
                                            : text_of("FreshAt<{}, {}>", tile.site, shape_type(tile.shape));
    text += text_of("template <> struct {} : LaidOut<{:#x}> {{}};\n", name, tile.layout);
  }
  for (const AccessPlan& access : plan.accesses) {
    text +=
        text_of("template <> struct AccessAt<{}, {}, {}> : Access<{:#x}, {}, {}, {}> {{}};\n", access.site,
                shape_type(access.shape), access.element_bytes, access.layout, access.axis, access.width, access.tests);
    if (access.ring < 0) continue;
    const RingPlan& ring = plan.rings[access.ring];
    text += text_of("template <> struct AheadAt<{}, {}, {}> : InRing<{}, {}, {}, {}, {}, {}> {{}};\n", access.site,
                    shape_type(access.shape), access.element_bytes, access.ring, ring.lag, ring.fences_reads,
                    ring.used_once, ring.freed_by_all, ring.sharers > 1);
  }
  for (const int site : plan.fresh_operands)
    text += text_of("template <> struct LeftOperandAt<{}> : Freshness<true> {{}};\n", site);
  for (const int site : plan.exceptional_loads)
    text += text_of("template <> struct LoadAt<{}> : Making<TG_PRODUCER> {{}};\n", site);
  for (const BufferPlan& buffer : plan.buffers) {
    for (const int site : buffer.sites)
      text += text_of("template <> struct PipelineAt<{}> : InGroup<{}, {}> {{}};\n", site, buffer.sites[0],
                      buffer.kibibytes);
  }
  for (const int site : plan.fused_products)
    text += text_of("template <> struct ProductAt<{}> : FusedProduct {{}};\n", site);
  for (const auto& [site, count] : plan.followers)
    text += text_of("template <> struct FollowersAt<{}> : Followers<{}> {{}};\n", site, count);
  for (const int columns : plan.product_widths) text += instruction_of_width(columns);
  return text.empty() ? text : text_of("namespace tegula::detail {{\n{}}}\n", text);
}

// Parsing is a large part of a small kernel's compile, so a family of operations is included only if it is named.
std::string language_includes(const Instance& instance) {
  const std::vector<Token> call = tokenize(instance.call, false);
  const auto is_named = [&](std::string_view word) {
    return instance.text->words.contains(word) || std::ranges::count(call, word, &Token::text) != 0;
  };
  constexpr std::string_view kNames = "// names:";
  std::string includes = "#include <tegula/dsl.hpp>\n";
  for (const Header& header : language_headers()) {
    if (!std::string_view(header.name).starts_with("tegula/dsl/families/")) continue;
    const std::string_view whole = header.text;
    bool named = false;
    for (const std::string_view line : split_text(whole.substr(0, whole.find("\n#")), '\n')) {
      if (!line.starts_with(kNames)) continue;
      for (const auto word : split_text(line.substr(kNames.size()), ' ')) named = named || is_named(word);
    }
    if (named) includes += text_of("#include <{}>\n", header.name);
  }
  return includes + "#include <tegula/dsl/entry.hpp>\n";
}

std::string entry_argument(std::size_t index, Fact fact) {
  const char* name = fact == Fact::Aligned ? "kIsAligned" : fact == Fact::One ? "kIsOne" : "kIsUnknown";
  return text_of("TegulaP{0}::with<TegulaP{0}::{1}>(tg_p{0})", index, name);
}

// A checked entry has one more parameter, which `launch` reads.
std::string kernel_call(const Build& build, const std::vector<std::string>& arguments, std::string_view launch) {
  const Instance& instance = build.instance;
  const std::string call = text_of("{}({});", instance.call, joined(arguments, ",\n    "));
  if (instance.is_checked()) return text_of("tegula::detail::run_checked({}, [&] {{ {} }});", launch, call);
  // The cluster's other programs may still be freeing this one's slots.
  return build.plan.role == Plan::Role::Consumer && build.plan.multicasts()
             ? call + "\n  tegula::detail::cluster_barrier();"
             : call;
}

// A kernel that waits by itself may return first, and the next launch waits for this one alone.
std::string after_earlier_work(const Build& build, const std::string& call) {
  constexpr std::string_view kWait = "tegula::detail::await_launch();";
  if (!build.instance.options.early_start) return call;
  if (!build.awaits_by_itself) return text_of("{}\n  {}", kWait, call);
  return text_of("TG_MARK(\"starts_early\");\n  {}\n  {}", call, kWait);
}

std::string gpu_entry(const Build& build, const std::string& reports) {
  const Instance& instance = build.instance;
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (std::size_t i = 0; i < instance.categories.size(); ++i) {
    // Only a tensor: on a pointer, the attribute hides its alignment from the optimiser.
    parameters.push_back(
        text_of("{1}TegulaP{0}::Type tg_p{0}", i, build.categories[i] == 't' ? "const __grid_constant__ " : ""));
    arguments.push_back(entry_argument(i, build.facts.of(i)));
  }
  if (instance.is_checked()) parameters.emplace_back("tegula::detail::CheckedLaunch* tg_checks");
  const int programs = build.plan.role == Plan::Role::Whole ? instance.options.programs_per_multiprocessor : 1;
  return text_of("extern \"C\" __global__ void __launch_bounds__(TG_THREADS{}){}\n{}({}) {{\n{}  {}\n}}\n",
                 programs != 0 ? text_of(", {}", programs) : "",
                 build.cluster() > 1 ? " __cluster_dims__(TG_CLUSTER, 1, 1)" : "", entry_name(instance),
                 joined(parameters, ",\n    "), reports,
                 after_earlier_work(build, kernel_call(build, arguments, "tg_checks")));
}

std::string host_entry(const Build& build, const std::string& reports) {
  const Instance& instance = build.instance;
  std::string copies;
  std::vector<std::string> arguments;
  for (std::size_t i = 0; i < instance.categories.size(); ++i) {
    copies += text_of("  auto tg_p{0} = tegula::detail::argument_at<TegulaP{0}::Type>(tg_arguments[{0}]);\n", i);
    arguments.push_back(entry_argument(i, Fact::Unknown));
  }
  const std::string call = kernel_call(
      build, arguments, text_of("*static_cast<tegula::detail::CheckedLaunch**>(tg_arguments[{}])", arguments.size()));
  const auto heading = [&](std::string_view suffix) {
    return text_of(
        "extern \"C\" __attribute__((visibility(\"default\"), used))\n"
        "void {}{}(void* const* tg_arguments, const unsigned* tg_grid, unsigned tg_first, unsigned tg_end)",
        entry_name(instance), suffix);
  };
  if (build.plan.role != Plan::Role::Producer) {
    return text_of("{} {{\n{}{}  tegula::detail::run_programs(tg_grid, tg_first, tg_end, [&] {{ {} }});\n}}\n",
                   heading(build.plan.role == Plan::Role::Consumer ? "_consumer" : ""), reports, copies, call);
  }
  // The simulator is told of the producer, and runs it with the next consumer.
  return text_of(
      "{};\n{} {{\n{}  const auto tg_body = [&] {{ {} }};\n  for (; tg_first < tg_end; ++tg_first) {{\n"
      "    tegula::detail::run_programs(tg_grid, tg_first, tg_first + 1, tg_body);\n"
      "    {}_consumer(tg_arguments, tg_grid, tg_first, tg_first + 1);\n  }}\n}}\n",
      heading("_consumer"), heading(""), copies, call, entry_name(instance));
}

// In the kernel's own namespace, where the defaults of its template parameters were written.
std::string entry_point(const Build& build) {
  const Instance& instance = build.instance;
  const std::string& name = instance.declaration.name;
  const auto last = name.rfind("::");
  std::string text = line_directive(1, kEntryFile);
  text += text_of("namespace {}tegula_entry {{\n", last == std::string::npos ? "" : name.substr(0, last + 2));
  // Wrong template arguments are reported at the user's declaration.
  if (const Declaration* found = instance.text->find(name)) {
    const Declarations& all = instance.text->declarations;
    const FileLine& place = all.places[static_cast<std::size_t>(found - all.functions.data())];
    text += line_directive(place.line, place.file);
  }
  text += text_of("using TegulaKernel = decltype({});\n{}", instance.call, line_directive(3, kEntryFile));
  std::string types;
  std::string members;
  for (std::size_t i = 0; i < instance.categories.size(); ++i) {
    types += text_of("class TegulaT{}, ", i);
    members += text_of("  using Tegula{0} = tegula::detail::EntryType<TegulaT{0}>;\n", i);
  }
  text += text_of("template <{}class...>\nstruct TegulaNames {{\n{}}};\n", types, members);
  text += "using TegulaParameters = tegula::detail::EntryParameters<TegulaNames, TegulaKernel>;\n";
  std::string reports;
  for (std::size_t i = 0; i < instance.categories.size(); ++i) {
    text += text_of("using TegulaP{0} = TegulaParameters::Tegula{0};  // {1}\n", i,
                    instance.declaration.parameter_names[i]);
    reports += text_of("  TG_REPORT_PARAMETER({0}, TegulaP{0});\n", i);
  }
  // A bundle needs the values of constants that were given as enumerators or expressions.
  for (std::size_t i = 0; i < instance.arguments.size(); ++i) {
    const bool is_constant = !instance.declaration.template_parameters[i].type.empty();
    if (is_constant && instance.arguments[i].value.find_first_not_of("-0123456789") != std::string::npos) {
      reports += text_of("  TG_REPORT_CONSTANT({}, {});\n", i, instance.spellings[i]);
    }
  }
  return text + (build.target.kind == TargetKind::Gpu ? gpu_entry(build, reports) : host_entry(build, reports)) + "}\n";
}

// NOLINTNEXTLINE(misc-no-recursion): a header is not entered again while it is open
void append_with_headers(std::string_view text, std::set<std::string_view>& open, std::set<std::string_view>& done,
                         int conditions, std::string& result) {
  for (const std::string_view line : split_text(text, '\n')) {
    conditions += static_cast<int>(line.starts_with("#if")) - static_cast<int>(line.starts_with("#endif"));
    const auto headers = language_headers();
    const auto header = !line.starts_with("#include") ? headers.end() : std::ranges::find_if(headers, [&](auto& each) {
      return line.find(text_of("<{}>", each.name)) != std::string_view::npos;
    });
    if (header == headers.end()) {
      if (line != "#pragma once") result.append(line).append("\n");
    } else if (!done.contains(header->name) && open.insert(header->name).second) {
      if (conditions == 0) done.insert(header->name);
      result +=
          text_of("#ifndef TG_HEADER_{0}  // {1}\n#define TG_HEADER_{0}\n", header - headers.begin(), header->name);
      append_with_headers(header->text, open, done, conditions, result);
      result += "#endif\n";
      open.erase(header->name);
    }
  }
}

}  // namespace

std::string entry_name(const Instance& instance) {
  const std::string& name = instance.declaration.name;
  return "tg_" + name.substr(name.rfind(':') + 1);
}

std::string generate_source(const Build& build) {
  const Instance& instance = build.instance;
  return text_of("// {} for {}, generated by Tegula\n{}{}{}{}\n{}\n{}", instance.name, build.target.name(),
                 settings(build), language_includes(instance),
                 build.target.kind == TargetKind::Gpu ? kEndOfHeaders : "", site_plans(build.plan),
                 build.sites != nullptr ? build.sites->text : instance.text->text, entry_point(build));
}

}  // namespace detail

std::string with_headers(std::string_view generated_source) {
  std::set<std::string_view> open;
  std::set<std::string_view> done;
  std::string result;
  detail::append_with_headers(generated_source, open, done, 0, result);
  return result;
}

}  // namespace tegula
