// `cub_peers FAMILY COUNT` checks one CUB primitive (or cudaMemcpy) against the
// host and prints its GPU time in microseconds.
#include <cmath>
#include <cstdint>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_merge.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <iterator>
#include <map>
#include <numeric>
#include <random>
#include <string>

#include "timing.cuh"

namespace {

using Key = std::uint32_t;

struct Less {
  __device__ bool operator()(Key a, Key b) const { return a < b; }
};

struct IsNegative {
  __host__ __device__ bool operator()(int value) const { return value < 0; }
};

// A 64-bit hash: the random source, and the fingerprint of a set of keys.
std::uint64_t scramble(std::uint64_t bits) {
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15;
  return bits ^ (bits >> 32);
}

template <class T>
std::vector<T> random_bits(std::size_t count) {
  std::uint64_t counter = std::uint64_t{std::random_device{}()} << 32;
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(scramble(counter++));
  return values;
}

bool is_sorted_copy(const std::vector<Key>& sorted, const std::vector<Key>& keys) {
  std::uint64_t difference = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    difference += scramble(sorted[i]) - scramble(keys[i]);
  }
  return difference == 0 && std::is_sorted(sorted.begin(), sorted.end());
}

// `call(scratch, bytes)` follows CUB's rule: given no scratch, it reports the size.
template <class Call, class IsRight>
double check_and_time(Call call, IsRight is_right) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  const DeviceArray<char> scratch(std::max<std::size_t>(bytes, 1));
  const auto run = [&] { check(call(scratch.get(), bytes)); };
  run();
  require(is_right(), "the output differs from the reference");
  return device_microseconds(run);
}

double time_copy(int bytes) {
  require(bytes % 8 == 0, "copy needs a multiple of 8 bytes");
  const auto words = random_bits<std::uint64_t>(bytes / 8);
  const DeviceArray<std::uint64_t> in(words), out(words.size());
  const auto run = [&] { check(cudaMemcpyAsync(out.get(), in.get(), in.bytes(), cudaMemcpyDeviceToDevice)); };
  run();
  require(out.to_host() == words, "the copy differs from its source");
  return device_microseconds(run);
}

double time_sum(int count) {
  std::vector<float> values;
  values.reserve(count);
  for (const Key bits : random_bits<Key>(count)) values.push_back((bits >> 8) * 0x1p-24F);
  const double expected = std::accumulate(values.begin(), values.end(), 0.0);
  const DeviceArray<float> in(values), out(1);
  return check_and_time(
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceReduce::Sum(scratch, bytes, in.get(), out.get(), count);
      },
      [&] { return std::abs(out.to_host()[0] - expected) <= 1e-5 * expected; });
}

double time_scan(int count) {
  auto values = random_bits<int>(count);
  for (int& value : values) value &= 15;
  const DeviceArray<int> in(values), out(count);
  std::partial_sum(values.begin(), values.end(), values.begin());
  return check_and_time(
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, in.get(), out.get(), count);
      },
      [&] { return out.to_host() == values; });
}

double time_histogram(int count) {
  constexpr int kBins = 256;
  const auto samples = random_bits<std::uint8_t>(count);
  std::vector<int> expected(kBins);
  for (const std::uint8_t sample : samples) ++expected[sample];
  const DeviceArray<std::uint8_t> in(samples);
  const DeviceArray<int> out(kBins);
  return check_and_time(
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, in.get(), out.get(), kBins + 1, 0, kBins, count);
      },
      [&] { return out.to_host() == expected; });
}

double time_select(int count) {
  const auto values = random_bits<int>(count);
  std::vector<int> expected;
  std::copy_if(values.begin(), values.end(), std::back_inserter(expected), IsNegative{});
  const DeviceArray<int> in(values), out(count), kept(1);
  return check_and_time(
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceSelect::If(scratch, bytes, in.get(), out.get(), kept.get(), count, IsNegative{});
      },
      [&] {
        return kept.to_host()[0] == std::ssize(expected) &&
               std::equal(expected.begin(), expected.end(), out.to_host().begin());
      });
}

std::vector<Key> sorted_random_keys(int count) {
  const DeviceArray<Key> in(random_bits<Key>(count)), out(count);
  std::size_t bytes = 0;
  check(cub::DeviceRadixSort::SortKeys(nullptr, bytes, in.get(), out.get(), count));
  const DeviceArray<char> scratch(bytes);
  check(cub::DeviceRadixSort::SortKeys(scratch.get(), bytes, in.get(), out.get(), count));
  return out.to_host();
}

double time_merge(int count) {
  const int half = count / 2;
  const auto left = sorted_random_keys(half);
  const auto right = sorted_random_keys(count - half);
  std::vector<Key> expected(count);
  std::merge(left.begin(), left.end(), right.begin(), right.end(), expected.begin());
  const DeviceArray<Key> a(left), b(right), out(count);
  return check_and_time(
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceMerge::MergeKeys(scratch, bytes, a.get(), half, b.get(), count - half, out.get(), Less{});
      },
      [&] { return out.to_host() == expected; });
}

double time_radix_sort(int count) {
  const auto keys = random_bits<Key>(count);
  const DeviceArray<Key> in(keys), out(count);
  return check_and_time(
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, in.get(), out.get(), count);
      },
      [&] { return is_sorted_copy(out.to_host(), keys); });
}

// Each key came from the index beside it, and equal keys kept their order.
bool is_stable_sort(const std::vector<Key>& sorted, const std::vector<Key>& origins, const std::vector<Key>& keys) {
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (origins[i] >= keys.size() || keys[origins[i]] != sorted[i]) return false;
    if (i > 0 && std::pair(sorted[i - 1], origins[i - 1]) >= std::pair(sorted[i], origins[i])) {
      return false;
    }
  }
  return true;
}

double time_radix_sort_pairs(int count) {
  const auto keys = random_bits<Key>(count);
  std::vector<Key> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  const DeviceArray<Key> keys_in(keys), keys_out(count), values_in(indices), values_out(count);
  return check_and_time(
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys_in.get(), keys_out.get(), values_in.get(),
                                               values_out.get(), count);
      },
      [&] { return is_stable_sort(keys_out.to_host(), values_out.to_host(), keys); });
}

double time_merge_sort(int count) {
  const auto keys = random_bits<Key>(count);
  const DeviceArray<Key> in(keys), out(count);
  return check_and_time(
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceMergeSort::SortKeysCopy(scratch, bytes, in.get(), out.get(), count, Less{});
      },
      [&] { return is_sorted_copy(out.to_host(), keys); });
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, double (*)(int)> families{
      {"copy", time_copy},
      {"sum", time_sum},
      {"scan", time_scan},
      {"histogram", time_histogram},
      {"select", time_select},
      {"merge", time_merge},
      {"radix_sort", time_radix_sort},
      {"radix_sort_pairs", time_radix_sort_pairs},
      {"merge_sort", time_merge_sort},
  };
  require(argc == 3 && families.contains(argv[1]), "usage: cub_peers FAMILY COUNT");
  const long long count = std::strtoll(argv[2], nullptr, 10);
  require(count >= 2 && count <= 1 << 30, "COUNT must be from 2 to 2^30");
  std::printf("%f\n", families.at(argv[1])(static_cast<int>(count)));
}
