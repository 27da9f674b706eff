#include "haralick/cpu/histograms.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "haralick/cpu/histograms.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace chasm::haralick::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Bins have 16 bits and never leave them, so whole words can be added.
using Word = std::uint64_t;
using Bin [[gnu::may_alias]] = std::uint16_t;
using Words = hn::CappedTag<Word, 8>;
constexpr int vector_words = greater<int>(hn::MaxLanes(Words{}), 2);
constexpr int vector_bins = 4 * vector_words;

/// The words that a row starts with, as far as the recipe needs them.
enum Term : std::uint8_t { pairs, s, d, s2, d2, s3, s4, s4_rough, first_optional };

/// Where the parts of a row or a face start, in bins. A row ends at `kinds`. A face goes on with a
/// bin for each kind: 0 is no pair, and those of a symmetric diagonal come before the others.
struct Layout {
    int terms = first_optional;
    int sum, difference, first, second, kinds;
    int diagonal_kind = vector_bins;
    int other_kind;

    Layout(const Recipe& recipe, int span) {
        const Needs& needs = recipe.needs;
        const auto bins = [](bool needed, int count) {
            return needed ? round_up(count, vector_bins) : 0;
        };
        terms += std::popcount(needs.weighted) + (recipe.symmetric ? 0 : 2);
        sum = bins(true, 4 * terms);
        difference = sum + bins(needs.sum, 2 * span + 1);
        first = difference + bins(needs.difference, span + 1);
        second = first + bins(needs.information, span + 1);
        kinds = second + bins(needs.information && !recipe.symmetric, span + 1);
        other_kind = diagonal_kind + bins(recipe.symmetric, span + 1);
    }
};

/// The columns of a row of pairs that some window of the region holds.
Extent needed_pairs(const HistogramScratch& scratch, const PairBox& box, int y) {
    Extent extent;
    for (int row = greater(y - box.size.y + 1, 0); row <= y && row < std::ssize(scratch.centres);
         ++row) {
        extent = {lesser(extent.begin, scratch.centres[row].begin),
                  greater(extent.end, scratch.centres[row].end + box.size.x - 1)};
    }
    return extent;
}

template <Key Kind>
void write_keys(const Tile& tile, const PairBox& box, std::uint16_t* keys) {
    const int count = tile.pair_cells(box);
    const auto lowest = static_cast<std::uint32_t>(tile.lowest);
    const auto span = static_cast<std::uint32_t>(tile.highest - tile.lowest);
    for (int slice = 0; slice < box.size.z; ++slice, keys += count) {
        const std::int32_t* first = tile.first_ends(box, slice);
        const std::int32_t* second = tile.second_ends(box, slice);
        CHASM_INDEPENDENT
        for (int cell = 0; cell < count; ++cell) {
            const std::uint32_t key =
                pair_key(Kind, first[cell] - lowest, second[cell] - lowest, span);
            keys[cell] = lesser(first[cell], second[cell]) == no_level ? 0 : key + 1;
        }
    }
}

/// Numbers the diagonal, and then the keys of some pairs from the most frequent on, so that the
/// bins which matter lie together.
void rank_kinds(const Layout& layout, bool symmetric, int span, std::span<const std::uint16_t> keys,
                HistogramScratch& scratch) {
    std::vector<std::uint16_t>& key_of = scratch.key_of_kind;
    key_of.assign(layout.other_kind, 0);
    std::vector<int> counts(scratch.kind_of_key.size());
    for (std::size_t at = 0; at < keys.size(); at += 2) {
        ++counts[keys[at]];
    }
    for (int level = 0; level <= span && symmetric; ++level) {
        counts[key_of[layout.diagonal_kind + level] = level * (span + 2) + 1] = 0;
    }
    for (int key = 1; key < std::ssize(counts); ++key) {
        if (counts[key] > 0) {
            key_of.push_back(key);
        }
    }
    std::sort(key_of.begin() + layout.other_kind, key_of.end(),
              [&](int a, int b) { return counts[a] > counts[b]; });
    for (std::size_t kind = 0; kind < key_of.size(); ++kind) {
        scratch.kind_of_key[key_of[kind]] = key_of[kind] == 0 ? 0 : kind;
    }
}

void number_kinds(const Plan& plan, const Layout& layout, const Tile& tile, const PairBox& box,
                  HistogramScratch& scratch, std::uint16_t* kinds) {
    const bool symmetric = plan.recipe.symmetric;
    const int count = tile.pair_cells(box);
    (symmetric ? write_keys<Key::unordered> : write_keys<Key::ordered>)(tile, box, kinds);
    if (scratch.key_of_kind.empty()) {
        rank_kinds(layout, symmetric, tile.highest - tile.lowest,
                   {kinds, static_cast<std::size_t>(count) * box.size.z}, scratch);
    }
    std::uint16_t* kind_of = scratch.kind_of_key.data();
    for (int y = 0; y * tile.pitch < count; ++y) {
        const Extent extent = needed_pairs(scratch, box, y);
        for (int slice = 0; slice < box.size.z; ++slice) {
            std::uint16_t* line = kinds + slice * count + y * tile.pitch;
            for (int x = extent.begin; x < extent.end; ++x) {
                if (HWY_UNLIKELY(kind_of[line[x]] == unnumbered)) {
                    kind_of[line[x]] = scratch.key_of_kind.size();
                    scratch.key_of_kind.push_back(line[x]);
                }
                line[x] = kind_of[line[x]];
            }
        }
    }
}

/// `i` and `j` count from the tile's lowest level, and `shift` is that level.
void write_row(const Plan& plan, const Layout& layout, int i, int j, int shift, Word* row) {
    const Recipe& recipe = plan.recipe;
    const std::int64_t sum = i + j + 2 * shift;
    const std::int64_t difference = magnitude(i - j);
    const ClusterSums cluster = cluster_terms(static_cast<std::int32_t>(sum));
    Word* next = std::ranges::copy(
                     std::array<std::int64_t, first_optional>{
                         1, sum, difference, sum * sum, difference * difference,
                         static_cast<std::int64_t>(cluster.s3),
                         static_cast<std::int64_t>(cluster.s4), cluster.s4_rough},
                     row)
                     .out;
    for (int index = 0; index < weighted_feature_count; ++index) {
        if (recipe.needs.weight(index)) {
            *next++ = plan.weights[index * recipe.weight_table_size + difference];
        }
    }
    if (!recipe.symmetric) {
        next[0] = i + shift;
        next[1] = next[0] * next[0];
    }
    const auto count = [&](bool needed, int bin) {
        row[needed ? bin / 4 : 0] += Word{needed} << bin % 4 * 16;
    };
    count(recipe.needs.sum, layout.sum + i + j);
    count(recipe.needs.difference, layout.difference + magnitude(i - j));
    count(recipe.needs.information, layout.first + i);
    count(recipe.needs.information, (recipe.symmetric ? layout.first : layout.second) + j);
}

void write_new_rows(const Plan& plan, const Layout& layout, const Tile& tile,
                    HistogramScratch& scratch) {
    const std::size_t words = layout.kinds / 4;
    const int levels = tile.highest - tile.lowest + 1;
    Word* rows = at_least(scratch.rows, scratch.key_of_kind.size() * words);
    for (std::size_t& kind = scratch.rows_written; kind < scratch.key_of_kind.size(); ++kind) {
        std::fill_n(rows + kind * words, words, 0);
        if (const int key = scratch.key_of_kind[kind] - 1; key >= 0) {
            write_row(plan, layout, key / levels, key % levels,
                      plan.recipe.merged ? 0 : tile.lowest, rows + kind * words);
        }
    }
}

/// One row of a box's pairs, through all its slices, and the faces that it joins or leaves.
struct PairRow {
    const std::uint16_t* kinds;
    std::int64_t slice_cells;
    int depth;
    Extent extent;
    Word* faces;
    std::int64_t face_words;
};

template <bool Joins, int Vectors>
void add_rows(const PairRow pairs, const Word* rows, std::int64_t row_words, std::int64_t first) {
    constexpr std::int64_t lanes = hn::MaxLanes(Words{});
    for (int x = pairs.extent.begin; x < pairs.extent.end; ++x) {
        Word* face = pairs.faces + x * pairs.face_words + first;
        std::array<hn::Vec<Words>, Vectors> sums;
        CHASM_UNROLL
        for (int part = 0; part < Vectors; ++part) {
            sums[part] = hn::Load(Words{}, face + part * lanes);
        }
        const std::uint16_t* kind = pairs.kinds + x;
        int slices = pairs.depth;
        do {
            const Word* row = rows + first + *kind * row_words;
            CHASM_UNROLL
            for (int part = 0; part < Vectors; ++part) {
                const auto term = hn::Load(Words{}, row + part * lanes);
                sums[part] = Joins ? sums[part] + term : sums[part] - term;
            }
            kind += pairs.slice_cells;
        } while (--slices > 0);
        CHASM_UNROLL
        for (int part = 0; part < Vectors; ++part) {
            hn::Store(sums[part], Words{}, face + part * lanes);
        }
    }
}

template <bool Joins, int... Vectors>
constexpr auto row_adders(std::integer_sequence<int, Vectors...> /*counts*/) {
    return std::array{add_rows<Joins, Vectors + 1>...};
}

template <bool Joins>
void change_faces(const PairRow pairs, const Layout& layout, bool joint, const Word* rows) {
    constexpr int lanes = hn::MaxLanes(Words{});
    constexpr auto adders = row_adders<Joins>(std::make_integer_sequence<int, 12>());
    const int words = layout.kinds / 4;
    for (int first = 0; first < words; first += std::ssize(adders) * lanes) {
        adders[lesser<int>((words - first) / lanes, adders.size()) - 1](pairs, rows, words, first);
    }
    for (int slice = 0; slice < pairs.depth && joint; ++slice) {
        const std::uint16_t* kinds = pairs.kinds + slice * pairs.slice_cells;
        for (int x = pairs.extent.begin; x < pairs.extent.end; ++x) {
            reinterpret_cast<Bin*>(pairs.faces + x * pairs.face_words + words)[kinds[x]] +=
                Joins ? 1 : -1;
        }
    }
}

/// `leaving` may be null.
HWY_INLINE void move_window(Word* window, const Word* entering, const Word* leaving, int words) {
    for (int at = 0; at < words; at += hn::MaxLanes(Words{})) {
        const auto sum = hn::Load(Words{}, window + at) + hn::Load(Words{}, entering + at);
        hn::Store(leaving == nullptr ? sum : sum - hn::Load(Words{}, leaving + at), Words{},
                  window + at);
    }
}

HWY_INLINE std::int64_t sum_entries(const Word* words, int first, const std::int64_t* table) {
    const auto* bins = reinterpret_cast<const Bin*>(words) + first;
    std::array<std::int64_t, 2> sums{};
    CHASM_UNROLL
    for (int bin = 0; bin < vector_bins; ++bin) {
        sums[bin % 2] += table[bins[bin]];
    }
    return sums[0] + sums[1];
}

/// The entries of all bins. Where a vector's counts are small, one shuffle looks up a byte of each.
HWY_INLINE std::int64_t sum_entries(const Word* words, int begin, int end,
                                    const CountTable& table) {
    std::int64_t large = 0;
#if HWY_TARGET == HWY_SCALAR
    for (int first = begin; first < end; first += vector_bins) {
        large += sum_entries(words, first, table.entries.data());
    }
    return large;
#else
    const hn::Repartition<std::uint8_t, Words> bytes;
    std::array<hn::Vec<Words>, CountTable::small_bytes> sums;
    sums.fill(hn::Zero(Words{}));
    for (int first = begin; first < end; first += vector_bins) {
        const auto bins = hn::Load(Words{}, words + first / 4);
        if (!hn::AllTrue(Words{}, hn::And(bins, hn::Set(Words{}, 0xfff0fff0fff0fff0)) ==
                                      hn::Zero(Words{}))) {
            large += sum_entries(words, first, table.entries.data());
            continue;
        }
        CHASM_UNROLL
        for (std::size_t byte = 0; byte < sums.size(); ++byte) {
            // The bins' high bytes find the entry of 0, which is 0.
            sums[byte] += hn::SumsOf8(hn::TableLookupBytes(
                hn::LoadDup128(bytes, table.small[byte].data()), hn::BitCast(bytes, bins)));
        }
    }
    auto total = sums.back();
    for (std::size_t byte = sums.size() - 1; byte-- > 0;) {
        total = hn::ShiftLeft<8>(total) + sums[byte];
    }
    return large + static_cast<std::int64_t>(hn::GetLane(hn::SumOfLanes(Words{}, total)));
#endif
}

HWY_INLINE CellCounts measure_bins(const Word* words, int begin, int end) {
    const auto* bins = reinterpret_cast<const Bin*>(words);
    std::int32_t squares = 0;
    std::int16_t largest = 0;
    for (int bin = 0, count = (end - begin) / vector_bins * vector_bins; bin < count; ++bin) {
        const auto pairs = static_cast<std::int16_t>(bins[begin + bin]);
        squares += pairs * pairs;
        largest = greater(largest, pairs);
    }
    return {squares, largest};
}

HWY_INLINE void report_counts(const Layout& layout, int end, const HistogramScratch& scratch,
                              int cell, Counts& counts) {
    const Word* window = scratch.window.data();
    const auto log_sum = [&](int begin, int stop) HWY_ATTR {
        return sum_entries(window, begin, stop, scratch.log_sums);
    };
    counts.sum[cell] = log_sum(layout.sum, layout.difference);
    counts.difference[cell] = log_sum(layout.difference, layout.first);
    counts.first[cell] = log_sum(layout.first, layout.second);
    counts.second[cell] = log_sum(layout.second, layout.kinds);
    if (end > layout.kinds) {
        const int diagonal = layout.kinds + layout.diagonal_kind;
        const int others = layout.kinds + layout.other_kind;
        counts.joint[cell] =
            sum_entries(window, diagonal, others, scratch.diagonal_log_sums) + log_sum(others, end);
        const CellCounts on = measure_bins(window, diagonal, others);
        const CellCounts off = measure_bins(window, others, end);
        counts.cells.sum[cell] = 2 * std::int64_t{on.sum} + off.sum;
        counts.cells.largest[cell] = greater(2 * on.largest, off.largest);
    }
}

void spread_terms(const Recipe& recipe, const Word* terms, std::int64_t pitch, int cells,
                  Sums& sums) {
    const auto take = [&](auto& plane) HWY_ATTR {
        for (int cell = 0; cell < cells; ++cell) {
            plane[cell] = terms[cell * pitch];
        }
        ++terms;
    };
    take(sums.pairs);
    take(sums.s);
    take(sums.d);
    take(sums.s2);
    take(sums.d2);
    take(sums.s3);
    take(sums.s4);
    take(sums.s4_rough);
    for (int index = 0; index < weighted_feature_count; ++index) {
        if (recipe.needs.weight(index)) {
            take(sums.weights[index]);
        }
    }
    if (!recipe.symmetric) {
        take(sums.i);
        take(sums.i2);
    }
}

void count_on_target(const Plan& plan, const Tile& tile, std::span<const PairBox> boxes,
                     HistogramScratch& scratch, Sums& sums, Counts& counts) {
    const Layout layout(plan.recipe, tile.highest - tile.lowest);
    const std::int64_t box_cells = std::int64_t{tile.slice_cells} * plan.recipe.window.z;
    std::uint16_t* kinds = at_least(scratch.kinds, boxes.size() * box_cells);
    // Boxes of one width share their faces.
    std::vector<int> widths;
    for (std::size_t box = 0; box < boxes.size(); ++box) {
        number_kinds(plan, layout, tile, boxes[box], scratch, kinds + box * box_cells);
        if (std::ranges::count(widths, boxes[box].size.x) == 0) {
            widths.push_back(boxes[box].size.x);
        }
    }
    write_new_rows(plan, layout, tile, scratch);
    const bool joint = plan.recipe.needs.joint;
    const int end =
        layout.kinds + (joint ? round_up<int>(scratch.key_of_kind.size(), vector_bins) : 0);
    const int words = end / 4;
    const int term_words = layout.sum / 4;
    scratch.faces.assign(widths.size() * tile.pitch * words, 0);
    Word* window = at_least(scratch.window, words);
    Word* terms = at_least(scratch.terms, tile.cells() * term_words);
    const auto face = [&](std::int64_t set, int x) {
        return scratch.faces.data() + (set * tile.pitch + x) * words;
    };
    const auto pair_row = [&](std::size_t box, int y) {
        return PairRow{kinds + box * box_cells + y * tile.pitch,
                       tile.pair_cells(boxes[box]),
                       boxes[box].size.z,
                       needed_pairs(scratch, boxes[box], y),
                       face(std::ranges::find(widths, boxes[box].size.x) - widths.begin(), 0),
                       words};
    };
    int cell = 0;
    for (int y = 0; y < tile.height; ++y) {
        for (std::size_t box = 0; box < boxes.size(); ++box) {
            if (y > 0) {
                change_faces<false>(pair_row(box, y - 1), layout, joint, scratch.rows.data());
            }
            const int last = y + boxes[box].size.y - 1;
            for (int row = y > 0 ? last : 0; row <= last; ++row) {
                change_faces<true>(pair_row(box, row), layout, joint, scratch.rows.data());
            }
        }
        const auto [begin, stop] = scratch.centres[y];
        std::fill_n(window, words, 0);
        for (int x = begin; x < stop; ++x) {
            for (std::size_t set = 0; set < widths.size(); ++set) {
                if (x > begin) {
                    move_window(window, face(set, x + widths[set] - 1), face(set, x - 1), words);
                }
                for (int column = 0; x == begin && column < widths[set]; ++column) {
                    move_window(window, face(set, x + column), nullptr, words);
                }
            }
            if (tile.rows[y * tile.rows_pitch + x] != no_row) {
                for (int at = 0; at < term_words; at += hn::MaxLanes(Words{})) {
                    hn::Store(hn::Load(Words{}, window + at), Words{},
                              terms + cell * term_words + at);
                }
                report_counts(layout, end, scratch, cell++, counts);
            }
        }
    }
    spread_terms(plan.recipe, terms, term_words, cell, sums);
}

}  // namespace
}  // namespace chasm::haralick::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chasm::haralick::cpu {

HWY_EXPORT(count_on_target);

bool start_histograms(const Plan& plan, const Tile& tile, HistogramScratch& scratch) {
    // A bin holds twice a matrix's pairs. The work for a voxel grows with the square of the levels,
    // and that of sliding with the face of the window.
    const int levels = tile.highest - tile.lowest + 1;
    const std::int64_t face = plan.most_pairs / plan.recipe.window.x;
    if (plan.most_pairs > INT16_MAX || levels > 255 || levels * levels > 200 * face) {
        return false;
    }
    for (std::int64_t pairs = std::ssize(scratch.log_sums.entries); pairs < std::ssize(plan.logs);
         ++pairs) {
        scratch.log_sums.add(pairs * plan.logs[pairs]);
        if (pairs % 2 == 0) {
            scratch.diagonal_log_sums.add(pairs * plan.logs[pairs] / 2);
        }
    }
    scratch.kind_of_key.assign(levels * levels + 1, unnumbered);
    scratch.key_of_kind.clear();
    scratch.rows_written = 0;
    scratch.centres.assign(tile.height, {});
    for_each_voxel({{}, {tile.width, tile.height, 1}}, [&](Index3 at) {
        if (tile.rows[at.y * tile.rows_pitch + at.x] != no_row) {
            scratch.centres[at.y] = {std::min(scratch.centres[at.y].begin, at.x), at.x + 1};
        }
    });
    return true;
}

void count_histograms(const Plan& plan, const Tile& tile, std::span<const PairBox> boxes,
                      HistogramScratch& scratch, Sums& sums, Counts& counts) {
    HWY_DYNAMIC_DISPATCH(count_on_target)(plan, tile, boxes, scratch, sums, counts);
}

}  // namespace chasm::haralick::cpu
#endif
