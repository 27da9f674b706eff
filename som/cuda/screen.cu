#include "som/cuda/screen.cuh"

#include <bit>

#include "gpu/kernel.cuh"
#include "som/cuda/best.cuh"

namespace chasm::som::cuda {
namespace {

constexpr int block_threads = 128;
constexpr int thread_samples = 2;
/// Units are screened in groups, which give a word with a bit for each. A thread keeps the words of
/// a batch of groups, and then takes all of its candidates in one loop.
constexpr int group_units = 32;
constexpr int batch_groups = 16;
constexpr float most_steps = 127;

using gpu::Packed;

template <int Words>
using Row = Packed<float, 4 * Words>;

__device__ __forceinline__ int add_byte_products(int first, int second, int sum) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 610
    for (int shift = 0; shift < 32; shift += 8) {
        sum += static_cast<std::int8_t>(first >> shift) * static_cast<std::int8_t>(second >> shift);
    }
    return sum;
#else
    return __dp4a(first, second, sum);
#endif
}

/// A sample or unit on the grid.
template <int Words>
struct Point {
    Packed<std::int32_t, Words> bytes{};
    /// How far it moved, in steps.
    float rounding = 0;

    Point() = default;
    __device__ __forceinline__ Point(const Row<Words>& row, const Grid& grid) {
        float squares = 0;
        CHASM_UNROLL
        for (int feature = 0; feature < 4 * Words; ++feature) {
            const float exact = (row.values[feature] - grid.centre[feature]) * grid.steps_per_unit;
            // The sum has the nearest whole number in its lowest byte.
            const float shifted = std::fmin(std::fmax(exact, -most_steps), +most_steps) + 0x1.8p23F;
            const float moved = exact - (shifted - 0x1.8p23F);
            squares = std::fma(moved, moved, squares);
            std::int32_t& word = bytes.values[feature / 4];
            word = static_cast<std::int32_t>(
                __byte_perm(word, portable::bit_cast<unsigned>(shifted), 0x4321));
        }
        rounding = std::sqrt(squares);
    }

    __device__ __forceinline__ int add_product(const Packed<std::int32_t, Words>& other,
                                               int sum) const {
        CHASM_UNROLL
        for (int word = 0; word < Words; ++word) {
            sum = add_byte_products(bytes.values[word], other.values[word], sum);
        }
        return sum;
    }
};

/// `first` is the first feature, and the others follow `Lanes` apart.
template <int Words, int Lanes>
__device__ __forceinline__ Row<Words> read_row(const float* first) {
    Row<Words> row;
    CHASM_UNROLL
    for (int feature = 0; feature < 4 * Words; ++feature) {
        row.values[feature] = first[feature * Lanes];
    }
    return row;
}

template <int Words>
__device__ __forceinline__ float rank_of(const Row<Words>& sample, const ScreenedMap& map,
                                         int unit) {
    const Row<Words> weights = reinterpret_cast<const Row<Words>*>(map.rows)[unit];
    RankDistance<Distance::euclidean> rank;
    CHASM_UNROLL
    for (int feature = 0; feature < 4 * Words; ++feature) {
        rank.add(sample.values[feature], weights.values[feature]);
    }
    return rank.result();
}

/// For values that are not negative, whose bits have their order.
__device__ __forceinline__ float largest_in_block(float value) {
    return portable::bit_cast<float>(gpu::block_max(portable::bit_cast<int>(value)));
}

/// One block lays the grid over the weights, and rounds them. Any grid gives the same winners.
template <int Words>
__global__ void __launch_bounds__(512) rounding_kernel(const State state, const ScreenedMap map) {
    const int units = state.lattice.units();
    const int lane = gpu::lane_index();
    float widest = 0;
    for (int feature = gpu::thread_index() / gpu::warp_size; feature < 4 * Words;
         feature += static_cast<int>(blockDim.x) / gpu::warp_size) {
        float low = state.weight(0, feature);
        float high = low;
        for (int unit = lane; unit < units; unit += gpu::warp_size) {
            low = lesser(low, state.weight(unit, feature));
            high = greater(high, state.weight(unit, feature));
        }
        low = -gpu::warp_max(-low);
        high = gpu::warp_max(high);
        widest = greater(widest, high / 2 - low / 2);
        if (lane == 0) {
            map.grid->centre[feature] = low / 2 + high / 2;
        }
    }
    // Samples spread further than their map, and one beyond the grid keeps many candidates.
    constexpr float room = 2.5F;
    widest = largest_in_block(widest);
    if (gpu::thread_index() == 0) {
        map.grid->steps_per_unit = most_steps / room / greater(widest, 0x1p-50F);
    }
    __syncthreads();

    float rounding = 0;
    gpu::share_in_block(round_up(units, group_units), [&](int unit) {
        const auto row = read_row<Words, unit_lanes>(&state.weight(lesser(unit, units - 1), 0));
        const Point<Words> point(row, *map.grid);
        rounding = greater(rounding, point.rounding);
        reinterpret_cast<Row<Words>*>(map.rows)[unit] = row;
        reinterpret_cast<Packed<std::int32_t, Words>*>(map.bytes)[unit] = point.bytes;
        map.biases[unit] = unit < units ? -(point.add_product(point.bytes, 0) / 2) : -(1 << 30);
    });
    rounding = largest_in_block(rounding);
    if (gpu::thread_index() == 0) {
        map.grid->rounding = rounding;
    }
}

/// Calls `visit(sample, unit in the group, score)`. With x and w on the grid, the score is
/// (|x|^2 - |x - w|^2)/2, rounded up.
template <int Words, class Visit>
__device__ __forceinline__ void score_group(const ScreenedMap& map, int group,
                                            const Point<Words> (&points)[thread_samples],
                                            Visit visit) {
    using Four = Packed<std::int32_t, 4>;
    const auto* bytes =
        reinterpret_cast<const Packed<std::int32_t, Words>*>(map.bytes) + group * group_units;
    const Four* biases = reinterpret_cast<const Four*>(map.biases) + group * (group_units / 4);
    CHASM_UNROLL
    for (int first = 0; first < group_units; first += 4) {
        const Four four = biases[first / 4];
        CHASM_UNROLL
        for (int unit = first; unit < first + 4; ++unit) {
            const auto own = bytes[unit];
            CHASM_UNROLL
            for (int s = 0; s < thread_samples; ++s) {
                visit(s, unit, points[s].add_product(own, four.values[unit - first]));
            }
        }
    }
}

/// The units that are nearest on the grid.
template <int Words>
__device__ __forceinline__ void find_seeds(const ScreenedMap& map, int groups,
                                           const Point<Words> (&points)[thread_samples],
                                           int (&seeds)[thread_samples]) {
    int best[thread_samples];
    for (int& score : best) {
        score = -(1 << 29);
    }
    CHASM_NO_UNROLL
    for (int group = 0; group < groups; ++group) {
        score_group(map, group, points, [&](int s, int unit, int score) {
            seeds[s] = score > best[s] ? group * group_units + unit : seeds[s];
            best[s] = greater(best[s], score);
        });
    }
}

/// No unit with a lower score is as near as `rank`. The margins are over ten times what floats lose
/// here and in the ranks, underflow included. What overflows keeps every unit.
template <int Words>
__device__ __forceinline__ int least_score(const Point<Words>& point, const Grid& grid,
                                           float rank) {
    const float reach =
        (std::sqrt(rank) * grid.steps_per_unit + point.rounding + grid.rounding) * 1.001F + 0.01F;
    const int squared = static_cast<int>(reach < 4096 ? reach * reach : 0x1p24F) + 1;
    return (point.add_product(point.bytes, 0) - squared) >> 1;
}

/// `words` are `block_threads` apart, and `occupied` has a bit for each that is not 0. Both kinds
/// of bits start at the top.
template <class Visit>
__device__ __forceinline__ void for_each_candidate(const unsigned* words, unsigned occupied,
                                                   Visit visit) {
    const auto take_first = [](unsigned& bits) {
        const int place = __clz(static_cast<int>(bits));
        bits ^= 0x80000000U >> place;
        return place;
    };
    unsigned candidates = 0;
    int group = 0;
    while ((candidates | occupied) != 0) {
        if (candidates == 0) {
            group = take_first(occupied);
            candidates = words[group * block_threads];
        }
        visit(group * group_units + take_first(candidates));
    }
}

template <int Words, bool KeepsSecond>
__global__ void __launch_bounds__(block_threads)
    screen_kernel(const State state, const ScreenedMap map, const Matches matches, bool seeded,
                  std::int64_t first_block) {
    const int units = state.lattice.units();
    const int groups = divide_up(units, group_units);
    const std::int64_t first =
        (first_block + gpu::block_index()) * block_threads * thread_samples + gpu::thread_index();
    const float* samples = &state.sample(first, 0);
    const auto sample = [&](int s) {
        return read_row<Words, sample_lanes>(samples + s * block_threads);
    };

    Point<Words> points[thread_samples];
    int seeds[thread_samples] = {};
    CHASM_UNROLL
    for (int s = 0; s < thread_samples; ++s) {
        points[s] = {sample(s), *map.grid};
        const std::int64_t index = first + s * block_threads;
        seeds[s] = seeded && index < state.sample_count ? matches.winners[index] : 0;
    }
    if (!seeded) {
        find_seeds(map, groups, points, seeds);
    }
    int least[thread_samples];
    CHASM_UNROLL
    for (int s = 0; s < thread_samples; ++s) {
        float rank = rank_of<Words>(sample(s), map, seeds[s]);
        if (KeepsSecond) {
            const int beside =
                seeds[s] % state.lattice.columns == 0 && seeds[s] + 1 < units ? 1 : -1;
            rank = greater(rank, rank_of<Words>(sample(s), map, seeds[s] + beside));
        }
        least[s] = first + s * block_threads < state.sample_count
                       ? least_score(points[s], *map.grid, rank)
                       : 1 << 29;
    }

    Best<KeepsSecond> best[thread_samples];
    unsigned* words = gpu::shared_memory<unsigned>() + gpu::thread_index();
    const int kept_groups = lesser(groups, +batch_groups);
    CHASM_NO_UNROLL
    for (int batch = 0; batch < groups; batch += batch_groups) {
        unsigned occupied[thread_samples] = {};
        CHASM_NO_UNROLL
        for (int group = 0; group < lesser(groups - batch, +batch_groups); ++group) {
            unsigned losers[thread_samples] = {};
            score_group(map, batch + group, points, [&](int s, int /*unit*/, int score) {
                losers[s] = __funnelshift_l(static_cast<unsigned>(score - least[s]), losers[s], 1);
            });
            CHASM_UNROLL
            for (int s = 0; s < thread_samples; ++s) {
                words[(s * kept_groups + group) * block_threads] = ~losers[s];
                occupied[s] |= ~losers[s] != 0 ? 0x80000000U >> group : 0;
            }
        }
        CHASM_UNROLL
        for (int s = 0; s < thread_samples; ++s) {
            const Row<Words> own = sample(s);
            for_each_candidate(words + s * kept_groups * block_threads, occupied[s], [&](int unit) {
                unit += batch * group_units;
                best[s].offer(rank_of<Words>(own, map, unit), unit);
            });
        }
    }
    CHASM_UNROLL
    for (int s = 0; s < thread_samples; ++s) {
        best[s].store(state, matches, first + s * block_threads);
    }
}

template <int Words = 1, class Work>
void with_words(int words, const Work& work) {
    if (words == Words) {
        work(std::integral_constant<int, Words>{});
    } else if constexpr (4 * Words < max_screened_features) {
        with_words<2 * Words>(words, work);
    }
}

}  // namespace

bool Screen::suits(const Settings& settings, int features, const gpu::Resources& resources) {
    // Before sm_61 there is no instruction for products of bytes.
    return settings.distance == Distance::euclidean && features <= max_screened_features &&
           settings.lattice.units() >= resources.tuning.fewest_screened_units &&
           resources.architecture >= 61;
}

int Screen::features_to_store(int features) {
    return static_cast<int>(std::bit_ceil<unsigned>(greater(features, 4)));
}

Screen::Screen(gpu::Resources& resources, int units, int stored_features)
    : grid_(resources, 1),
      biases_(resources, round_up(units, group_units)),
      bytes_(resources, biases_.size() * stored_features / 4),
      rows_(resources, biases_.size() * stored_features) {}

void Screen::launch_search(const State& state, const Matches& matches, bool seeded,
                           const gpu::Stream& stream) const {
    constexpr int block_samples = block_threads * thread_samples;
    const int units = state.lattice.units();
    const std::size_t words_each = lesser(divide_up(units, group_units), batch_groups);
    with_words(state.stored_features / 4, [&](auto words) {
        constexpr int count = decltype(words)::value;
        gpu::launch(rounding_kernel<count>,
                    {1, lesser(round_up(units, gpu::warp_size), 512), gpu::warp_size * sizeof(int)},
                    stream, state, map());
        gpu::launch_in_parts(matches.topographic_errors != nullptr ? screen_kernel<count, true>
                                                                   : screen_kernel<count, false>,
                             {divide_up(state.sample_count, block_samples), block_threads,
                              block_samples * words_each * sizeof(unsigned)},
                             std::int64_t{block_samples} * units * (10 * count + 25), stream, state,
                             map(), matches, seeded);
    });
}

}  // namespace chasm::som::cuda
