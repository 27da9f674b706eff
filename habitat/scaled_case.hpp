#pragma once

#include "filters/smooth.hpp"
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

/// Throws Error unless it fits beside the samples that are being read.
void require_room_for(const filters::SliceSmoother& smoother, const Context& context);

/// A case's features as the map sees them: scaled, and then smoothed. A voxel without features has
/// a row of NaN. The features must outlive it.
class ScaledCase {
public:
    /// Throws Error if smoothing does not fit the memory.
    ScaledCase(const CaseFeatures& features, som::Scaling scaling, double smooth_mm,
               const Context& context);

    void read(std::int64_t first, std::span<float> rows);

private:
    void read_scaled(std::int64_t first, std::span<float> rows);
    void smooth_slice_at(std::int64_t row);

    const CaseFeatures& features_;
    som::Scaling scaling_;
    Context context_;
    std::optional<filters::SliceSmoother> smoother_;
    /// The first row of each slice of the picture, and then the number of rows.
    std::vector<std::int64_t> first_rows_;
    /// The smoothed rows of one slice, from row `slice_first_` on.
    std::vector<float> slice_;
    std::int64_t slice_first_ = 0;
};

}  // namespace chasm::habitat
