#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/parallel.hpp"
#include "haralick/pair_counts.hpp"

namespace chasm::haralick {
namespace {

/// The ends of the pairs that start on one line.
struct Line {
    const std::int32_t* first;
    const std::int32_t* second;
    const std::uint8_t* first_inside;
    const std::uint8_t* second_inside;
    int length;
};

/// `first` is inside the region.
const std::uint8_t* last_inside(const std::uint8_t* first, const std::uint8_t* end) {
    constexpr std::array<std::uint8_t, 8> outside{};
    while (end - first > 8 && std::memcmp(end - 8, outside.data(), 8) == 0) {
        end -= 8;
    }
    while (*--end == 0) {
    }
    return end;
}

template <class Visit>
void for_each_line(const PairSet& pairs, const Box& part, const Visit& visit) {
    const LevelImage& image = pairs.image;
    for (const Index3 offset : pairs.offsets) {
        const Box seconds = clipped({part.start + offset, part.size}, image.levels.size());
        for_each_voxel(
            {seconds.start, {std::min(seconds.size.x, 1), seconds.size.y, seconds.size.z}},
            [&](Index3 at) {
                // Most of a lesion's box lies beyond the ends of its lines.
                const std::uint8_t* inside = &image.region[at];
                const auto* first =
                    static_cast<const std::uint8_t*>(std::memchr(inside, 1, seconds.size.x));
                if (first != nullptr) {
                    const std::uint8_t* last = last_inside(first, inside + seconds.size.x);
                    at.x += static_cast<int>(first - inside);
                    visit(Line{&image.levels[at - offset], &image.levels[at],
                               &image.region[at - offset], first,
                               static_cast<int>(last - first) + 1});
                }
            });
    }
}

/// Each worker fills a matrix of its own. One more cell takes what is no pair.
KeyCounts count_densely(const PairSet& pairs, const std::vector<Box>& parts, int threads) {
    const std::uint32_t levels = pairs.span() + 1;
    const std::uint32_t cells = levels * levels;
    const std::uint32_t origin = static_cast<std::uint32_t>(pairs.image.lowest) * (levels + 1);
    std::vector<std::vector<std::int64_t>> matrices(threads);
    parallel_for(std::ssize(parts), threads, [&](std::int64_t part, int worker) {
        matrices[worker].resize(cells + 1);
        std::int64_t* matrix = matrices[worker].data();
        // Lines may be short, so the keys of several are counted together.
        constexpr int batch = 2048;
        std::vector<std::uint32_t> scratch(batch + parts[part].size.x);
        int filled = 0;
        const auto count_keys = [&, keys = scratch.data()] {
            // Four distant places at a time, since neighbors often wait for one counter.
            const int quarter = filled / 4;
            for (int x = 0; x < quarter; ++x) {
                CHASM_UNROLL
                for (int run = 0; run < 4; ++run) {
                    ++matrix[keys[run * quarter + x]];
                }
            }
            std::for_each(keys + 4 * quarter, keys + std::exchange(filled, 0),
                          [=](std::uint32_t key) { ++matrix[key]; });
        };
        for_each_line(pairs, parts[part], [&, levels, cells, origin](const Line line) {
            std::uint32_t* keys = &scratch[filled];
            CHASM_INDEPENDENT
            for (int x = 0; x < line.length; ++x) {
                const std::uint32_t key =
                    static_cast<std::uint32_t>(line.first[x]) * levels + line.second[x] - origin;
                keys[x] = (line.first_inside[x] & line.second_inside[x]) != 0 ? key : cells;
            }
            filled += line.length;
            if (filled >= batch) {
                count_keys();
            }
        });
        count_keys();
    });
    std::erase_if(matrices, [](const auto& matrix) { return matrix.empty(); });
    KeyCounts counts;
    for (std::uint32_t i = 0; i < levels; ++i) {
        for (std::uint32_t j = pairs.symmetric ? i : 0; j < levels; ++j) {
            std::int64_t count = 0;
            for (const std::vector<std::int64_t>& matrix : matrices) {
                count += matrix[i * levels + j] +
                         (pairs.symmetric && i != j ? matrix[j * levels + i] : 0);
            }
            if (count > 0) {
                counts.push_back({i * levels + j, count});
            }
        }
    }
    return counts;
}

KeyCounts tally(std::vector<std::uint32_t> keys, std::int64_t key_count) {
    constexpr int digit_bits = 11;
    std::vector<std::uint32_t> sorted(keys.size());
    for (int shift = 0; (key_count - 1) >> shift != 0; shift += digit_bits) {
        std::array<std::uint32_t, 1 << digit_bits> next{};
        for (const std::uint32_t key : keys) {
            ++next[(key >> shift) % next.size()];
        }
        std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
        for (const std::uint32_t key : keys) {
            sorted[next[(key >> shift) % next.size()]++] = key;
        }
        std::swap(keys, sorted);
    }
    KeyCounts counts;
    for (const std::uint32_t key : keys) {
        if (counts.empty() || counts.back().key != key) {
            counts.push_back({key, 0});
        }
        ++counts.back().count;
    }
    return counts;
}

/// Each worker gathers about `run_keys` keys, sorts them, and merges their counts into a list of
/// its own.
KeyCounts count_sparsely(const PairSet& pairs, KeyBand band, std::int64_t run_keys, int threads) {
    const std::uint32_t levels = pairs.span() + 1;
    const auto lowest = static_cast<std::uint32_t>(pairs.image.lowest);
    const bool symmetric = pairs.symmetric;
    const auto first = static_cast<std::uint32_t>(band.first);
    const auto last = static_cast<std::uint32_t>(band.end - 1 - band.first);
    const std::vector<Box> parts =
        raster_chunks(pairs.box, divide_up(1 << 15, std::ssize(pairs.offsets)));
    std::vector<KeyCounts> lists(threads);
    std::vector<std::vector<std::uint32_t>> gathered(threads);
    const auto count_gathered = [&](std::int64_t worker) {
        lists[worker] =
            merged(lists[worker], tally(std::exchange(gathered[worker], {}), pairs.key_count()));
    };
    parallel_for(std::ssize(parts), threads, [&](std::int64_t part, int worker) {
        if (worker == 0) {
            pairs.limits.progress(0);
        }
        std::vector<std::uint32_t>& keys = gathered[worker];
        const std::size_t earlier = keys.size();
        keys.resize(earlier + voxel_count(parts[part].size) * pairs.offsets.size() + 1);
        std::uint32_t* next = &keys[earlier];
        for_each_line(pairs, parts[part], [&](const Line line) {
            for (int x = 0; x < line.length; ++x) {
                const std::uint32_t i = line.first[x] - lowest;
                const std::uint32_t j = line.second[x] - lowest;
                const std::uint32_t key =
                    symmetric ? std::min(i, j) * levels + std::max(i, j) : i * levels + j;
                *next = key;
                next +=
                    line.first_inside[x] & line.second_inside[x] & (key - first <= last ? 1 : 0);
            }
        });
        keys.resize(next - keys.data());
        if (std::ssize(keys) >= run_keys) {
            count_gathered(worker);
        }
    });
    parallel_for(threads, threads,
                 [&](std::int64_t list, int /*worker*/) { count_gathered(list); });
    return std::accumulate(lists.begin(), lists.end(), KeyCounts{}, merged);
}

}  // namespace

KeyCounts count_pairs_cpu(const PairSet& pairs, int threads, KeyBand band) {
    const std::int64_t most_pairs = voxel_count(pairs.box.size) * std::ssize(pairs.offsets);
    const std::int64_t room = pairs.limits.memory_bytes / 64;
    // A dense matrix repays clearing and reading it only when the pairs could fill it.
    if (band.first == 0 && band.end >= pairs.key_count() &&
        pairs.key_count() <=
            std::min(most_pairs + 4096, std::min<std::int64_t>(32 << 20, 2 * room) / threads)) {
        return count_densely(pairs, raster_chunks(pairs.box, 1 << 15), threads);
    }
    return count_sparsely(pairs, band,
                          std::clamp<std::int64_t>(room / 2 / threads, 1 << 12, 1 << 22), threads);
}

}  // namespace chasm::haralick
