#pragma once

#include <optional>

#include "habitat/scaled_case.hpp"

namespace chasm::habitat {

/// Reads whichever case is open as the map has it so far: centred, then also scaled and smoothed.
class ScaledCohort {
public:
    ScaledCohort(CohortFeatures& cohort, const Map& map, const Settings& settings,
                 const Context& context)
        : cohort_(cohort), map_(map), settings_(settings), context_(context) {}

    /// Each case's own_statistics() must be known before its rows are read.
    CaseMap measuring();
    som::Scaling scaling_of(std::size_t index) const;
    void read(std::size_t index, std::int64_t first, std::span<float> rows);
    gpu::SharedRows on_card(std::size_t index);
    void close() { scaled_.reset(); }

private:
    std::vector<double> smoothing_of(const CaseFeatures& features) const;

    CohortFeatures& cohort_;
    const Map& map_;
    const Settings& settings_;
    const Context& context_;
    std::size_t open_ = 0;
    std::optional<ScaledCase> scaled_;
    std::vector<som::Scaling> own_statistics_;
};

/// Work on a card stays in this process.
ForEachCase cases_of(CohortFeatures& cohort, bool light, const Context& context);

/// Whether each case needs more than one scaling of all samples does.
bool treats_cases(const Settings& settings);

/// Fits what must be known before the samples can be smoothed.
void fit_scaling_first(const TrainingSet& samples, CohortFeatures& cohort, ScaledCohort& scaled,
                       const Settings& settings, const Context& context, Map& map);

}  // namespace chasm::habitat
