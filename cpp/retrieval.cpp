#include "retrieval.hpp"

#include <cmath>
#include <cstdlib>
#include <memory>
#include <new>

#include "highest.hpp"

namespace metatd {
namespace {

constexpr float kLeastPositive = 1e-30f;

// A dense sum of sparse rows, which costs only as much as the entries that it touches.
class Accumulator {
 public:
  explicit Accumulator(int32_t width)
      : sums_(static_cast<float*>(std::calloc(size_t(width) + 1, sizeof(float))), std::free) {
    if (!sums_) throw std::bad_alloc();
  }

  void add(const Row& row, float factor) {
    if (touched_.size() < count_ + row.size) touched_.resize(2 * (count_ + row.size));
    float* const sums = sums_.get();
    int32_t* next = touched_.data() + count_;
    for (int64_t k = 0; k < row.size; ++k) {
      const float before = sums[*next = row.columns[k]];
      sums[row.columns[k]] = before + factor * row.values[k];
      next += before == 0;
    }
    count_ = next - touched_.data();
  }

  // Calls visit(value, column) for each sum, and starts again from zero.
  template <class Visit>
  void drain(Visit visit) {
    for (size_t t = 0; t < count_; ++t)
      visit(std::exchange(sums_.get()[touched_[t]], 0.0f), touched_[t]);
    count_ = 0;
  }

 private:
  std::unique_ptr<float, void (*)(void*)> sums_;
  std::vector<int32_t> touched_;
  size_t count_ = 0;
};

// Where each feature stands in one row. It fits the first-level cache, as a full table would not.
class RowIndex {
 public:
  void assign(const Row& row) {
    row_ = row;
    size_t size = 2048;
    while (size < 16 * static_cast<size_t>(row.size)) size *= 2;
    slots_.assign(size, -1);
    for (int32_t k = 0; k < row.size; ++k) slots_[probe(row.columns[k])] = k;
  }

  bool may_have(int32_t feature) const { return slots_[home(feature)] >= 0; }
  int32_t find(int32_t feature) const { return slots_[probe(feature)]; }

 private:
  size_t home(int32_t feature) const {
    return (static_cast<uint64_t>(feature) * 0x9e3779b97f4a7c15ULL >> 32) & (slots_.size() - 1);
  }

  size_t probe(int32_t feature) const {
    size_t at = home(feature);
    while (slots_[at] >= 0 && row_.columns[slots_[at]] != feature)
      at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  Row row_{};
  std::vector<int32_t> slots_;
};

void prefetch_start(const Row& row) {
  __builtin_prefetch(row.columns);
  __builtin_prefetch(row.values);
}

}  // namespace

NewRows top_k(const Matrix& queries, const Matrix& postings, int k, Span<uint8_t> open,
              const StopFlag& stop) {
  require(queries.width() == postings.height() && k > 0, "the index has other features");
  require(open.empty() || open.size == postings.width(), "each item needs one flag");
  NewRows found;
  Accumulator sums(postings.width());
  Highest best(k);
  std::vector<Row> lists;
  for (int32_t q = 0; q < queries.height(); ++q) {
    stop.check();
    const Row query = queries.row(q);
    lists.clear();
    for (int64_t t = 0; t < query.size; ++t) lists.push_back(postings.row(query.columns[t]));
    for (int64_t t = 0; t < query.size; ++t) {
      if (t + 2 < query.size) prefetch_start(lists[t + 2]);
      sums.add(lists[t], query.values[t]);
    }
    best.restart(kLeastPositive);
    sums.drain([&](float sum, int32_t item) {
      if (open.empty() || open[item]) best.offer(sum, item);
    });
    std::vector<Scored>& items = best.result();
    std::sort(items.begin(), items.end(), higher);
    for (const Scored& item : items) found.add(item.index, item.value);
    found.end_row();
  }
  return found;
}

NewRows postings(const Matrix& matrix, Span<int32_t> rows, int64_t longest, const StopFlag& stop) {
  check_indices(rows, matrix.height());
  require(longest > 0, "nothing would be kept");
  // Each feature gets room for twice what it keeps, and is cut back whenever that is full.
  struct List {
    int64_t start;
    int32_t size, room;
    float floor;
  };
  std::vector<List> lists(matrix.width(), List{0, 0, 0, 0});
  for (int32_t r : rows) {
    if (r % 4096 == 0) stop.check();
    for (int32_t feature : matrix.columns(r))
      lists[feature].room += lists[feature].room < 2 * longest;
  }
  int64_t total = 0;
  for (List& list : lists) list.start = std::exchange(total, total + list.room);
  std::vector<Scored> entries(total);
  const auto heavier = [](const Scored& a, const Scored& b) {
    return higher({std::abs(a.value), a.index}, {std::abs(b.value), b.index});
  };
  const auto cut_back = [&](List& list) {
    Scored* const first = &entries[list.start];
    std::nth_element(first, first + (longest - 1), first + list.size, heavier);
    list.size = static_cast<int32_t>(longest);
    list.floor = std::abs(first[longest - 1].value);
  };
  for (int32_t place = 0; place < rows.size; ++place) {
    if (place % 4096 == 0) stop.check();
    const Row row = matrix.row(rows[place]);
    for (int64_t k = 0; k < row.size; ++k) {
      List& list = lists[row.columns[k]];
      if (!(std::abs(row.values[k]) > list.floor)) continue;
      if (list.size == list.room) cut_back(list);
      entries[list.start + list.size++] = {row.values[k], place};
    }
  }
  NewRows result;
  for (List& list : lists) {
    Scored* const first = entries.data() + list.start;
    if (list.size > longest) cut_back(list);
    if (list.floor > 0) std::sort(first, first + list.size, earlier);
    for (int32_t k = 0; k < list.size; ++k) result.add(first[k].index, first[k].value);
    result.end_row();
  }
  return result;
}

NewRows largest_entries(const Matrix& matrix, int64_t k) {
  require(k > 0, "nothing would be kept");
  NewRows kept;
  Highest best(k);
  for (int32_t r = 0; r < matrix.height(); ++r) {
    const Row row = matrix.row(r);
    best.restart(-INFINITY);
    for (int32_t place = 0; place < row.size; ++place) best.offer(row.values[place], place);
    std::vector<Scored>& entries = best.result();
    if (row.size > k) {
      std::sort(entries.begin(), entries.end(), earlier);
    }
    for (const Scored& entry : entries) kept.add(row.columns[entry.index], entry.value);
    kept.end_row();
  }
  return kept;
}

NewRows centroids(const Matrix& matrix, const Pattern& groups, int64_t keep, const StopFlag& stop) {
  require(groups.width() == matrix.height() && keep > 0, "the groups list other rows");
  NewRows result;
  Accumulator sums(matrix.width());
  Highest best(keep);
  for (int32_t g = 0; g < groups.height(); ++g) {
    stop.check();
    for (int32_t member : groups.columns(g)) sums.add(matrix.row(member), 1.0f);
    double squares = 0;
    best.restart(kLeastPositive);
    // The sign travels in the index, so that entries are ranked by size alone.
    sums.drain([&](float sum, int32_t feature) {
      squares += double{sum} * sum;
      best.offer(std::abs(sum), sum < 0 ? ~feature : feature);
    });
    const auto scale = static_cast<float>(1 / std::sqrt(squares));
    for (const auto& [size, index] : best.result()) {
      result.add(index < 0 ? ~index : index, (index < 0 ? -size : size) * scale);
    }
    result.end_row();
  }
  return result;
}

std::vector<float> overlaps(const Matrix& queries, const Pattern& pairs, const Matrix& items,
                            Span<uint8_t> feature_groups, int groups, const StopFlag& stop) {
  require(pairs.height() == queries.height() && pairs.width() == items.height() &&
              queries.width() == items.width() && feature_groups.size == items.width() &&
              groups > 0,
          "the queries, pairs and items do not fit each other");
  std::vector<float> result;
  result.reserve(pairs.size() * groups * 4);
  std::vector<Overlap> sums(groups);
  std::vector<float> largest(groups);
  std::vector<int32_t> query_groups, likely;
  RowIndex index;
  for (int32_t q = 0; q < queries.height(); ++q) {
    stop.check();
    const Row query = queries.row(q);
    index.assign(query);
    query_groups.resize(query.size);
    for (int64_t k = 0; k < query.size; ++k) {
      query_groups[k] = std::min<int>(feature_groups[query.columns[k]], groups - 1);
    }
    for (int32_t number : pairs.columns(q)) prefetch_start(items.row(number));
    for (int32_t number : pairs.columns(q)) {
      const Row item = items.row(number);
      if (static_cast<int64_t>(likely.size()) < item.size) likely.resize(item.size);
      int32_t count = 0;
      for (int32_t k = 0; k < item.size; ++k) {
        likely[count] = k;
        count += index.may_have(item.columns[k]);
      }
      std::fill(sums.begin(), sums.end(), Overlap{});
      std::fill(largest.begin(), largest.end(), 0.0f);
      for (int32_t c = 0; c < count; ++c) {
        const int32_t place = index.find(item.columns[likely[c]]);
        if (place < 0) continue;
        const int group = query_groups[place];
        const float ours = query.values[place], theirs = item.values[likely[c]];
        Overlap& sum = sums[group];
        sum.dot += ours * theirs;
        sum.item_mass += theirs * theirs;
        sum.query_mass += ours * ours;
        sum.place = ours * theirs > largest[group] ? static_cast<float>(place + 1) : sum.place;
        largest[group] = std::max(largest[group], ours * theirs);
      }
      for (const Overlap& sum : sums) {
        result.insert(result.end(), {sum.dot, sum.item_mass, sum.query_mass, sum.place});
      }
    }
  }
  return result;
}

}  // namespace metatd
