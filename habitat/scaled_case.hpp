#pragma once

#include "filters/smooth.hpp"
#include "habitat/fit.hpp"
#include "habitat/packed_features.hpp"
#include "habitat/training_set.hpp"

namespace chasm::habitat {

/// All samples, read once: on the card or in memory. Neither, if they exceed the memory.
struct HeldSamples {
    std::vector<float> rows;
    std::unique_ptr<som::SampleSource> stored;

    HeldSamples(const TrainingSet& samples, const Context& context);
};

/// Hands the samples to `use`, held if they fit.
void with_held(const TrainingSet& samples, const Context& context,
               const std::function<void(const som::SampleSource&)>& use);

/// The same for a case's rows that have features, if it has any.
void with_all_rows(const CaseFeatures& features, const Context& context,
                   const std::function<void(const som::SampleSource&)>& use);

som::Scaling scaling_for(const som::SampleSource& samples, const ScalingSettings& settings,
                         int threads);

/// What a case's scaling takes from the case itself: all of it with `per_case`, and else the
/// medians of `center_cases`. Empty if it takes nothing.
som::Scaling own_statistics(const CaseFeatures& features, const Settings& settings,
                            const Context& context);

/// The scaling of one case, from the map's and its own_statistics().
som::Scaling case_scaling(som::Scaling pooled, const som::Scaling& own, const Settings& settings);

/// For each feature, the deviation in mm that it is smoothed with on that grid; empty for none.
std::vector<double> smoothing_on(const Grid& grid, const Map& map, const Settings& settings);

/// Throws Error unless smoothers of that many bytes fit beside the samples that are being read.
void require_room_to_smooth(std::int64_t bytes, const Context& context);

/// What a ScaledCase reads, all at once on the context's card. Null without `cuda` or room.
std::shared_ptr<gpu::Rows> scaled_on_card(const CaseFeatures& features, const som::Scaling& scaling,
                                          const std::vector<double>& smooth_mm,
                                          const Context& context);

/// A case's features, scaled and then smoothed. A voxel without features has a row of NaN. The
/// features must outlive it.
class ScaledCase {
public:
    /// Throws Error if smoothing does not fit the memory.
    ScaledCase(const CaseFeatures& features, som::Scaling scaling,
               const std::vector<double>& smooth_mm, const Context& context);

    void read(std::int64_t first, std::span<float> rows);

private:
    /// The columns of one deviation.
    struct Group {
        std::vector<std::size_t> columns;
        filters::SliceSmoother smoother;
    };

    void add_slice(int slice, int centre);
    void read_scaled(std::int64_t first, std::span<float> rows);
    void smooth_slice_at(std::int64_t row);

    PackedFeatures features_;
    som::Scaling scaling_;
    Context context_;
    std::vector<Group> groups_;
    /// The first row of each slice of the picture, and then the number of rows.
    std::vector<std::int64_t> first_rows_;
    /// The smoothed rows of one slice, from row `slice_first_` on.
    std::vector<float> slice_;
    std::int64_t slice_first_ = 0;
};

/// Of the rows that have features, as scaled, smoothed and weighted. Other rows get -1.
clustering::Supervoxels supervoxels_of(const CaseFeatures& features, const som::Scaling& scaling,
                                       const Map& map, const Settings& settings,
                                       const Context& context);

}  // namespace chasm::habitat
