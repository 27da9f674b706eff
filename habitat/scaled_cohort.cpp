#include "habitat/scaled_cohort.hpp"

#include <algorithm>
#include <utility>

#include "habitat/weights.hpp"

namespace chasm::habitat {

CaseMap ScaledCohort::measuring() {
    return {[this](std::size_t index) {
                som::Scaling own = own_statistics(cohort_.open(index), settings_, context_);
                for (const std::vector<double>* part :
                     {&own.spread, &own.mean, &own.sd, &own.low, &own.high}) {
                    own.center.insert(own.center.end(), part->begin(), part->end());
                }
                return bytes_of(own.center);
            },
            [this](std::size_t /*index*/, const std::string& bytes) {
                const std::vector<double> values = values_in<double>(bytes);
                const auto part = [&, length = std::ssize(map_.feature_names)](int place) {
                    return place * length < std::ssize(values)
                               ? std::vector(values.begin() + place * length,
                                             values.begin() + (place + 1) * length)
                               : std::vector<double>{};
                };
                own_statistics_.push_back(
                    {values.empty() ? som::Scaling{}.method : settings_.scaling.method, part(0),
                     part(1), part(2), part(3), part(4), part(5)});
            }};
}

som::Scaling ScaledCohort::scaling_of(std::size_t index) const {
    return case_scaling(map_.scaling, own_statistics_.at(index), settings_);
}

void ScaledCohort::read(std::size_t index, std::int64_t first, std::span<float> rows) {
    if (!scaled_ || index != open_) {
        scaled_.reset();
        const CaseFeatures& features = cohort_.open(open_ = index);
        scaled_.emplace(features, scaling_of(index), smoothing_of(features), context_);
    }
    scaled_->read(first, rows);
}

gpu::SharedRows ScaledCohort::on_card(std::size_t index) {
    close();
    const som::Scaling scaling = scaling_of(index);
    const CaseFeatures& features = cohort_.open(index);
    return scaled_on_card(features, scaling, smoothing_of(features), context_);
}

std::vector<double> ScaledCohort::smoothing_of(const CaseFeatures& features) const {
    return map_.scaling.center.empty() ? std::vector<double>{}
                                       : smoothing_on(features.layout().grid, map_, settings_);
}

ForEachCase cases_of(CohortFeatures& cohort, bool light, const Context& context) {
    return [&cohort, light, here = context.execution.backend == Backend::cuda](CaseMap map) {
        map.light = light;
        here ? cohort.CohortFeatures::for_each(map) : cohort.for_each(map);
    };
}

bool treats_cases(const Settings& settings) {
    return settings.scaling.per_case || settings.scaling.smooth_mm > 0 || settings.supervoxels ||
           settings.scaling.method == som::ScalingMethod::coherence ||
           std::ranges::any_of(settings.channels, [](const Channel& channel) {
               return channel.center_cases || channel.weight != 1;
           });
}

void fit_scaling_first(const TrainingSet& samples, CohortFeatures& cohort, ScaledCohort& scaled,
                       const Settings& settings, const Context& context, Map& map) {
    const som::ScalingMethod method = settings.scaling.method;
    const ForEachCase for_each = cases_of(cohort, false, context);
    for_each(scaled.measuring());
    if (settings.scaling.per_case) {
        const std::vector<double> zeros(map.feature_names.size(), 0);
        const std::vector<double> ones(map.feature_names.size(), 1);
        map.scaling = {method, zeros, ones, zeros, ones};
        return;
    }
    som::Scaling pooled;
    with_held(samples, cases_of(cohort, true, context), context,
              [&](const som::SampleSource& rows) {
                  pooled = scaling_for(rows, settings.scaling, context.threads());
              });
    scaled.close();
    map.scaling = std::move(pooled);
    if (method == som::ScalingMethod::coherence && cohort.size() > 1) {
        TypicalRange range;
        for_each({[&](std::size_t index) {
                      return bytes_of(TypicalRange::measure(cohort.open(index),
                                                            scaled.scaling_of(index), context));
                  },
                  [&](std::size_t /*index*/, const std::string& bytes) {
                      range.add(values_in<float>(bytes));
                  }});
        range.limit(map.scaling);
    }
    if (method == som::ScalingMethod::coherence) {
        CoherenceSurvey survey(settings);
        for_each({[&](std::size_t index) {
                      return bytes_of(
                          survey.measure(cohort.open(index), scaled.scaling_of(index), context));
                  },
                  [&](std::size_t /*index*/, const std::string& bytes) {
                      survey.add(values_in<double>(bytes));
                  }});
        survey.conclude(map);
    }
}

}  // namespace chasm::habitat
