// The run-time half of TG_KERNEL: from a class's text, types and constants to a specialisation.
#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <tegula/kernel.hpp>

#include "base/digest.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "launch/specialisation.hpp"
#include "text/includes.hpp"

namespace tegula::detail {
namespace {

struct Made {
  std::vector<long long> constants;
  Options options;
  Specialisation specialisation;
  Made* next;
};

struct Texts {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const Text>> read;  // By digest: an address may be reused after a `dlclose`.
};

// Unnamed namespaces are left out: their members are found without them.
std::string without_unnamed(std::string_view name) {
  return replaced(replaced(std::string(name), "{anonymous}::", ""), "(anonymous namespace)::", "");
}

// From what `spelling<T>()` gave.
std::string type_name(std::string_view signature) {
  signature.remove_prefix(signature.find("T = ") + 4);
  return without_unnamed(signature.substr(0, signature.rfind(']')));
}

// "a::b::" of "a::b::name".
std::string scope_of(std::string_view name) { return std::string(name.substr(0, name.rfind(':') + 1)); }

std::string inline_text(const CapturedText& latest) {
  std::string text;
  for (const CapturedText* piece = &latest; piece != nullptr; piece = piece->previous) {
    const std::string signature = without_unnamed(piece->scope());
    const std::string scope = scope_of(trimmed(std::string_view(signature).substr(signature.find('*') + 1)));
    std::string block = text_of("{}{}{}\n", piece->using_tegula ? "using namespace tegula;\n" : "",
                                line_directive(piece->line, piece->file), piece->text);
    if (!scope.empty()) block = text_of("namespace {} {{\n{}}}\n", scope.substr(0, scope.size() - 2), block);
    text.insert(0, block);
  }
  return text;
}

// The host's types are the truth. The text adds names, unless a macro wrote the declaration.
Declaration declaration_of(const KernelClass& kernel, const Text& text, std::size_t type_count) {
  const std::string name = scope_of(type_name(kernel.spec)) + kernel.function;
  const Declaration* const found = text.find(name);
  Declaration function = found != nullptr ? *found : Declaration{name, {}, {}, {}};
  const std::size_t count = std::strlen(kernel.categories);
  if (function.parameter_names.size() != count) {
    function.parameter_names.clear();
    for (std::size_t i = 0; i < count; ++i) function.parameter_names.push_back(text_of("arg{}", i));
    function.parameter_types.assign(count, "auto");
  }
  auto& parameters = function.template_parameters;
  for (std::size_t i = 0; i < type_count + static_cast<std::size_t>(kernel.constant_count); ++i) {
    if (i == parameters.size()) parameters.push_back({"", "Constant", ""});
    if (i < type_count) parameters[i].type.clear();
    if (parameters[i].name.empty()) parameters[i].name = text_of("ARG{}", i);
  }
  return function;
}

std::vector<std::string_view> listed_names(const KernelClass& kernel) {
  const std::vector<Token> tokens = tokenize(kernel.constants, false);
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if ((i == 0 || tokens[i - 1] == ",") && tokens[i + 1] == "=") names.push_back(tokens[i].text);
  }
  return names;
}

// Constants bind by position, so one that is out of order would silently set another.
void check_order(const KernelClass& kernel, const Text& text, const Declaration& function, std::size_t type_count) {
  const std::vector<std::string_view> names = listed_names(kernel);
  const Declaration* const declared = text.find(function.name);
  if (declared == nullptr || std::ssize(names) != kernel.constant_count) return;  // A macro wrote some.
  const auto& parameters = function.template_parameters;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string& wanted = parameters[type_count + i].name;
    if (names[i] == wanted || std::ranges::count(parameters, names[i], &TemplateParameter::name) == 0) continue;
    const FileLine& place = text.declarations.places[declared - text.declarations.functions.data()];
    fail(
        ErrorKind::InvalidArgument,
        "{}:{}: {} has the constant `{}` where its TG_KERNEL has `{}`. List them in the template's order, with no gap.",
        place.file, place.line, function.name, wanted, names[i]);
  }
}

// As TG_KERNEL was given it, with its namespaces.
std::string class_name(const KernelClass& kernel) {
  const std::string spec = type_name(kernel.spec);
  return spec.substr(0, spec.rfind("TegulaSpec"));
}

[[noreturn]] void fail_clash(const KernelClass& kernel, std::string_view one, std::string_view other) {
  fail(ErrorKind::InvalidArgument,
       "two different kernels are named {}, in {} and in {}, and the linker gives both one text.\n"
       "Rename one, or put each in a namespace of its own.",
       class_name(kernel), one, other);
}

// The program may include one kernel's file and embed another's.
void check_origin(const KernelClass& kernel, const Text& text) {
  const std::string name = class_name(kernel);
  std::string_view embedded;
  for (const KernelMacro& macro : text.declarations.macros) {
    if (scope_of(name) + macro.name != name) continue;
    if (line_directive(1, base_name(macro.place.file.c_str())) == line_directive(1, base_name(kernel.file))) return;
    embedded = macro.place.file;
  }
  if (!embedded.empty()) fail_clash(kernel, kernel.file, embedded);
}

Instance instance_of(const KernelClass& kernel, std::shared_ptr<const Text> text,
                     const std::vector<long long>& constants, const Options& options) {
  std::vector<std::string> values;
  for (const char* const* type = kernel.types; *type != nullptr; ++type) values.push_back(type_name(*type));
  Declaration function = declaration_of(kernel, *text, values.size());
  check_order(kernel, *text, function, values.size());
  for (const long long constant : constants) values.push_back(text_of("{}", constant));
  std::vector<TemplateArgument> arguments;
  for (std::size_t i = 0; i < values.size(); ++i)
    arguments.push_back({function.template_parameters[i].name, values[i]});
  Instance instance(std::move(text), std::move(function), arguments, options);
  instance.categories = kernel.categories;
  return instance;
}

Made* find_made(KernelClass& kernel, const void* constants, const Options& options) {
  auto* made = static_cast<Made*>(__atomic_load_n(&kernel.specialisations, __ATOMIC_ACQUIRE));
  const std::size_t bytes = static_cast<std::size_t>(kernel.constant_count) * sizeof(long long);
  for (; made != nullptr; made = made->next) {
    if ((bytes == 0 || std::memcmp(made->constants.data(), constants, bytes) == 0) && made->options == options) break;
  }
  return made;
}

Made* make(KernelClass& kernel, const void* constants, const Options& options) {
  if (forked()) fail_in_forked_child();
  auto& texts = immortal<Texts>();
  const std::lock_guard lock(texts.mutex);
  if (Made* const made = find_made(kernel, constants, options)) return made;
  const std::string whole = kernel.text->scope != nullptr ? inline_text(*kernel.text) : std::string();
  const std::string_view source = whole.empty() ? kernel.text->text : whole.c_str();
  auto& text = texts.read[digest_of(source)];
  if (!text) text = std::make_shared<Text>(std::string(source));
  check_origin(kernel, *text);
  std::vector<long long> values(static_cast<std::size_t>(kernel.constant_count));
  if (!values.empty()) std::memcpy(values.data(), constants, values.size() * sizeof(long long));
  auto* const made = new Made{values, options, Specialisation(instance_of(kernel, text, values, options)),
                              static_cast<Made*>(kernel.specialisations)};
  __atomic_store_n(&kernel.specialisations, made, __ATOMIC_RELEASE);
  return made;
}

}  // namespace

DynamicKernel specialise(KernelClass& kernel, const void* constants, const Options& options) {
  const KernelClaims& claims = *kernel.claims;
  if (const int kinds = __atomic_load_n(&claims.clashing_kinds, __ATOMIC_ACQUIRE); kinds != 0) {
    fail_clash(kernel, claims.first[kinds >> 1].file, claims.rival.file);
  }
  Made* made = find_made(kernel, constants, options);
  if (made == nullptr) made = make(kernel, constants, options);
  // With no owner, copies of the pointer count no references.
  return DynamicKernel(std::shared_ptr<Specialisation>(std::shared_ptr<void>(), &made->specialisation));
}

}  // namespace tegula::detail
