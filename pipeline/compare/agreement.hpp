#pragma once

// What two labellings of the same anatomy have in common; docs/visits.md defines the figures.

#include <map>

#include "core/grid.hpp"
#include "core/volume.hpp"
#include "pipeline/config/json.hpp"

namespace chasm::pipeline {

/// Two label images on the first one's grid, with 0 outside.
struct LabelPair {
    Grid grid;
    Volume<std::int32_t> first;
    Volume<std::int32_t> second;
    /// The second's voxels of each label beyond that grid, counted in the first's voxels.
    std::map<int, std::int64_t> beyond = {};
};

/// For each label of the second, the one that it stands for.
using LabelMatching = std::map<int, int>;

/// How many voxels have each two labels, 0 among them.
class Transitions {
public:
    Transitions() = default;
    explicit Transitions(const LabelPair& pair);
    void add(const Transitions& other);

    /// Those that both label.
    std::int64_t shared_voxels() const;

    /// Each label stands for itself.
    LabelMatching as_they_are() const;
    /// One to one, so that most voxels agree. Labels that are left over follow the first's highest.
    LabelMatching by_overlap() const;

    /// With the labels that the second's stand for.
    Transitions renumbered(const LabelMatching& matching) const;
    Json figures(const LabelMatching& matching) const;

private:
    std::map<std::pair<int, int>, std::int64_t> counts_;
};

/// The second, with the labels that its own stand for.
Volume<std::int32_t> matched_labels(const LabelPair& pair, const LabelMatching& matching);

/// 1 where both have the same label, 2 where they differ, 3 in the first's region alone, and 4 in
/// the second's.
Volume<std::uint8_t> change_map(const LabelPair& pair, const LabelMatching& matching);

}  // namespace chasm::pipeline
