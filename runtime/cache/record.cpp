#include "cache/record.hpp"

#include "base/digest.hpp"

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

void RecordWriter::counts(const std::vector<int>& values) {
  number(values.size());
  for (const int value : values) number(static_cast<std::uint64_t>(value));
}

void RecordWriter::plan(const Plan& value) {
  std::vector<int> head = {static_cast<int>(value.origin),
                           value.warps,
                           value.vector,
                           value.stages,
                           value.programs,
                           value.consumer_registers,
                           value.producer_registers,
                           static_cast<int>(value.chains_products),
                           static_cast<int>(value.trims_padding),
                           static_cast<int>(value.producer_moves_lanes),
                           static_cast<int>(value.followers.size())};
  for (const auto& [site, followers] : value.followers) head.insert(head.end(), {site, followers});
  head.insert(head.end(), value.product_widths.begin(), value.product_widths.end());
  counts(head);
  for (const bool flag : {value.lazy_indices, value.products, value.bulk_loads, value.bulk_stores, value.whole_rounds})
    number(static_cast<std::uint64_t>(flag));
  number(value.accesses.size());
  for (const AccessPlan& access : value.accesses) {
    counts({access.site, access.line, access.element_bytes, access.axis, access.width, access.tests,
            static_cast<int>(access.limit), access.ring + 1});
    counts(access.shape);
    string(access.file);
    string(access.argument);
    number(access.layout);
  }
  number(value.layouts.size());
  for (const LayoutPlan& tile : value.layouts) {
    number(static_cast<std::uint64_t>(tile.site));
    counts(tile.shape);
    number(tile.layout);
  }
  number(value.buffers.size());
  for (const BufferPlan& buffer : value.buffers) {
    counts(buffer.sites);
    number(static_cast<std::uint64_t>(buffer.kibibytes));
  }
  counts(value.fused_products);
  counts(value.fresh_operands);
  counts(value.exceptional_loads);
  number(value.rings.size());
  for (const RingPlan& ring : value.rings)
    counts({ring.bytes, ring.lag, ring.steps, (ring.fences_reads ? 1 : 0) | (ring.freed_by_all ? 2 : 0),
            static_cast<int>(ring.used_once), ring.sharers - 1});
  number(value.reasons.size());
  for (const std::string& reason : value.reasons) string(reason);
}

void RecordWriter::facts(const Facts& value) {
  for (const std::uint64_t word : value.words) number(word);
  number((value.any_grid ? 1U : 0U) | (value.overlaps ? 2U : 0U));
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
    parameter.element = static_cast<ElementType>(number_up_to(static_cast<int>(ElementType::C128)));
    parameter.read_only = number() != 0;
    parameter.bytes = number();
    parameter.tile.resize(number_up_to(4));
    for (int& extent : parameter.tile) extent = static_cast<int>(number_up_to(1 << 30));
  }
  return value;
}

std::vector<int> RecordReader::counts() {
  std::vector<int> values(length());
  for (int& value : values) value = count();
  return values;
}

Plan RecordReader::plan() {
  // A later format may add to a list of counts, and what an earlier one lacks is 0. This gives those that are over.
  const auto read_counts = [this](std::initializer_list<int*> fields) {
    std::vector<int> values = counts();
    values.resize(std::max(values.size(), fields.size()));
    auto next = values.begin();
    for (int* field : fields) *field = *next++;
    return std::vector(next, values.end());
  };
  Plan value;
  int choice = 0, chains = 0, trims = 0, moves = 0, in_flight = 0;
  const std::vector<int> rest =
      read_counts({&choice, &value.warps, &value.vector, &value.stages, &value.programs, &value.consumer_registers,
                   &value.producer_registers, &chains, &trims, &moves, &in_flight});
  auto next = rest.begin();
  for (; in_flight > 0 && rest.end() - next >= 2; --in_flight, next += 2) value.followers[next[0]] = next[1];
  value.product_widths.assign(next, rest.end());
  value.producer_moves_lanes = moves != 0;
  value.chains_products = chains != 0;
  value.trims_padding = trims != 0;
  value.origin = static_cast<Plan::Origin>(choice);
  for (bool* flag : {&value.lazy_indices, &value.products, &value.bulk_loads, &value.bulk_stores, &value.whole_rounds})
    *flag = number() != 0;
  value.accesses.resize(length());
  for (AccessPlan& access : value.accesses) {
    read_counts({&access.site, &access.line, &access.element_bytes, &access.axis, &access.width, &access.tests, &choice,
                 &access.ring});
    --access.ring;
    access.limit = static_cast<AccessPlan::Limit>(choice);
    access.shape = counts();
    access.file = string();
    access.argument = string();
    access.layout = number();
  }
  value.layouts.resize(length());
  for (LayoutPlan& tile : value.layouts) tile = {count(), counts(), number()};
  value.buffers.resize(length());
  for (BufferPlan& buffer : value.buffers) buffer = {counts(), count()};
  value.fused_products = counts();
  value.fresh_operands = counts();
  value.exceptional_loads = counts();
  value.rings.resize(length());
  for (RingPlan& ring : value.rings) {
    int once = 0;
    read_counts({&ring.bytes, &ring.lag, &ring.steps, &choice, &once, &ring.sharers});
    ++ring.sharers;
    ring.used_once = once != 0;
    ring.fences_reads = (choice & 1) != 0;
    ring.freed_by_all = (choice & 2) != 0;
  }
  value.role = value.rings.empty() ? Plan::Role::Whole : Plan::Role::Consumer;
  value.reasons.resize(length());
  for (std::string& reason : value.reasons) reason = string();
  return value;
}

Facts RecordReader::facts() {
  Facts value;
  for (std::uint64_t& word : value.words) word = number();
  const std::uint64_t flags = number();
  value.any_grid = (flags & 1) != 0;
  value.overlaps = (flags & 2) != 0;
  return value;
}

Facts RecordReader::facts_in_one_word() {
  const std::uint64_t word = number();
  return {{word << 2 >> 2}, word >> 63 != 0};
}

}  // namespace tegula::detail
