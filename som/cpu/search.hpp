#pragma once

#include <array>
#include <functional>

#include "som/cpu/groups.hpp"
#include "som/cpu/unit_set.hpp"
#include "som/settings.hpp"

namespace chasm::som::cpu {

struct GroupMatches {
    alignas(64) std::array<float, group_size> rank;
    alignas(64) std::array<std::int32_t, group_size> winner;
    alignas(64) std::array<std::int32_t, group_size> runner_up;
};

/// Whether GroupMatches::runner_up is wanted.
enum class Wanted : std::uint8_t { winner, runner_up };

struct Search {
    const SampleGroups& samples;
    /// A row for each unit.
    std::span<const float> weights;
    const UnitSet& all_units;
    Distance distance;
    Wanted wanted;
};

struct SearchScratch {
    std::array<UnitSet, 3> at_depth;
    AlignedVector<float> to_centre;
    AlignedVector<std::int32_t> excesses;
};

using GroupVisitor = std::function<void(std::int64_t group, const GroupMatches&)>;

/// Finds the winners of each group under one root. Balls only discard units that cannot win, so
/// the result is that of comparing each sample with every unit.
void search_root(const Search& search, std::int64_t root, SearchScratch& scratch,
                 const GroupVisitor& visit);

}  // namespace chasm::som::cpu
