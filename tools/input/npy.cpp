#include "input/npy.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>
#include <optional>
#include <string_view>

#include "input/input_error.hpp"
#include "input/scanner.hpp"

namespace tegula::tools {
namespace {

static_assert(std::endian::native == std::endian::little, "CUDA's hosts are all little-endian");

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kLongestHeader = 1 << 16;
constexpr std::size_t kMostAxes = 64;

struct Header {
  NpyType type;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

std::string_view contents_of(std::string_view descr) {
  switch (descr.empty() ? '\0' : descr.front()) {
    case 'c':
      return "complex numbers of extended precision; save them as complex128";
    case 'O':
      return "pickled Python objects; save an array of numbers";
    case 'S':
    case 'U':
      return "text; save an array of numbers";
    case 'M':
    case 'm':
      return "dates or durations; save them as int64";
    case 'V':
      return "raw bytes, as NumPy saves bfloat16 and 8-bit floats; save those as float32";
    default:
      return "a type that kernels lack; use bool, 8- to 64-bit integers, float16, float32, float64, complex64 or "
             "complex128";
  }
}

// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : scanner_(text) {}

  Header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<Shape> extents;
    expect('{');
    each_item_until('}', [&] {
      const std::string_view key = quoted();
      expect(':');
      if (key == "descr") {
        if (scanner_.take('[')) throw InputError("it holds a structured array; save each field to a file of its own");
        descr = quoted();
      } else if (key == "fortran_order") {
        fortran_order = truth();
      } else if (key == "shape") {
        extents = shape();
      } else {
        throw InputError("its header has the unknown key '{}'", excerpt(key));
      }
    });
    if (!scanner_.rest().empty()) fail("the header's end");
    if (!descr || !fortran_order || !extents) throw InputError("its header lacks 'descr', 'fortran_order' or 'shape'");
    return {element_type(*descr), descr->starts_with('>'), *fortran_order, *extents};
  }

 private:
  template <class Read>
  void each_item_until(char closer, Read read) {
    while (!scanner_.take(closer)) {
      read();
      if (!scanner_.take(',')) return expect(closer);
    }
  }

  std::string_view quoted() {
    const std::string_view rest = scanner_.rest();
    const bool opens = rest.starts_with('\'') || rest.starts_with('"');
    const std::size_t close = opens ? rest.find(rest.front(), 1) : std::string_view::npos;
    if (close == std::string_view::npos) fail("quoted text");
    return scanner_.take_count(close + 1).substr(1, close - 1);
  }

  bool truth() {
    const std::string_view word = scanner_.take_word();
    if (word != "True" && word != "False") fail("True or False");
    return word == "True";
  }

  Shape shape() {
    Shape extents;
    expect('(');
    each_item_until(')', [&] {
      std::string_view word = scanner_.take_word();
      if (word.ends_with('L')) word.remove_suffix(1);  // Python 2's long integers
      const char* last = word.data() + word.size();
      const auto [end, error] = std::from_chars(word.data(), last, extents.emplace_back());
      if (error != std::errc() || end != last) fail("an extent from 0 to 2^63-1");
      if (extents.size() > kMostAxes) throw InputError("it has more than {} axes", kMostAxes);
    });
    return extents;
  }

  static NpyType element_type(std::string_view descr) {
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    for (const std::string_view known : {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"}) {
      if (code == known) return {code[0], code[1] - '0'};
    }
    if (code == "c8" || code == "c16") return {'c', code == "c8" ? 8 : 16};
    throw InputError("its elements ('{}') are {}", excerpt(descr), contents_of(code));
  }

  void expect(char wanted) {
    if (!scanner_.take(wanted)) fail(fmt::format("`{}`", wanted));
  }

  [[noreturn]] void fail(std::string_view expected) {
    const std::string_view rest = scanner_.rest();
    throw InputError("its header is damaged: expected {} before `{}`", expected, excerpt(rest.substr(0, 24)));
  }

  Scanner scanner_;
};

// Grows as data arrives, since a pipe has no size to check a header against.
template <class Bytes>
Bytes read_up_to(std::istream& input, std::size_t wanted) {
  constexpr std::size_t kFirstPiece = 1 << 16;
  Bytes bytes;
  while (input && bytes.size() < wanted) {
    const std::size_t have = bytes.size();
    const std::size_t size = std::min(wanted, std::max(kFirstPiece, 4 * have));
    bytes.reserve(size);
    bytes.resize(size);
    input.read(reinterpret_cast<char*>(bytes.data()) + have, static_cast<std::streamsize>(size - have));
    bytes.resize(have + static_cast<std::size_t>(input.gcount()));
  }
  return bytes;
}

std::string read_header_bytes(std::istream& input, std::size_t count) {
  auto bytes = read_up_to<std::string>(input, count);
  if (bytes.size() < count) throw InputError("it is cut short within its header");
  return bytes;
}

Header read_header(std::istream& input) {
  const auto magic = read_up_to<std::string>(input, kMagic.size());
  if (magic.empty()) throw InputError("it is empty");
  if (magic.starts_with("PK")) throw InputError("it is a zip archive, as .npz files are; save one array by numpy.save");
  if (magic != kMagic) throw InputError("it is not a .npy file; write one by numpy.save");
  const int version = static_cast<unsigned char>(read_header_bytes(input, 2)[0]);
  if (version < 1 || version > 3) throw InputError("it is of version {}; versions 1 to 3 are read", version);
  const std::string length_bytes = read_header_bytes(input, version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kLongestHeader) throw InputError("its header claims {} bytes; the limit is {}", length, kLongestHeader);
  return HeaderParser(read_header_bytes(input, length)).parse();
}

std::vector<std::byte> fortran_to_c_order(const NpyArray& array) {
  const Shape& shape = array.shape;
  Shape strides(shape.size(), array.type.size);
  for (std::size_t axis = 1; axis < shape.size(); ++axis) strides[axis] = strides[axis - 1] * shape[axis - 1];
  std::vector<std::byte> ordered(array.bytes.size());
  Shape index(shape.size());
  std::int64_t from = 0;
  for (std::size_t to = 0; to < ordered.size(); to += array.type.size) {
    std::memcpy(&ordered[to], &array.bytes[from], array.type.size);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return ordered;
}

}  // namespace

std::string NpyType::name() const {
  if (kind == 'b') return "bool";
  return fmt::format("{}{}", kind == 'f' ? "float" : kind == 'c' ? "complex" : kind == 'i' ? "int" : "uint", 8 * size);
}

std::int64_t element_count(const Shape& shape, std::int64_t element_size) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  std::int64_t bytes = element_size;
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) throw InputError("its shape comes to more than 2^63 bytes");
  }
  return bytes / element_size;
}

NpyArray read_npy(std::istream& input) {
  const Header header = read_header(input);
  const int size = header.type.size;
  const auto wanted = static_cast<std::size_t>(element_count(header.shape, size) * size);
  NpyArray array{header.type, header.shape, read_up_to<std::vector<std::byte>>(input, wanted)};
  if (array.bytes.size() < wanted) {
    throw InputError("it is cut short: its shape needs {} bytes of data, and it has {}", wanted, array.bytes.size());
  }
  if (header.big_endian) {
    const int part = header.type.kind == 'c' ? size / 2 : size;
    for (auto at = array.bytes.begin(); at != array.bytes.end(); at += part) std::reverse(at, at + part);
  }
  if (header.type.kind == 'b') {  // NumPy takes any nonzero byte as true, and C++ only 1.
    for (std::byte& truth : array.bytes) truth = std::byte{truth != std::byte{0}};
  }
  if (header.fortran_order && wanted > 0) array.bytes = fortran_to_c_order(array);
  return array;
}

NpyArray read_npy(const std::filesystem::path& path) {
  try {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) throw InputError("it is a folder");
    std::ifstream file(path, std::ios::binary);
    if (!file) throw InputError("{}", std::generic_category().message(errno));
    return read_npy(file);
  } catch (const InputError& error) {
    throw InputError("cannot read {}: {}.", path.string(), error.what());
  }
}

std::string to_npy(const NpyArray& array) {
  std::string extents;
  for (const std::int64_t extent : array.shape) extents += fmt::format("{}{}", extents.empty() ? "" : ", ", extent);
  if (array.shape.size() == 1) extents += ',';
  std::string header = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   array.type.size == 1 ? '|' : '<', array.type.kind, array.type.size, extents);
  constexpr std::size_t kDataAlignment = 64;
  const std::size_t unpadded = kMagic.size() + 4 + header.size() + 1;
  header.append((kDataAlignment - unpadded % kDataAlignment) % kDataAlignment, ' ');
  header += '\n';
  std::string file(kMagic);
  file += {'\1', '\0', static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  file += header;
  return file.append(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size());
}

}  // namespace tegula::tools
