#include "evidence/retrieval.hpp"

#include <cmath>
#include <numeric>

#include "core/sums.hpp"

namespace metatd {
namespace {

constexpr int kStride = 8;  // A search looks at the weight of one posting in so many.

// The heaviest first, and the rest in falling bands of weight. A sort would take far longer.
void order_roughly(Scored* entries, int32_t count, std::vector<Scored>& spare) {
  constexpr int kBands = 32;
  int32_t top = 0;
  for (int32_t k = 1; k < count; ++k) {
    top = std::abs(entries[k].value) > std::abs(entries[top].value) ? k : top;
  }
  if (top > 0) std::swap(entries[0], entries[top]);
  if (count <= kStride) return;
  const auto band = [heaviest = std::abs(entries[0].value)](const Scored& entry) {
    const float share = std::abs(entry.value) / heaviest;
    return share < 1 ? static_cast<int>((1 - share) * (kBands - 1)) : 0;
  };
  int32_t places[kBands] = {};
  spare.assign(entries, entries + count);
  for (const Scored& entry : spare) ++places[band(entry)];
  std::exclusive_scan(places, places + kBands, places, 0);
  for (const Scored& entry : spare) entries[places[band(entry)]++] = entry;
}

}  // namespace

NewRows top_k(const Matrix& queries, const Lookup& lookup, const StopFlag& stop) {
  const PackedRows& postings = lookup.postings;
  require(queries.width() == postings.height() && lookup.count > 0, "the index has other features");
  require(lookup.open.empty() || lookup.open.size == postings.width(), "each item needs one flag");
  struct List {
    const int32_t *first, *end;
    float factor;
  };
  NewRows found;
  Sums sums(postings.width());
  std::vector<List> lists;
  postings.with_values([&](auto value_of) {
    for (int32_t q = 0; q < queries.height(); ++q) {
      stop.check();
      const Row query = queries.row(q);
      lists.resize(query.size);
      size_t count = 0;
      for (int64_t t = 0; t < query.size; ++t) {
        const Span<int32_t> entries = postings.entries(query.columns[t]);
        __builtin_prefetch(entries.data);
        lists[count] = {entries.begin(), entries.end(), query.values[t]};
        count += !entries.empty();
      }
      lists.resize(count);
      float least = 0;
      for (const List& list : lists) {
        least = std::max(least, lookup.slight * std::abs(list.factor * value_of(list.first)));
      }
      int64_t entries = 0;
      count = 0;
      for (const List& list : lists) {
        const bool counts = std::abs(list.factor * value_of(list.first)) >= least;
        entries += counts * (list.end - list.first);
        lists[count] = list;
        count += counts;
      }
      const auto fill = [&, mask = postings.mask(), least, value_of](auto add) {
        for (size_t t = 0; t < count; ++t) {
          const List &ahead = lists[std::min(t + 3, count - 1)], list = lists[t];
          for (int64_t k = 16; k < 80; k += 16) {
            __builtin_prefetch(ahead.first + std::min(k, ahead.end - ahead.first));
          }
          for (const int32_t* entry = list.first; entry < list.end;) {
            if (std::abs(list.factor * value_of(entry)) < least) break;
            const int32_t* const end = entry + std::min<int64_t>(kStride, list.end - entry);
            for (; entry < end; ++entry) add(*entry & mask, list.factor * value_of(entry));
          }
        }
      };
      sums.best(entries, fill, lookup.count, lookup.open, found);
    }
  });
  return found;
}

NewRows postings(const Matrix& matrix, Span<int32_t> rows, int64_t longest, float slight,
                 const StopFlag& stop) {
  check_indices(rows, matrix.height());
  require(longest > 0, "nothing would be kept");
  // Each feature gets room for half as much again as it keeps, and is cut back whenever that is
  // full.
  struct List {
    int64_t start;
    int32_t size, room;
    float floor;
  };
  std::vector<List> lists(matrix.width(), List{0, 0, 0, 0});
  for (int32_t r : rows) {
    if (r % 4096 == 0) stop.check();
    for (int32_t feature : matrix.columns(r))
      lists[feature].room += lists[feature].room <= longest + longest / 2;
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
    float least = 0;
    for (int64_t k = 0; k < row.size; ++k)
      least = std::max(least, slight * std::abs(row.values[k]));
    for (int64_t k = 0; k < row.size; ++k) {
      List& list = lists[row.columns[k]];
      if (!(std::abs(row.values[k]) > std::max(list.floor, least))) continue;
      if (list.size == list.room) cut_back(list);
      entries[list.start + list.size++] = {row.values[k], place};
    }
  }
  NewRows result;
  std::vector<Scored> spare;
  result.offsets.reserve(lists.size() + 1);
  result.columns.reserve(total);
  result.values.reserve(total);
  for (List& list : lists) {
    Scored* const first = entries.data() + list.start;
    if (list.size > longest) cut_back(list);
    order_roughly(first, list.size, spare);
    for (int32_t k = 0; k < list.size; ++k) result.add(first[k].index, first[k].value);
    result.end_row();
  }
  return result;
}

std::pair<std::vector<int32_t>, float> pack_rows(const Matrix& matrix, int bits) {
  require(bits > 0 && bits <= 20, "a bad number of bits");
  const int64_t unit = int64_t{PackedRows::mask_for(matrix.width())} + 1;
  // A narrow matrix gets more, since a stored step must be small.
  const int64_t wanted_units = std::max<int64_t>((1 << bits) - 1, 4096 / unit);
  const auto most_units = static_cast<float>(std::min(INT32_MAX / unit, wanted_units));
  require(most_units >= 1, "a matrix is too wide to be packed");
  float largest = 1e-9f;
  for (int32_t r = 0; r < matrix.height(); ++r) {
    const Row row = matrix.row(r);
    for (int64_t k = 0; k < row.size; ++k) {
      require(std::abs(row.values[k]) < 1e9f, "a value is out of range");
      largest = std::max(largest, std::abs(row.values[k]));
    }
  }
  const float scale = most_units / largest;
  std::vector<int32_t> entries(matrix.size());
  for (int32_t r = 0; r < matrix.height(); ++r) {
    const Row row = matrix.row(r);
    for (int64_t k = 0; k < row.size; ++k) {
      const auto units =
          static_cast<int64_t>(row.values[k] * scale + std::copysign(0.5f, row.values[k]));
      entries[matrix.start(r) + k] = static_cast<int32_t>(units * unit + row.columns[k]);
    }
  }
  return {std::move(entries), 1 / (scale * unit)};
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
  Sums sums(matrix.width());
  Highest best(keep);
  for (int32_t g = 0; g < groups.height(); ++g) {
    stop.check();
    int64_t entries = 0;
    for (int32_t member : groups.columns(g)) entries += matrix.columns(member).size;
    const int64_t count = sums.collect(entries, [&](auto add) {
      for (int32_t member : groups.columns(g)) {
        const Row row = matrix.row(member);
        for (int64_t k = 0; k < row.size; ++k) add(row.columns[k], row.values[k]);
      }
    });
    double squares = 0;
    best.restart(kLeastPositive);
    // The sign travels in the index, so that entries are ranked by size alone.
    for (int64_t k = 0; k < count; ++k) {
      const float sum = sums.values()[k];
      squares += double{sum} * sum;
      best.offer(std::abs(sum), sum < 0 ? ~sums.items()[k] : sums.items()[k]);
    }
    const auto scale = static_cast<float>(1 / std::sqrt(squares));
    for (const auto& [size, index] : best.result()) {
      result.add(index < 0 ? ~index : index, (index < 0 ? -size : size) * scale);
    }
    result.end_row();
  }
  return result;
}

Overlaps::Overlaps(const PackedRows& items, Span<uint8_t> feature_groups, int groups)
    : items_(items), feature_groups_(feature_groups) {
  require(feature_groups.size == items.width() && groups > 0 && groups < 256,
          "each feature needs a group");
  sums_.resize(groups + 1);
}

void Overlaps::start(const Row& query) {
  for (size_t t = 1; t < terms_.size(); ++t) table_[terms_[t].feature & (table_.size() - 1)] = 0;
  size_t size = std::max<size_t>(table_.size(), 4096);
  while (size < 2 * static_cast<size_t>(query.size)) size *= 2;
  table_.resize(size, 0);
  terms_.resize(query.size + 1);
  const auto last_group = static_cast<uint8_t>(sums_.size() - 2);
  for (int32_t k = 0; k < query.size; ++k) {
    const int32_t feature = query.columns[k];
    const int32_t next = std::exchange(table_[feature & (size - 1)], k + 1);
    terms_[k + 1] = {feature, next, query.values[k],
                     std::min(feature_groups_[feature], last_group)};
  }
}

int64_t Overlaps::terms_in(int group) const {
  const auto is_in = [&](const Term& term) { return term.group == group; };
  return std::count_if(terms_.begin() + 1, terms_.end(), is_in);
}

void Overlaps::prefetch(int32_t item) const {
  const Span<int32_t> entries = items_.entries(item);
  for (int64_t k = 0; k < std::min<int64_t>(entries.size, 64); k += 16) {
    __builtin_prefetch(entries.data + k);
  }
}

template <bool kInFull>
const std::vector<Overlap>& Overlaps::with(int32_t item) {
  const Span<int32_t> entries = items_.entries(item);
  const int32_t mask = items_.mask(), low_bits = mask & static_cast<int32_t>(table_.size() - 1);
  if (static_cast<int64_t>(likely_.size()) < entries.size) likely_.resize(entries.size);
  const int32_t* const table = table_.data();
  const Term* const terms = terms_.data();
  int32_t* __restrict const likely = likely_.data();
  int64_t count = 0;
  for (int32_t k = 0; k < entries.size; ++k) {
    likely[count] = k;
    count += table[entries[k] & low_bits] != 0;
  }
  std::fill(sums_.begin(), sums_.end(), Overlap{});
  items_.with_values([&, sums = sums_.data()](auto value_of) {
    for (int64_t c = 0; c < count; ++c) {
      const int32_t* const entry = &entries[likely[c]];
      const int32_t feature = *entry & mask;
      int32_t place = table[feature & low_bits];
      while (terms[place].next && terms[place].feature != feature) place = terms[place].next;
      // Another feature with those low bits adds zeros, which costs less than a branch.
      const float is_shared = terms[place].feature == feature;
      const float ours = is_shared * terms[place].value, theirs = is_shared * value_of(entry);
      Overlap& sum = sums[terms[place].group];
      sum.dot += ours * theirs;
      sum.query_mass += ours * ours;
      if constexpr (!kInFull) continue;
      sum.item_mass += theirs * theirs;
      const float is_larger = ours * theirs > sum.largest;
      sum.place += is_larger * (static_cast<float>(place) - sum.place);
      sum.largest = std::max(sum.largest, ours * theirs);
    }
  });
  Overlap& all = sums_.back();
  for (size_t group = 0; group + 1 < sums_.size(); ++group) {
    all.dot += sums_[group].dot;
    all.item_mass += sums_[group].item_mass;
    all.query_mass += sums_[group].query_mass;
  }
  return sums_;
}

template const std::vector<Overlap>& Overlaps::with<true>(int32_t);
template const std::vector<Overlap>& Overlaps::with<false>(int32_t);

}  // namespace metatd
