#pragma once

#include "habitat/case_features.hpp"
#include "habitat/context.hpp"
#include "habitat/settings.hpp"

namespace chasm::habitat {

/// Reads the samples once if they fit in memory.
som::Scaling fit_scaling_within_memory(const som::SampleSource& samples, som::ScalingMethod method,
                                       const Context& context);

/// The scaling of `per_case`.
som::Scaling own_scaling(const CaseFeatures& features, som::ScalingMethod method,
                         const Context& context);

/// A case's features as the map sees them: scaled, and then smoothed. A voxel without features has
/// a row of NaN. The features must outlive it.
class ScaledCase {
public:
    ScaledCase(const CaseFeatures& features, som::Scaling scaling, double smooth_mm,
               const Context& context)
        : features_(features),
          scaling_(std::move(scaling)),
          smooth_mm_(smooth_mm),
          context_(context) {}

    void read(std::int64_t first, std::span<float> rows);

private:
    void read_scaled(std::int64_t first, std::span<float> rows);
    void smooth_slab_at(std::int64_t row);

    const CaseFeatures& features_;
    som::Scaling scaling_;
    double smooth_mm_;
    Context context_;
    /// Whole slices from row `slab_first_` on. Those from `valid_first_` to `valid_end_` have all
    /// their neighbors.
    std::vector<float> slab_;
    std::int64_t slab_first_ = 0;
    std::int64_t valid_first_ = 0;
    std::int64_t valid_end_ = 0;
};

}  // namespace chasm::habitat
