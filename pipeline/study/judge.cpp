#include "pipeline/study/judge.hpp"

#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"

namespace chasm::pipeline {

void judge_case(Record& record, const std::string& id, const std::filesystem::path& folder,
                const StoredModel& model, const habitat::Settings& settings) {
    Listener listener([&](const std::string& text) { record.warn(id, text); });
    const habitat::Context context{{}, &listener};
    CaseStatus& status = record.cases.at(id);
    const FeatureReader features(folder / "features.h5", Kind::features);
    const habitat::Tally& tally = status.tally.emplace(habitat::tally(
        HabitatReader(folder / "habitats.h5").description(), features, settings, context));
    if (record.per_case()) {
        status.trust = habitat::judge_habitats({tally}, model.habitats, context);
    } else if (!model.training_cases.contains(features.artifact().fingerprint())) {
        habitat::judge_new_case(tally, model.map, context);
    }
}

void tally_described(Record& record, const std::string& id, const std::filesystem::path& folder) {
    record.cases.at(id).tally = habitat::tally(HabitatReader(folder / "habitats.h5").description());
}

void judge_cohort(Record& record, const StoredModel& model) {
    std::vector<habitat::Tally> tallies;
    for (const std::string& id : record.labelled_ids()) {
        // These warnings lead to other settings, so test cases have no say in them.
        if (const CaseStatus& own = record.cases.at(id); !own.is_test) {
            tallies.push_back(own.tally.value());
        }
    }
    Listener listener([&](const std::string& text) { record.warn("", text); });
    if (!tallies.empty()) {
        record.trust = habitat::judge_habitats(tallies, model.habitats, {{}, &listener});
    }
}

}  // namespace chasm::pipeline
