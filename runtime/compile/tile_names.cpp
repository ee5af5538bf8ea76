#include "compile/tile_names.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "base/format.hpp"

namespace tegula::detail {
namespace {

constexpr int kDeepestType = 12;

struct TemplateId {
  std::string_view name;
  std::vector<std::string_view> arguments;
  std::size_t length = 0;

  // At the start of the text.
  static std::optional<TemplateId> read(std::string_view text) {
    const std::size_t open = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
    if (open == 0 || open == kAbsent || text[open] != '<') return {};
    TemplateId id{text.substr(0, open), {}};
    int depth = 0;
    for (std::size_t at = open, start = open + 1; at < text.size(); ++at) {
      depth += static_cast<int>(text[at] == '<') - static_cast<int>(text[at] == '>');
      if (depth > 1 || (depth == 1 && text[at] != ',')) continue;
      id.arguments.push_back(trimmed(text.substr(start, at - start)));
      start = id.length = at + 1;
      if (depth == 0) return id;
    }
    return {};
  }
};

// Which of a tile type's arguments is its element, and which its shape. -1 is for one that it does not have.
struct TileType {
  std::string_view name;
  int element;
  int shape;
  std::string_view implied_element = {};
};

constexpr std::array<TileType, 7> kTileTypes = {{{"Held", 0, 1},
                                                 {"Exact", 0, 1},
                                                 {"Affine", 0, 1},
                                                 {"Shared", 0, 1},
                                                 {"Computed", 1, -1},
                                                 {"Box", -1, 0, "bool"},
                                                 {"LooseTile", -1, 0, "double"}}};

std::string extents_of(const TemplateId& shape) {
  return joined({shape.arguments.begin(), shape.arguments.end()}, "x");
}

bool starts_word(std::string_view text, std::size_t at) {
  return at == 0 || (std::isalnum(static_cast<unsigned char>(text[at - 1])) == 0 && text[at - 1] != '_');
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
std::string plain(std::string_view text, int depth) {
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const auto id = starts_word(text, at) && depth < kDeepestType ? TemplateId::read(text.substr(at)) : std::nullopt;
    const auto* const type = id ? std::ranges::find(kTileTypes, id->name, &TileType::name) : kTileTypes.end();
    if (id && id->name == "Shape") {
      result += extents_of(*id);
    } else if (id && type != kTileTypes.end() && id->arguments.size() >= 2) {
      if (type->shape >= 0) result += plain(id->arguments[type->shape], depth + 1) + " ";
      result += text_of("tile of {}", type->element >= 0 ? id->arguments[type->element] : type->implied_element);
    } else {
      result += text[at++];
      continue;
    }
    at += id->length;
  }
  return result;
}

}  // namespace

std::string with_plain_tiles(std::string_view message) { return plain(message.substr(0, 4096), 0); }

std::vector<std::string> shapes_in(std::string_view line) {
  std::vector<std::string> shapes;
  for (auto at = line.find("Shape<"); at != kAbsent && shapes.size() < 3; at = line.find("Shape<", at + 1)) {
    const auto shape = starts_word(line, at) ? TemplateId::read(line.substr(at)) : std::nullopt;
    const std::string extents = shape ? extents_of(*shape) : "";
    const bool is_numbers = !extents.empty() && extents.find_first_not_of("0123456789x") == kAbsent;
    if (is_numbers && std::ranges::count(shapes, extents) == 0) shapes.push_back(extents);
  }
  return shapes;
}

}  // namespace tegula::detail
