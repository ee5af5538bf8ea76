#include "transform/form.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace tegula::detail::untyped {
namespace {

using std::string;
using Role = Form::Role;
using Step = Form::Step;

template <class... Parts>
string cat(const Parts&... parts) {
  string text;
  const auto append = [&]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

void add_to(string& list, const char* separator, const string& item) { list += (list.empty() ? "" : separator) + item; }

struct FoldText {
  const char *result, *identity;
};
constexpr FoldText kFolds[] = {{"a + b", "0"},
                               {"a * b", "1"},
                               {"min(a, b)", "furthest(highest<Total>)"},
                               {"max(a, b)", "furthest(lowest<Total>)"},
                               {"a && b", "1"},
                               {"a || b", "0"}};

// Operand k is `x{k}`. Along axis a, the extent is `n{a}`, the lanes' coordinates are `i{a}`, and their mask `in{a}`.
class KernelWriter {
 public:
  explicit KernelWriter(const Form& form)
      : form_(form),
        rank_(static_cast<int>(form.axes.size())),
        count_(static_cast<int>(form.operands.size())),
        outputs_(static_cast<int>(std::ranges::count(form.operands, Role::Output, &Form::Operand::role))) {}

  string run() {
    text_ = "#include <tegula/dsl.hpp>\nnamespace tegula::one_liner {\n";
    define("Function", form_.function);
    if (form_.combining) define("Combining", *form_.combining);
    check_function();
    string tiles;
    for (int a = 0; a < rank_; ++a) add_to(tiles, ", ", cat("int TILE", a));
    write("template <", tiles, "> void transform(", parameters(), ") {");
    promise_multiples();
    write("const auto f = make_Function();");
    form_.fold ? write_reduction() : write_transform();
    write("}}");
    return text_;
  }

 private:
  // Every line counts as the user's, so that any error or fault is reported there.
  template <class... Parts>
  void write(const Parts&... parts) {
    text_ += cat(place_of(form_.function), parts..., "\n");
  }

  static string place_of(const Lambda& lambda) {
    string file = lambda.file;
    std::ranges::replace_if(
        file, [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; }, '_');
    return cat("#line ", std::max(1, lambda.line), " \"", file, "\"\n");
  }

  void define(const char* name, const Lambda& lambda) {
    const std::size_t start = std::min(lambda.text.find_first_not_of(" \t\r\n"), lambda.text.size());
    text_ += cat("inline auto make_", name, "() { return\n", place_of(lambda), lambda.text[start] == '[' ? "" : "[]",
                 lambda.text, "\n\n");
    text_ += cat(place_of(lambda), "; }\n");
  }

  [[nodiscard]] string type_of(int k) const { return string(name_of(form_.operands[k].element)); }
  // Narrow floats are for storage, and `x > 0 ? x : 0` of one would not compile.
  [[nodiscard]] string given_type(int k) const {
    const ElementType element = form_.operands[k].element;
    return element >= ElementType::F8E4M3 && element <= ElementType::BF16 ? "float" : type_of(k);
  }

  [[nodiscard]] string parameters() const {
    string list;
    for (int k = 0; k < count_; ++k) {
      const Role role = form_.operands[k].role;
      if (role != Role::Coordinate)
        add_to(list, ", ",
               cat(role == Role::Input ? "const " : "", type_of(k), role == Role::Number ? " x" : "* x", k));
      for (int a = 0; a < rank_; ++a) {
        if (form_.operands[k].steps[a] >= Step::Stride) add_to(list, ", ", cat("int64_t x", k, "_stride", a));
      }
    }
    for (int a = 0; a < rank_; ++a) list += cat(", int64_t n", a);
    if (form_.combining) list += cat(", ", name_of(form_.identity), " identity");
    return list + (form_.has_parts ? ", void* partials, unsigned* arrivals" : "");
  }

  void promise_multiples() {
    const auto promise = [&](const string& name) { write(name, " = multiple_of<", form_.unit, ">(", name, ");"); };
    for (int a = 0; a < rank_; ++a) {
      if (form_.axes[a].is_whole) promise(cat("n", a));
      for (int k = 0; k < count_; ++k) {
        if (form_.operands[k].steps[a] == Step::WholeStride) promise(cat("x", k, "_stride", a));
      }
    }
  }

  void check_function() {
    string values;
    for (int k = outputs_; k < count_; ++k) add_to(values, ", ", given_type(k) + "()");
    write("template <class F> concept Fits = requires(F f) { f(", values, "); };");
    write("static_assert(Fits<decltype(make_Function())>, \"the function must take one parameter for each input, and ",
          "there are ", count_ - outputs_, "\");");
    write("using Result = decltype(make_Function()(", values, "));");
  }

  // The lanes of a tile along an axis, counted from 0.
  [[nodiscard]] string lanes(int a) const {
    string text = cat("arange<0, TILE", a, ">()");
    for (int later = a + 1; later < rank_; ++later) text = cat("expand_dims<-1>(", text, ")");
    return text;
  }
  [[nodiscard]] string tiles_along(int a) const { return cat("cdiv(n", a, ", TILE", a, ")"); }

  // Places the tile whose number among those of these axes is `number`.
  void place_tile(const std::vector<int>& axes, string number) {
    for (auto a = axes.rbegin(); a != axes.rend(); ++a) {
      const string own = *a == axes.front() ? number : cat(number, " % ", tiles_along(*a));
      write("const auto i", *a, " = ", own, " * TILE", *a, " + ", lanes(*a), ";");
      write("const auto in", *a, " = i", *a, " < n", *a, ";");
      number += cat(" / ", tiles_along(*a));
    }
  }

  void place_run() {
    string count = "n0", rest = "cast<unsigned>(position)";
    for (int a = 1; a < rank_; ++a) count += cat(" * n", a);
    write("const auto position = program_id(0) * TILE0 + arange<0, TILE0>();");
    for (int a = rank_ - 1; a >= 0; rest += cat(" / unsigned(n", a--, ")")) {
      write("const auto i", a, " = ", rest, a == 0 ? "" : cat(" % unsigned(n", a, ")"), ";");
    }
    write("const auto in0 = position < ", count, ";");
  }

  [[nodiscard]] std::vector<int> axes_that_are(bool reduced) const {
    std::vector<int> axes;
    for (int a = 0; a < rank_; ++a) {
      if (form_.axes[a].is_reduced == reduced) axes.push_back(a);
    }
    return axes;
  }

  [[nodiscard]] string mask_of(const std::vector<int>& axes) const {
    if (form_.is_flat && !axes.empty()) return "in0";
    string mask;
    for (const int a : axes) add_to(mask, " && ", cat("in", a));
    return mask.empty() ? "true" : mask;
  }

  [[nodiscard]] std::vector<int> axes_of(int k) const {
    std::vector<int> axes;
    for (int a = 0; a < rank_; ++a) {
      if (form_.operands[k].steps[a] != Step::None || (k < outputs_ && !form_.axes[a].is_reduced)) axes.push_back(a);
    }
    return axes;
  }

  [[nodiscard]] string address_of(int k) const {
    if (form_.operands[k].is_flat) return cat("x", k, " + position");
    string sum = form_.operands[k].role == Role::Coordinate ? "int64_t(0)" : cat("x", k);
    for (const int a : axes_of(k))
      sum += cat(" + i", a, form_.operands[k].steps[a] >= Step::Stride ? cat(" * x", k, "_stride", a) : "");
    return sum;
  }

  [[nodiscard]] string live() const { return cat(mask_of(axes_that_are(false)), " && ", mask_of(axes_that_are(true))); }

  // Gives `result{k}` for each output.
  void compute() {
    string arguments, names;
    for (int k = outputs_; k < count_; ++k) {
      const Role role = form_.operands[k].role;
      const std::size_t axes = axes_of(k).size();
      const string loaded = cat("load<", std::cmp_equal(axes, rank_) ? form_.loads : 0, ">(", address_of(k), ", ",
                                mask_of(axes_of(k)), ")");
      const string value = role == Role::Number ? cat("x", k) : role == Role::Coordinate ? address_of(k) : loaded;
      const bool converts = given_type(k) != type_of(k) || axes == 0;
      write("const auto value", k, " = ", converts ? cat("cast<", given_type(k), ">(", value, ")") : value, ";");
      arguments += cat(", value", k);
    }
    for (int k = 0; k < outputs_; ++k) add_to(names, ", ", cat("result", k));
    const string function =
        form_.skips_masked ? "[f](bool on, auto... values) { return on ? f(values...) : Result(); }, " + live() : "f";
    write("const auto ", outputs_ == 1 ? names : cat("[", names, "]"), " = map(", function, arguments, ");");
  }

  // An input may be one output, and threads that hold copies of its lanes must have read it before that is written.
  void store_all(const char* name) {
    for (int k = 0; k < outputs_; ++k) {
      const bool waits = k == 0 && outputs_ > 1 && !form_.fold;
      write("store<", form_.stores, waits ? "" : " | unordered", ">(", address_of(k), ", ", name, k, ", ",
            mask_of(axes_of(k)), ");");
    }
  }

  void write_transform() {
    std::vector<int> axes = axes_that_are(false);
    if (form_.takes_turns) write("for (auto [i0, in0] : tiles<TILE0>(n0)) {");
    if (form_.is_flat) place_run();
    for (int along = 0; !axes.empty() && !form_.takes_turns && !form_.is_flat; ++along) {
      place_tile(along < 2 ? std::vector{axes.back()} : axes, cat("program_id(", along, ")"));
      axes.resize(along < 2 ? axes.size() - 1 : 0);
    }
    compute();
    store_all("result");
    if (form_.takes_turns) write("}");
  }

  template <class Line>
  void for_each_output(const Line& line) {
    for (int k = 0; k < outputs_; ++k) write(line(k));
  }

  // Totals are kept in a type that holds both the function's results and the output's elements.
  void declare_totals() {
    const FoldText& fold = kFolds[form_.fold.value_or(plus)];
    write("const auto combining = ",
          form_.combining ? "make_Combining()" : cat("[](auto a, auto b) { return ", fold.result, "; }"), ";");
    write("const auto combine = [combining]<class Total>(Total a, Total b) { return Total(combining(a, b)); };");
    write(
        "const auto furthest = [](auto limit) { if constexpr (requires { limit % 2; }) return limit; else return limit "
        "* infinity<float>; };");
    write("const auto neutral = [&]<class Total>(Total) { return Total(", form_.combining ? "identity" : fold.identity,
          "); };");
    constexpr const char* kMembers[] = {".first", ".second", ".third", ".fourth"};
    for_each_output([&](int k) {
      return cat("const auto start", k, " = neutral(+Result()", outputs_ > 1 ? kMembers[k] : "", " + ", given_type(k),
                 "());");
    });
  }

  // Writes a loop whose lanes each keep a total, and then folds those into `{name}{k}`.
  template <class Body>
  void accumulate(const char* name, const std::vector<int>& over, const string& loop, const Body& body) {
    string shape;
    for (int a = 0; a < rank_; ++a)
      shape += cat(", ", !form_.axes[a].is_reduced || std::ranges::count(over, a) != 0 ? form_.axes[a].tile : 1);
    for_each_output([&](int k) {
      return cat("auto ", name, "_lanes", k, " = full<decltype(+start", k, ")", shape, ">(start", k, ");");
    });
    write(loop, " {");
    const string mask = body();
    for_each_output([&](int k) {
      const string lanes = cat(name, "_lanes", k);
      return cat(lanes, " = map(combine, ", lanes, ", where(", mask, ", cast<decltype(+start", k, ")>(result", k,
                 "), start", k, "));");
    });
    write("}");
    for_each_output([&](int k) {
      string total = cat(name, "_lanes", k);
      const bool is_whole = axes_that_are(false).empty();
      for (const int a : is_whole ? std::vector<int>() : over)
        total = cat("reduce<", a, ", keep>(combine, ", total, ")");
      return cat("const auto ", name, k, " = ", is_whole ? cat("reduce(combine, ", total, ")") : total, ";");
    });
  }

  void write_reduction() {
    const std::vector<int> kept = axes_that_are(false), reduced = axes_that_are(true);
    declare_totals();
    place_tile(kept, "program_id(0)");
    string steps;
    for (const int a : reduced) add_to(steps, " * ", tiles_along(a));
    accumulate("total", reduced, cat("for (int64_t step = program_id(1); step < ", steps, "; step += num_programs(1))"),
               [&] {
                 place_tile(reduced, "step");
                 compute();
                 return mask_of(reduced);
               });
    if (form_.has_parts)
      combine_parts(kept, *std::ranges::max_element(reduced, {}, [&](int a) { return form_.axes[a].tile; }));
    for_each_output([&](int k) {
      const string zero = kept.empty() ? "" : cat(" + 0 * ", origin());
      return cat("store<unordered>(", address_of(k), zero, ", ", form_.has_parts ? "whole" : "total", k, ", ",
                 mask_of(kept), ");");
    });
  }

  // A tile of one lane, which gives addresses the rank of the totals.
  [[nodiscard]] string origin() const {
    string text = "arange<0, 1>()";
    for (int a = 1; a < rank_; ++a) text = cat("expand_dims<-1>(", text, ")");
    return text;
  }

  // The last of a tile's programs to finish combines all of their totals, in a fixed order.
  void combine_parts(const std::vector<int>& kept, int across) {
    int size = 1;
    string lane = kept.empty() ? "0" : origin();
    for (auto a = kept.rbegin(); a != kept.rend(); size *= form_.axes[*a++].tile)
      lane += cat(" + ", lanes(*a), size == 1 ? "" : cat(" * ", size));
    for_each_output([&](int k) {
      return cat("const auto parts", k, " = reinterpret_cast<decltype(+start", k,
                 ")*>(static_cast<char*>(partials) + (program_id(0) * ", outputs_, " + ", k, ") * num_programs(1) * ",
                 size * kPartialBytes, ") + ", lane, ";");
    });
    for_each_output(
        [&](int k) { return cat("store<unordered>(parts", k, " + program_id(1) * ", size, ", total", k, ");"); });
    write("if (atomic_add(arrivals + program_id(0), 1) != num_programs(1) - 1) return;");
    write("store<unordered>(arrivals + program_id(0), 0);");
    accumulate("whole", {across},
               cat("for (int64_t first = 0; first < num_programs(1); first += ", form_.axes[across].tile, ")"), [&] {
                 write("const auto part = first + ", lanes(across), ";");
                 for_each_output([&](int k) {
                   return cat("const auto result", k, " = load<unordered>(parts", k, " + part",
                              size == 1 ? "" : cat(" * ", size), ", part < num_programs(1));");
                 });
                 return "part < num_programs(1)";
               });
  }

  const Form& form_;
  int rank_, count_, outputs_;
  string text_;
};

}  // namespace

Source source_of(const Form& form) { return Source::string(KernelWriter(form).run(), "transform.tg.hpp"); }

}  // namespace tegula::detail::untyped
