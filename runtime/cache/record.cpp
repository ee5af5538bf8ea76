#include "cache/record.hpp"

#include "base/digest.hpp"
#include "compile/instance.hpp"

namespace tegula::detail {

void RecordWriter::number(std::uint64_t value) {
  for (int shift = 0; shift < 64; shift += 8) bytes_ += static_cast<char>(value >> shift);
}

void RecordWriter::string(std::string_view value) {
  number(value.size());
  bytes_ += value;
}

void RecordWriter::code(const Code& value) {
  for (const auto* text : {&value.architecture, &value.entry, &value.source, &value.ptx, &value.binary, &value.log}) {
    string(*text);
  }
  for (const int count : {value.threads, value.vector, value.registers}) number(static_cast<std::uint64_t>(count));
  for (const auto bytes :
       {value.spill_bytes, value.stack_bytes, value.static_shared_bytes, value.dynamic_shared_bytes}) {
    number(bytes);
  }
  number(value.parameters.size());
  for (const Parameter& parameter : value.parameters) {
    string(parameter.name);
    number(static_cast<std::uint64_t>(parameter.kind));
    number(static_cast<std::uint64_t>(parameter.element));
    number(static_cast<std::uint64_t>(parameter.read_only));
    number(parameter.bytes);
    number(parameter.tile.size());
    for (const int extent : parameter.tile) number(static_cast<std::uint64_t>(extent));
  }
}

std::string RecordWriter::sealed() const { return bytes_ + digest_of(bytes_); }

RecordReader::RecordReader(std::string_view sealed) {
  if (sealed.size() < kDigestLength) return;
  const std::string_view body = sealed.substr(0, sealed.size() - kDigestLength);
  sound_ = sealed.ends_with(digest_of(body));
  if (sound_) rest_ = body;
}

std::string_view RecordReader::take(std::uint64_t count) {
  sound_ = sound_ && count <= rest_.size();
  const std::string_view taken = rest_.substr(0, sound_ ? count : 0);
  rest_.remove_prefix(sound_ ? count : rest_.size());
  return taken;
}

std::uint64_t RecordReader::number() {
  const std::string_view bytes = take(8);
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << 8 * i;
  return value;
}

std::uint64_t RecordReader::number_up_to(std::uint64_t limit) {
  const std::uint64_t value = number();
  sound_ = sound_ && value <= limit;
  return sound_ ? value : 0;
}

std::string_view RecordReader::string() { return take(number()); }

Code RecordReader::code() {
  Code value;
  for (auto* text : {&value.architecture, &value.entry, &value.source, &value.ptx, &value.binary, &value.log}) {
    *text = string();
  }
  for (int* count : {&value.threads, &value.vector, &value.registers}) *count = static_cast<int>(number_up_to(1024));
  for (auto* bytes :
       {&value.spill_bytes, &value.stack_bytes, &value.static_shared_bytes, &value.dynamic_shared_bytes}) {
    *bytes = number();
  }
  value.parameters.resize(number_up_to(kMaxParameters));
  for (Parameter& parameter : value.parameters) {
    parameter.name = string();
    parameter.kind = static_cast<ParameterKind>(number_up_to(static_cast<int>(ParameterKind::Tensor)));
    parameter.element = static_cast<ElementType>(number_up_to(static_cast<int>(ElementType::F64)));
    parameter.read_only = number() != 0;
    parameter.bytes = number();
    parameter.tile.resize(number_up_to(4));
    for (int& extent : parameter.tile) extent = static_cast<int>(number_up_to(1 << 30));
  }
  return value;
}

}  // namespace tegula::detail
