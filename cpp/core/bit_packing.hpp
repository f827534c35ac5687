// Integers in as few bits as they need. This layout is part of the model format.
//
// Each block of 64 integers is one byte and then 8 bytes for each bit of their width. The byte's
// low 6 bits are that width. Its bit 6 says that the block holds each integer's difference from
// the one before, and bit 7 that these are signed, with the sign in the lowest bit. After the last
// block come 8 bytes of zeros.
#pragma once

#include <cstring>

#include "core/sparse.hpp"

namespace metatd {

inline constexpr int kPackedBlock = 64;
inline constexpr int kWidestPacked = 56;  // So that any of them can be read with one load.
inline constexpr uint8_t kDifferences = 1 << 6, kSigned = 1 << 7;

// Gives nothing if an integer is too wide.
template <class T>
std::vector<uint8_t> pack_integers(Span<T> integers) {
  const auto with_sign = [](uint64_t value) { return value << 1 ^ -(value >> 63); };
  std::vector<uint8_t> bytes;
  uint64_t previous = 0;
  for (int64_t first = 0; first < integers.size; first += kPackedBlock) {
    // The block in each of the four forms, in the order of the byte's top two bits.
    uint64_t forms[4][kPackedBlock] = {}, used_bits[4] = {1, 1, 1, 1};
    for (int64_t k = 0; k < std::min<int64_t>(kPackedBlock, integers.size - first); ++k) {
      const auto value = static_cast<uint64_t>(static_cast<int64_t>(integers[first + k]));
      used_bits[0] |= forms[0][k] = value;
      used_bits[1] |= forms[1][k] = value - previous;
      used_bits[2] |= forms[2][k] = with_sign(value);
      used_bits[3] |= forms[3][k] = with_sign(value - previous);
      previous = value;
    }
    const auto form = std::min_element(used_bits, used_bits + 4) - used_bits;
    const int width = 64 - __builtin_clzll(used_bits[form]);
    if (width > kWidestPacked) return {};

    uint64_t words[kPackedBlock + 1] = {};
    for (int k = 0; k < kPackedBlock; ++k) {
      const int word = k * width / 64, shift = k * width % 64;
      words[word] |= forms[form][k] << shift;
      words[word + 1] |= forms[form][k] >> 1 >> (63 - shift);
    }
    bytes.push_back(static_cast<uint8_t>(form << 6 | width));
    const auto* const start = reinterpret_cast<const uint8_t*>(words);
    bytes.insert(bytes.end(), start, start + 8 * width);
  }
  bytes.insert(bytes.end(), 8, 0);
  return bytes;
}

template <class T>
void unpack_integers(Span<uint8_t> bytes, T* integers, int64_t size) {
  int64_t at = 0;
  uint64_t previous = 0;
  for (int64_t first = 0; first < size; first += kPackedBlock) {
    require(at < bytes.size, "an array is cut short");
    const uint8_t header = bytes[at++];
    const int width = header % 64;
    require(width > 0 && width <= kWidestPacked && at + 8 * width + 8 <= bytes.size,
            "an array is cut short");
    const uint64_t mask = (uint64_t{1} << width) - 1;
    const uint64_t sign = (header & kSigned) != 0, carried = header & kDifferences ? ~0ULL : 0;
    const int64_t count = std::min<int64_t>(kPackedBlock, size - first);
    for (int64_t k = 0, bit = 0; k < count; ++k, bit += width) {
      uint64_t value;
      std::memcpy(&value, bytes.data + at + (bit >> 3), sizeof value);
      value = value >> (bit & 7) & mask;
      previous = (previous & carried) + (value >> sign ^ -(value & sign));
      integers[first + k] = static_cast<T>(previous);
    }
    at += 8 * width;
  }
  require(at + 8 == bytes.size, "an array is too long");
}

}  // namespace metatd
