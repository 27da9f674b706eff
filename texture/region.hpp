#pragma once

// One value of each feature for a whole region. Groups without directions take only the slices from
// an aggregation: each alone, all together, or the volume. All back ends count on the CPU.

#include "haralick/region.hpp"
#include "texture/features.hpp"

namespace chasm::texture {

class Counter;

class Region {
public:
    /// The source's region may be empty. The source must outlive it.
    Region(const windowing::MapSource& source, haralick::RegionSettings settings, Backend backend);
    ~Region();
    Region(const Region&) = delete;
    Region& operator=(const Region&) = delete;

    /// Of any group but the shape. NaN where it has nothing to count, or the source lacks its
    /// levels or values. Threads may call it together. `progress` gets 0, so that it can stop it.
    Statistics statistics(Group group, haralick::Aggregation aggregation,
                          const Progress& progress = ignore_progress) const;

private:
    Statistics of_matrices(Group group, haralick::Aggregation aggregation,
                           const Progress& progress) const;

    windowing::MapSource source_;
    haralick::RegionSettings settings_;
    Box box_;
    /// With the plane's slices along z, and a margin.
    Volume<std::int32_t> levels_;
    std::unique_ptr<Counter> counter_;
};

}  // namespace chasm::texture
