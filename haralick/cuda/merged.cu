// One matrix of all directions. A warp takes a line of up to 32 voxels along x, as in sliding.cu.
// The keys under such a line may be too many for shared memory, so each warp also has a hash table
// in global memory.

#include <algorithm>

#include "haralick/cuda/key_table.cuh"
#include "haralick/cuda/line_sums.cuh"
#include "haralick/formulas/merged_moments.hpp"

namespace chasm::haralick::cuda {
namespace {

constexpr int shared_slots = 4096;

CHASM_SHARED std::int64_t key_count(const Recipe& recipe, Key key) {
    const std::uint32_t span = recipe.weight_table_size - 1;
    return std::int64_t{1} + pair_key(key, span, key == Key::difference ? 0 : span, span);
}

/// The pairs of one direction along a line of a window, as offsets in the levels.
struct alignas(16) PairLine {
    int first;
    int partner;
    int width;
};

/// Of all directions.
struct PairLines {
    const PairLine* lines;
    int count;
};

struct MergedCounts {
    std::int64_t log_sum = 0;
    WideCellCounts cells;
};

/// Slides one table of counts along a line. Key::lower stands for both ends of each pair.
class LineCounter {
public:
    __device__ LineCounter(const Job& job, const Tile& tile, const Line& line, Key key,
                           const KeyTable& room, PairLines pairs)
        : job_(job), tile_(tile), line_(line), key_(key), table_(room), pairs_(pairs) {
        const std::int64_t keys = key_count(job.recipe, key);
        table_.dense = keys <= shared_slots || keys <= room.slots;
        table_.slots = table_.dense ? keys : room.slots;
        table_.counts = keys <= shared_slots ? gpu::shared_memory<unsigned>() : room.counts;
    }

    /// Of each lane's window. The whole warp calls it.
    __device__ __forceinline__ MergedCounts slide() const {
        __syncwarp();
        gpu::share_in_block(static_cast<int>(table_.slots), [&](int slot) {
            table_.counts[slot] = 0;
            if (!table_.dense) {
                table_.holders[slot] = 0;
            }
        });
        const bool wants_largest = key_ == job_.recipe.joint_key() &&
                                   has_bit(job_.totalled, static_cast<int>(Feature::joint_maximum));
        MergedCounts own;
        MergedCounts part;
        int largest = 0;
        CHASM_NO_UNROLL
        for (int window = line_.first; window <= line_.last; ++window) {
            // Pairs leave first, so that no count exceeds a window's.
            const int dropped =
                window == line_.first ? 0 : change(window - 1, Columns::first, part);
            const int added = window == line_.first ? change(window, Columns::all, part)
                                                    : change(window, Columns::last, part);
            if (wants_largest) {
                largest = gpu::warp_max(dropped) < greater(largest, 1)
                              ? greater(largest, gpu::warp_max(added))
                              : largest_count(window);
            }
            const MergedCounts all{gpu::warp_sum(part.log_sum),
                                   {gpu::warp_sum(part.cells.sum), largest}};
            own = gpu::lane_index() == window ? all : own;
        }
        return own;
    }

private:
    enum class Columns : std::uint8_t { first, last, all };

    /// The lanes share out the calls of `visit(key, increment)` for some of a window's pairs.
    template <class Visit>
    __device__ __forceinline__ void for_each_item(int window, Columns columns, Visit visit) const {
        const std::uint32_t span = job_.recipe.weight_table_size - 1;
        const std::uint32_t origin = (span + 1) / 2;
        // Each pair_key() is linear in the two ends, sorted or not.
        const bool sorts = key_ == Key::difference || key_ == Key::unordered || key_ == Key::lower;
        const std::uint32_t second_factor = pair_key(key_, 0, 1, span);
        const std::uint32_t first_factor = pair_key(key_, 1, 1, span) - second_factor;
        const auto take = [&](const std::int32_t* first, int partner) {
            const std::int32_t i = first[0];
            const std::int32_t j = first[partner];
            if (lesser(i, j) != no_level) {
                const std::uint32_t one = (sorts ? lesser(i, j) : i) + origin;
                const std::uint32_t other = (sorts ? greater(i, j) : j) + origin;
                visit(one * first_factor + other * second_factor,
                      key_ == Key::unordered && i == j ? 2 : 1);
                if (key_ == Key::lower) {
                    visit(other, 1);
                }
            }
        };
        __syncwarp();
        for (int index = gpu::lane_index(); index < pairs_.count; index += gpu::warp_size) {
            const PairLine own = pairs_.lines[index];
            const std::int32_t* first = tile_.corner + window + own.first;
            if (columns != Columns::all) {
                take(first + (columns == Columns::last ? own.width - 1 : 0), own.partner);
            }
            CHASM_NO_UNROLL
            for (int x = 0; columns == Columns::all && x < own.width; ++x) {
                take(first + x, own.partner);
            }
        }
    }

    /// A window's first column leaves, and others join. An atomic returns the count that it
    /// changed, so the lanes' parts add up to the same in any order. Returns the lane's largest
    /// count with such an item.
    __device__ __forceinline__ int change(int window, Columns columns, MergedCounts& part) const {
        const int sign = columns == Columns::first ? -1 : 1;
        int touched = 0;
        for_each_item(window, columns, [&](std::uint32_t key, int increment) {
            const int without =
                static_cast<int>(table_.add(key, sign * increment)) + lesser(sign, 0) * increment;
            part.log_sum += sign * job_.symmetric_gains[2 * without + increment / 2];
            part.cells.sum += sign * (2 * without + increment);
            touched = greater(touched, without + increment);
        });
        return touched;
    }

    __device__ __forceinline__ int largest_count(int window) const {
        int largest = 0;
        for_each_item(window, Columns::all, [&](std::uint32_t key, int /*increment*/) {
            largest = greater(largest, static_cast<int>(table_.add(key, 0)));
        });
        return gpu::warp_max(largest);
    }

    const Job& job_;
    const Tile& tile_;
    const Line& line_;
    Key key_;
    KeyTable table_;
    PairLines pairs_;
};

__device__ __forceinline__ MergedSums merged_sums(const Job& job, const Tile& tile,
                                                  const Line& line) {
    MergedSums merged;
    const auto add = [&](const PairSums& sums) {
        merged.add(sums.moments(), sums.cluster());
        CHASM_UNROLL
        for (int index = 0; index < weighted_feature_count; ++index) {
            merged.add_weight(index, sums.weight(index));
        }
    };
    // Where the sums of all pairs fit, directions of one width share their running totals.
    const bool shares =
        is_narrow(job.recipe) && voxel_count(job.recipe.window) * job.direction_count <= 10000;
    CHASM_NO_UNROLL
    for (int group = 0; group < (shares ? job.recipe.window.x : job.direction_count); ++group) {
        const int width = shares ? group + 1 : job.directions[group].size.x;
        int first = shares ? 0 : group;
        while (first < job.direction_count && job.directions[first].size.x != width) {
            ++first;
        }
        if (first == job.direction_count) {
            continue;
        }
        add(window_sums(job, line, width, [&](int x, bool is_wanted) {
            if (!shares) {
                return column_sums<false, false>(job, tile, line, job.directions[first], x,
                                                 is_wanted);
            }
            PairSums all;
            CHASM_NO_UNROLL
            for (int direction = first; direction < job.direction_count; ++direction) {
                if (const PairBox box = job.directions[direction]; box.size.x == width) {
                    all.combine(job.recipe,
                                column_sums<true, true>(job, tile, line, box, x, is_wanted),
                                [](auto sum, auto own) { return sum + own; });
                }
            }
            return all;
        }));
    }
    return merged;
}

/// `room` is for all blocks of the launch, each with that many slots.
__global__ void __launch_bounds__(gpu::warp_size, 8)
    merged_kernel(const Job job, const std::int32_t origin, KeyTable room, const PairLines lines,
                  std::int64_t first_block) {
    const int lane = gpu::lane_index();
    const Index3 start = tile_start(job.size, {gpu::warp_size, 1, 1}, first_block);
    const std::int32_t row = job.row_at(start + Index3{lane, 0, 0});
    const int first = -gpu::warp_max(row != no_row ? -lane : -gpu::warp_size);
    const Line line{0, first, gpu::warp_max(row != no_row ? lane : -1)};
    if (line.is_empty()) {
        return;
    }
    const Tile tile{job.levels + linear_index(start, job.levels_size()), job.levels_size(), {}};
    room.counts += gpu::block_index() * room.slots;
    room.holders += gpu::block_index() * room.slots;

    const Recipe& recipe = job.recipe;
    VoxelTotals totals;
    const MergedSums sums = merged_sums(job, tile, line);
    const std::int32_t pairs = sums.pairs();
    const auto add = totals.next_direction(pairs > 0);
    sums.add_features(recipe, origin, add);

    const std::int64_t most = pairs * job.logs[pairs];
    const auto count = [&](Key key) {
        return LineCounter(job, tile, line, key, room, lines).slide();
    };
    if (recipe.needs.sum) {
        add(Feature::sum_entropy, entropy_of(total_entropy(most, count(Key::sum).log_sum), pairs));
    }
    if (recipe.needs.difference) {
        add(Feature::difference_entropy,
            entropy_of(total_entropy(most, count(Key::difference).log_sum), pairs));
    }
    if (recipe.needs.joint) {
        const std::int32_t entries = recipe.symmetric ? 2 : 1;
        // With these constants, the usual matrix gets a loop of its own.
        const MergedCounts joint =
            recipe.symmetric && key_count(recipe, Key::unordered) <= shared_slots
                ? count(Key::unordered)
                : count(recipe.joint_key());
        add_joint_features(
            entropy_of(total_entropy(most_for_matrix(most, pairs, entries), joint.log_sum), pairs),
            joint.cells, pairs, entries, add);
        if (recipe.needs.information) {
            const std::int64_t ends = count(recipe.symmetric ? Key::lower : Key::first).log_sum;
            totals.add_information(job, pairs, joint.log_sum, ends,
                                   recipe.symmetric ? 0 : count(Key::second).log_sum);
        }
    }
    totals.store(job, row);
}

}  // namespace

void launch_merged(const Job& job, std::int32_t origin, std::span<const PairBox> directions,
                   const gpu::Stream& stream) {
    std::int64_t swept = 0;
    std::vector<PairLine> pair_lines;
    const auto offset = [&](Index3 at) {
        return static_cast<int>(linear_index(at, job.levels_size()));
    };
    for (const PairBox& box : directions) {
        for_each_voxel({box.start, {1, box.size.y, box.size.z}}, [&](Index3 at) {
            pair_lines.push_back({offset(at), offset(box.offset), box.size.x});
        });
        swept += voxel_count(box.size + Index3{gpu::warp_size - 1, 0, 0});
    }
    const Needs& needs = job.recipe.needs;
    const std::int64_t keys =
        needs.counts() ? key_count(job.recipe, needs.joint ? Key::ordered : Key::sum) : 0;
    // Both ends of each pair may bring a key.
    const std::int64_t slots = keys <= shared_slots ? 0 : std::min(keys, swept * 5 / 2);
    const std::int64_t lines = voxel_count(tile_counts(job.size, {gpu::warp_size, 1, 1}));
    constexpr std::int64_t most_slots = 1 << 24;
    const std::int64_t at_once = std::min(
        {lines, std::max<std::int64_t>(most_slots / (slots + 1), 1),
         stream.resources().multiprocessors *
             std::max<std::int64_t>(gpu::most_work_for_multiprocessor / (4000 * swept), 1)});
    const gpu::Buffer<PairLine> on_card(pair_lines, stream);
    const gpu::Buffer<unsigned> counts(stream.resources(), at_once * slots + 1);
    const gpu::Buffer<KeyTable::Holder> holders(stream.resources(), at_once * slots + 1);
    constexpr std::size_t bytes = std::max<std::size_t>(
        shared_slots * sizeof(unsigned), gpu::warp_size * VoxelTotals::staging_bytes);
    for (std::int64_t first = 0; first < lines; first += at_once) {
        gpu::launch(merged_kernel, {std::min(at_once, lines - first), gpu::warp_size, bytes},
                    stream, job, origin, {holders.data(), counts.data(), slots, false},
                    {on_card.data(), static_cast<int>(pair_lines.size())}, first);
    }
    // The tables go back to the pool.
    stream.wait();
}

}  // namespace chasm::haralick::cuda
