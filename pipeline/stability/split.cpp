#include <fmt/format.h>

#include "core/random.hpp"
#include "habitat/clusterer.hpp"
#include "pipeline/stability/comparison.hpp"
#include "pipeline/stability/repeat.hpp"

namespace chasm::pipeline {
namespace {

/// Of neighboring slices: both halves have grids of one size, so a voxel's place names its
/// neighbor. Null without enough neighbors, or borders, to compare.
Json neighbors_agreement(const habitat::Labels& even, const habitat::Labels& odd) {
    std::array<std::vector<std::uint8_t>, 2> labels;
    for_each_in(even.values, even.values.box(), [&](Index3 at, std::int64_t /*index*/) {
        const Index3 other = even.box.start + at - odd.box.start;
        if (is_inside(other, odd.box.size) && odd.values[other] != 0 &&
            even.values[at] != clustering::no_features_label &&
            odd.values[other] != clustering::no_features_label) {
            labels[0].push_back(even.values[at]);
            labels[1].push_back(odd.values[other]);
        }
    });
    const auto is_uniform = [](const std::vector<std::uint8_t>& own) {
        return std::ranges::count(own, own.front()) == std::ssize(own);
    };
    return labels[0].size() < 20 || std::ranges::all_of(labels, is_uniform)
               ? Json()
               : Json(clustering::adjusted_rand_index(labels[0], labels[1]));
}

/// What each count of habitats would make of the cases of one model.
struct OtherCounts {
    OtherCounts(const habitat::Model& model, const habitat::Context& context)
        : settings(model.settings), counts(clusterer_of(settings).other_counts(model, context)) {
        std::erase_if(counts, [](const habitat::OtherCount& own) {
            return !own.map && own.evidence.unit_habitat.empty();
        });
    }

    habitat::Labels labels(std::size_t place, const habitat::Labels& own,
                           const habitat::CaseFeatures& features,
                           const habitat::Context& context) const {
        const auto& [evidence, map, eigenvalue] = counts[place];
        habitat::Labels other =
            map ? predict({settings, *map, cluster_units(*map, settings)}, features, context) : own;
        auto unit = other.units.begin();
        for_each_in(own.values, own.values.box(),
                    [&, &of_units = evidence.unit_habitat](Index3 at, std::int64_t /*index*/) {
                        const std::int32_t next = *unit++;
                        other.values[at] = next < 0
                                               ? clustering::no_features_label
                                               : (of_units.empty() ? next + 1 : of_units[next]);
                    });
        return other;
    }

    habitat::Settings settings;
    std::vector<habitat::OtherCount> counts;
};

Json compare_halves(const FinishedStudy& study, bool pure_noise) {
    const std::uint64_t seed = Random(study.config.method.som.seed).stream("split").bits(0);
    std::array halves{Repeat(study, {.seed = seed, .half = 0, .pure_noise = pure_noise}),
                      Repeat(study, {.seed = seed, .half = 1, .pure_noise = pure_noise})};
    halves[0].run();
    halves[1].run();
    habitat::Silent silent(study.context.observer);
    const habitat::Context context = study.context.with(&silent);
    const auto counts_of = [&](std::size_t place, const habitat::Context& own) {
        return pure_noise || !halves[0].store.model(place) || !halves[1].store.model(place)
                   ? std::vector<OtherCounts>{}
                   : std::vector<OtherCounts>{{*halves[0].store.model(place), own},
                                              {*halves[1].store.model(place), own}};
    };
    const std::vector<OtherCounts> shared =
        study.record.per_case() ? std::vector<OtherCounts>{} : counts_of(0, context);
    const auto compare = [&](std::size_t place, const habitat::Context& own) {
        if (!halves[0].cases[place].tally || !halves[1].cases[place].tally) {
            return Json();
        }
        const std::array labels{halves[0].store.labels(place, true, own),
                                halves[1].store.labels(place, true, own)};
        Json indices = Json::array({neighbors_agreement(*labels[0], *labels[1]), Json::array()});
        if (const std::vector<OtherCounts> counts =
                study.record.per_case() ? counts_of(place, own) : shared;
            !counts.empty()) {
            const std::array features{halves[0].store.features(place, own),
                                      halves[1].store.features(place, own)};
            for (std::size_t count = 0;
                 count < std::min(counts[0].counts.size(), counts[1].counts.size()); ++count) {
                indices[1].push_back(
                    neighbors_agreement(counts[0].labels(count, *labels[0], *features[0], own),
                                        counts[1].labels(count, *labels[1], *features[1], own)));
            }
        }
        return indices;
    };
    Json cases = Json::object();
    std::vector<Json> by_count;
    map_cases(context, study.cases.size(), "", compare,
              [&](std::size_t place, const Json& indices) {
                  if (!indices.is_null()) {
                      cases[halves[0].cases[place].id]["adjusted_rand_index"] = indices[0];
                      by_count.push_back(indices[1]);
                  }
              });
    Json result = mean_of({cases.begin(), cases.end()});
    if (!result["adjusted_rand_index"].is_number()) {
        throw Error(
            "no case has a region in both its odd and its even slices that can be fitted alone, "
            "with more than one habitat");
    }
    result.update({{"cases", cases}, {"median_adjusted_rand_index", median_index(cases)}});
    if (!pure_noise) {
        result["counts"] = mean_of(by_count);
    }
    study.done(pure_noise ? "split of matched noise" : "split", result["adjusted_rand_index"]);
    return result;
}

}  // namespace

Json split_test(const FinishedStudy& study) try {
    Json result = compare_halves(study, false);
    result["matched_noise"] = compare_halves(study, true);
    return result;
} catch (const Error& error) {
    return {{"not_measured", error.what()}};
}

}  // namespace chasm::pipeline
