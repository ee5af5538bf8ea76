#include "common/numbers.hpp"

#include <array>
#include <cmath>
#include <cstdio>
#include <limits>
#include <string>
#include <tegula/visit_element.hpp>

namespace tegula::detail::untyped {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

long double value_of(const Argument& number) {
  const ArgumentValue& value = number.value();
  if (value.kind == ArgumentKind::Real) return value.real;
  if (value.kind == ArgumentKind::Signed) return static_cast<long double>(static_cast<std::int64_t>(value.integer));
  return static_cast<long double>(value.integer);
}

Argument as_integer(long double whole) {
  return whole < 0 ? Argument(static_cast<std::int64_t>(whole)) : Argument(static_cast<std::uint64_t>(whole));
}

std::string digits_of(long double number) {
  std::array<char, 40> text{};
  std::snprintf(text.data(), text.size(), std::floor(number) == number ? "%.20Lg" : "%.9Lg", number);
  return text.data();
}

/// Whether the least value at or above the bound stands in for it, and not the greatest at or below it.
bool rounds_up(Comparison how) { return how == Comparison::Less || how == Comparison::GreaterEqual; }
bool tests_equality(Comparison how) { return how == Comparison::Equal || how == Comparison::NotEqual; }

template <class T>
Condition real_condition(Comparison how, long double bound) {
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  const T near = static_cast<T>(bound);
  if (near == bound || std::isnan(bound)) return {how, near};
  if (tests_equality(how)) return {how, std::numeric_limits<T>::quiet_NaN()};
  if (rounds_up(how)) return {how, near < bound ? std::nextafter(near, kInfinity) : near};
  return {how, near > bound ? std::nextafter(near, -kInfinity) : near};
}

Condition integer_condition(Comparison how, long double bound, const NumberRange& range) {
  using enum Comparison;
  const long double whole = rounds_up(how) ? std::ceil(bound) : std::floor(bound);
  if (whole >= range.least && whole <= range.most && (whole == bound || !tests_equality(how))) {
    return {how, as_integer(whole)};
  }
  const bool all = how == NotEqual || ((how == Less || how == LessEqual) && whole > range.most) ||
                   ((how == Greater || how == GreaterEqual) && whole < range.least);
  return {all ? GreaterEqual : Less, as_integer(range.least)};
}

}  // namespace

NumberRange range_of(ElementType element) {
  return visit_element(element, []<class T>(T /*zero*/) {
    return NumberRange{static_cast<long double>(+lowest<T>), static_cast<long double>(+highest<T>)};
  });
}

bool holds_integers(ElementType element) {
  return visit_element(element, []<class T>(T /*zero*/) { return std::is_integral_v<T>; });
}

Argument operand_for(const Call& call, const char* parameter, const Argument& number, ElementType element) {
  const bool integers = holds_integers(element);
  const ElementType type = integers ? element : widened(element);
  const long double value = value_of(number);
  const auto [least, most] = range_of(type);
  const bool inside = value >= least && value <= most;
  if (integers ? inside && std::floor(value) == value : inside || !std::isfinite(value)) {
    return integers ? as_integer(value) : number;
  }
  call.refuse(std::string("`") + parameter + "` is " + digits_of(value) + ", and " + std::string(name_of(type)) +
              " holds " + (integers ? "whole numbers from " : "") + digits_of(least) + " to " + digits_of(most) +
              ". Convert the array to a type that holds it.");
}

Condition condition_for(Comparison how, const Argument& bound, ElementType element) {
  if (holds_integers(element)) return integer_condition(how, value_of(bound), range_of(element));
  return element == ElementType::F64 ? real_condition<double>(how, value_of(bound))
                                     : real_condition<float>(how, value_of(bound));
}

void require_room(const Call& call, const char* parameter, ElementType total, ElementType element, std::int64_t count) {
  if (!holds_integers(element) || (total == element && size_of(total) == 8)) return;
  const NumberRange each = range_of(element), room = range_of(total);
  const long double least = each.least * count, most = each.most * count;
  if (least >= room.least && most <= room.most) return;
  const char* remedy = size_of(element) == 8                           ? "Give it the elements' type."
                       : size_of(total) < 8 || room.least > each.least ? "Make it int64_t."
                                                                       : "Sum the array in parts.";
  call.refuse(std::to_string(count) + " elements of " + std::string(name_of(element)) + " may add up to " +
              digits_of(most > room.most ? most : least) + ", and `" + parameter + "` is " +
              std::string(name_of(total)) + ", which holds " + digits_of(room.least) + " to " + digits_of(room.most) +
              ". " + remedy);
}

}  // namespace tegula::detail::untyped
