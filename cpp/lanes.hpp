// Sixteen floats handled as one value: one lane per sibling, one cache line in all.
#pragma once

#include <algorithm>
#include <cstddef>

namespace metatd {

inline constexpr int kLanes = 16;

// Compilers turn comparisons on over-wide vectors into scalar code, so use the native width.
#ifdef __AVX2__
inline constexpr int kVectorWidth = 8;
#else
inline constexpr int kVectorWidth = 4;
#endif
inline constexpr int kVectors = kLanes / kVectorWidth;

using Vector = float __attribute__((vector_size(kVectorWidth * sizeof(float))));

struct alignas(64) Lanes {
  Vector part[kVectors];

  float operator[](int lane) const { return part[lane / kVectorWidth][lane % kVectorWidth]; }
  void set(int lane, float value) { part[lane / kVectorWidth][lane % kVectorWidth] = value; }

  void add_scaled(const Lanes& other, float factor) {
    for (int v = 0; v < kVectors; ++v) part[v] += other.part[v] * factor;
  }
};

inline Vector splat(float value) { return Vector{} + value; }
inline Vector larger(Vector a, Vector b) { return a > b ? a : b; }
inline Vector smaller(Vector a, Vector b) { return a < b ? a : b; }
inline Vector magnitude(Vector a) { return larger(a, -a); }

inline float largest(Vector a) {
  float result = a[0];
  for (int i = 1; i < kVectorWidth; ++i) result = std::max(result, a[i]);
  return result;
}

inline float total(Vector a) {
  float result = 0;
  for (int i = 0; i < kVectorWidth; ++i) result += a[i];
  return result;
}

inline int blocks_for(int lanes) { return (lanes + kLanes - 1) / kLanes; }

}  // namespace metatd
