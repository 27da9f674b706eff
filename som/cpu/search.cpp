#include "som/cpu/search.hpp"

#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "som/cpu/search.cpp"
#include <hwy/foreach_target.h>

#include "som/cpu/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chasm::som::cpu::HWY_NAMESPACE {
namespace {

/// Compares a group with the candidates, several vectors of samples by several units at a time so
/// that the sums stay in registers.
template <Distance Kind, Wanted What>
void match_group(const Search& search, std::int64_t group, const UnitSet& candidates,
                 GroupMatches& matches) {
    constexpr int vectors = lesser(group_size / lanes, 4);
    constexpr int units = (Kind == Distance::tanimoto ? 4 : 8) / vectors;
    const std::int64_t features = search.samples.features();
    for (int lane = 0; lane < group_size; lane += vectors * lanes) {
        const float* samples = search.samples.group(group) + lane;
        std::array<Nearest, vectors> best;
        std::array<Nearest, vectors> second;
        for (int v = 0; v < vectors; ++v) {
            best[v].clear();
            second[v].clear();
        }
        for (int first = 0; first < candidates.count; first += units) {
            std::array<const float*, units> weights;
            std::array<std::array<RankDistances<Kind>, vectors>, units> sums;
            CHASM_UNROLL
            for (int u = 0; u < units; ++u) {
                weights[u] =
                    &search.weights[candidates.units[lesser(first + u, candidates.count - 1)] *
                                    features];
                CHASM_UNROLL
                for (int v = 0; v < vectors; ++v) {
                    sums[u][v].clear();
                }
            }
            std::int64_t feature = 0;
            do {
                CHASM_UNROLL
                for (int v = 0; v < vectors; ++v) {
                    const Vector x = hn::Load(Floats{}, samples + feature * group_size + v * lanes);
                    CHASM_UNROLL
                    for (int u = 0; u < units; ++u) {
                        sums[u][v].add(x, hn::Set(Floats{}, weights[u][feature]));
                    }
                }
            } while (++feature < features);
            CHASM_UNROLL
            for (int u = 0; u < units; ++u) {
                if (first + u >= candidates.count) {
                    break;
                }
                const IntVector unit = hn::Set(Ints{}, candidates.units[first + u]);
                CHASM_UNROLL
                for (int v = 0; v < vectors; ++v) {
                    const Vector rank = sums[u][v].result();
                    if constexpr (What == Wanted::runner_up) {
                        const auto wins = rank < best[v].rank;
                        second[v].offer(rank, unit);
                        second[v].rank = hn::IfThenElse(wins, best[v].rank, second[v].rank);
                        second[v].unit = hn::IfThenElse(hn::RebindMask(Ints{}, wins), best[v].unit,
                                                        second[v].unit);
                    }
                    best[v].offer(rank, unit);
                }
            }
        }
        for (int v = 0; v < vectors; ++v) {
            hn::Store(best[v].rank, Floats{}, &matches.rank[lane + v * lanes]);
            hn::Store(best[v].unit, Ints{}, &matches.winner[lane + v * lanes]);
            hn::Store(second[v].unit, Ints{}, &matches.runner_up[lane + v * lanes]);
        }
    }
}

constexpr int block_vectors = UnitSet::block_size / lanes;

/// Squared distances from a point to a block of units. These serve bounds alone, so their rounding
/// may differ between targets.
HWY_INLINE std::array<Vector, block_vectors> block_distances(const float* point, const float* block,
                                                             std::int64_t features) {
    std::array<Vector, block_vectors> squares;
    CHASM_UNROLL
    for (Vector& square : squares) {
        square = hn::Zero(Floats{});
    }
    std::int64_t feature = 0;
    do {
        CHASM_UNROLL
        for (int v = 0; v < block_vectors; ++v) {
            const Vector offset =
                hn::Set(Floats{}, point[feature]) -
                hn::Load(Floats{}, block + feature * UnitSet::block_size + v * lanes);
            squares[v] = hn::MulAdd(offset, offset, squares[v]);
        }
    } while (++feature < features);
    return squares;
}

/// A bit for each unit of a block that loses to the anchor everywhere in the ball. With c its
/// centre and r the anchor, unit k does if |c - k|^2 - |c - r|^2 > 2 * radius * |k - r|.
HWY_INLINE std::uint64_t losers_to(int anchor, const Search& search, std::int64_t node,
                                   const UnitSet& from, int first, const float* to_centre) {
    const std::int64_t features = search.samples.features();
    // A sum of squares is off by at most (features + 2) * 2^-24 of itself, here and in the search.
    // The margin is over twice what that can shift the two sides; 2^-120 covers underflow.
    const float margin = static_cast<float>(features + 4) * 0x1p-21F;
    const float squared_radius = search.samples.node(node).squared_radius + 0x1p-120F;
    const Vector shrink = hn::Set(Floats{}, 1 - margin);
    const Vector base = hn::Set(
        Floats{}, (to_centre[anchor] + 2 * margin * squared_radius) * (1 + margin) + 0x1p-120F);
    const Vector diameter = hn::Set(Floats{}, 2 * std::sqrt(squared_radius) * (1 + margin));
    const Vector tiny = hn::Set(Floats{}, 0x1p-120F);
    const auto squares = block_distances(&search.weights[from.units[anchor] * features],
                                         &from.weights[first * features], features);
    std::uint64_t losers = 0;
    CHASM_UNROLL
    for (int v = 0; v < block_vectors; ++v) {
        const Vector own = hn::Load(Floats{}, to_centre + first + v * lanes) * shrink;
        std::array<std::uint8_t, 8> bits{};
        hn::StoreMaskBits(Floats{}, own > hn::MulAdd(diameter, hn::Sqrt(squares[v] + tiny), base),
                          bits.data());
        losers |= std::uint64_t{bits[0] | (lanes > 8 ? bits[1] * 256U : 0U)} << (v * lanes);
    }
    return losers;
}

/// Keeps the units that may win a sample of the ball: those that do not lose everywhere to the unit
/// nearest its centre. A runner-up does not lose to both of the nearest two.
void discard_losers(const Search& search, std::int64_t node, const UnitSet& from,
                    SearchScratch& scratch, UnitSet& kept) {
    const std::int64_t features = search.samples.features();
    float* to_centre = at_least(scratch.to_centre, from.count + UnitSet::block_size);
    Nearest nearest;
    nearest.clear();
    for (int first = 0; first < from.count; first += UnitSet::block_size) {
        const auto squares =
            block_distances(search.samples.centre(node), &from.weights[first * features], features);
        CHASM_UNROLL
        for (int v = 0; v < block_vectors; ++v) {
            hn::Store(squares[v], Floats{}, to_centre + first + v * lanes);
            nearest.offer(squares[v], hn::Iota(Ints{}, 0) + hn::Set(Ints{}, first + v * lanes));
        }
    }
    const int anchor = nearest.across_lanes();
    int second = anchor;
    for (int at = 0; at < from.count && search.wanted == Wanted::runner_up; ++at) {
        if (at != anchor && (second == anchor || to_centre[at] < to_centre[second])) {
            second = at;
        }
    }
    std::int32_t* units = kept.prepare(from.count);
    int count = 0;
    for (int first = 0; first < from.count; first += UnitSet::block_size) {
        std::uint64_t losers = losers_to(anchor, search, node, from, first, to_centre);
        if (second != anchor) {
            losers &= losers_to(second, search, node, from, first, to_centre);
        }
        losers |= ~std::uint64_t{0} << lesser(from.count - first, UnitSet::block_size);
        for (std::uint64_t left = ~losers; left != 0; left &= left - 1) {
            units[count++] = from.units[first + std::countr_zero(left)];
        }
    }
    kept.count = count;
}

template <Wanted What>
auto matcher_for(Distance distance) {
    constexpr std::array matchers{match_group<Distance::euclidean, What>,
                                  match_group<Distance::manhattan, What>,
                                  match_group<Distance::tanimoto, What>};
    return matchers.at(static_cast<int>(distance));
}

void search_node(const Search& search, std::int64_t index, int depth, const UnitSet& inherited,
                 SearchScratch& scratch, const GroupVisitor& visit) {
    const Node& node = search.samples.node(index);
    const bool prunes = search.samples.has_balls();
    UnitSet& kept = scratch.at_depth.at(depth);
    if (prunes) {
        discard_losers(search, index, inherited, scratch, kept);
    }
    if (prunes && node.children > 0) {
        // Interleaving the weights again has a cost, which a small gain does not repay.
        const bool narrowed = 4 * kept.count < 3 * inherited.count;
        if (narrowed) {
            kept.take_weights(search.weights, search.samples.features());
        }
        for (int child = 0; child < node.children; ++child) {
            search_node(search, node.first_child + child, depth + 1, narrowed ? kept : inherited,
                        scratch, visit);
        }
        return;
    }
    const auto match = search.wanted == Wanted::winner
                           ? matcher_for<Wanted::winner>(search.distance)
                           : matcher_for<Wanted::runner_up>(search.distance);
    GroupMatches matches;
    for (std::int64_t group = node.first_group; group < node.first_group + node.groups; ++group) {
        match(search, group, prunes ? kept : inherited, matches);
        visit(group, matches);
    }
}

}  // namespace
}  // namespace chasm::som::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chasm::som::cpu {

HWY_EXPORT(search_node);

void search_root(const Search& search, std::int64_t root, SearchScratch& scratch,
                 const GroupVisitor& visit) {
    HWY_DYNAMIC_DISPATCH(search_node)(search, root, 0, search.all_units, scratch, visit);
}

}  // namespace chasm::som::cpu
#endif
