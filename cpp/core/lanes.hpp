// Sixteen floats handled as one value: one lane per sibling, one cache line in all.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace metatd {

inline constexpr int kLanes = 16;

#if defined(__AVX2__)
inline constexpr const char* kVectorPath = "avx2";
#elif defined(__SSE2__)
inline constexpr const char* kVectorPath = "sse2";
#elif defined(__aarch64__)
inline constexpr const char* kVectorPath = "neon";
#else
inline constexpr const char* kVectorPath = "generic";
#endif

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

inline Vector load(const float* values) {
  Vector result;
  std::memcpy(&result, values, sizeof result);
  return result;
}

inline void store(float* place, Vector values) { std::memcpy(place, &values, sizeof values); }

// From the upper halves of floats.
inline Vector widen(const uint16_t* halves) {
#ifdef __AVX2__
  const __m128i narrow = _mm_loadu_si128(reinterpret_cast<const __m128i*>(halves));
  return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(narrow), 16));
#elif defined(__aarch64__)
  return vreinterpretq_f32_u32(vshll_n_u16(vld1_u16(halves), 16));
#else
  uint32_t bits[kVectorWidth];
  for (int i = 0; i < kVectorWidth; ++i) bits[i] = static_cast<uint32_t>(halves[i]) << 16;
  Vector result;
  std::memcpy(&result, bits, sizeof result);
  return result;
#endif
}

inline Vector widen(const int8_t* codes) {
#ifdef __AVX2__
  const __m128i narrow = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(codes));
  return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(narrow));
#else
  return Vector{float(codes[0]), float(codes[1]), float(codes[2]), float(codes[3])};
#endif
}

// One bit for each of kLanes values: whether it reaches the floor.
inline uint32_t at_least(const float* values, float floor) {
  uint32_t bits = 0;
  for (int first = 0; first < kLanes; first += kVectorWidth) {
    const auto reached = load(values + first) >= floor;
#if defined(__AVX2__)
    bits |= _mm256_movemask_ps(reinterpret_cast<__m256>(reached)) << first;
#elif defined(__SSE2__)
    bits |= _mm_movemask_ps(reinterpret_cast<__m128>(reached)) << first;
#elif defined(__aarch64__)
    bits |= vaddvq_u32(reinterpret_cast<uint32x4_t>(reached) & uint32x4_t{1, 2, 4, 8}) << first;
#else
    for (int i = 0; i < kVectorWidth; ++i) bits |= reached[i] & 1 << (first + i);
#endif
  }
  return bits;
}

inline float largest(Vector a) {
#ifdef __AVX2__
  __m128 half = _mm_max_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
  half = _mm_max_ps(half, _mm_movehl_ps(half, half));
  return std::max(half[0], half[1]);
#else
  return std::max(std::max(a[0], a[1]), std::max(a[2], a[3]));
#endif
}

inline float total(Vector a) {
  float result = 0;
  for (int i = 0; i < kVectorWidth; ++i) result += a[i];
  return result;
}

inline int blocks_for(int lanes) { return (lanes + kLanes - 1) / kLanes; }

}  // namespace metatd
