#include "pipeline/study/describe.hpp"

#include <fmt/format.h>

#include "habitat/adopt.hpp"
#include "pipeline/config/recipes.hpp"
#include "pipeline/console.hpp"
#include "pipeline/study/case_images.hpp"

namespace chasm::pipeline {
namespace {

/// 1 for a file that cannot be read, whose case fails later.
int highest_label_in(const std::filesystem::path& file) try {
    io::Voxels voxels;
    io::read_image(file, {}, voxels);
    double highest = 1;
    voxels.for_each_run([&](double label, std::int64_t /*first*/, std::int64_t /*length*/) {
        highest = label > highest && label <= clustering::max_habitats ? label : highest;
    });
    return static_cast<int>(highest);
} catch (const Error&) {
    return 1;
}

void refuse_training_keys(const Json& resolved) {
    for (const Key& key : config_keys()) {
        const Json& value = resolved[pointer_to(key.path)];
        const bool trains = key.affects == Stage::som || key.affects == Stage::cluster ||
                            key.path == "study.design" || key.path == "study.skip_failed";
        if (trains && key.path != "clustering.habitats" && value != key.default_value &&
            value != starting_value(key, resolved)) {
            throw UsageError(
                fmt::format(R"("{}" has no effect on labels made elsewhere; remove it)", key.path));
        }
    }
}

}  // namespace

Config describing_config(const Json& given, std::vector<Override> overrides,
                         const std::filesystem::path& folder) {
    resolve(given, overrides);
    const Json own = with_overrides(given, overrides);
    if (!chooses_features(own)) {
        overrides.emplace_back("recipe", "coherent");
    }
    Json resolved = resolve(given, overrides);
    refuse_training_keys(resolved);
    Cohort cohort = read_cases(resolved["cases"], folder, {further_fields(resolved).split, true});
    resolved["study"]["design"] = "cohort";
    if (const auto count = "/clustering/habitats"_json_pointer;
        !own.contains(count) || !own[count].is_number()) {
        resolved[count] = 1;
        for (const Case& subject : cohort.cases) {
            check_interrupt();
            resolved[count] =
                std::max(resolved[count].get<int>(), highest_label_in(subject.habitats));
        }
    }
    Config config = config_for(std::move(resolved), std::move(cohort), folder);
    config.describes = true;
    return config;
}

habitat::Labels labels_from_file(const Config& config, const Case& subject,
                                 const habitat::CaseFeatures& features,
                                 const habitat::Context& context) {
    const CaseImages images = load_uncorrected(config, subject, context);
    const habitat::Image& labels = images.habitats.value();
    return in_context(labels.name, [&] {
        return habitat::adopt_labels(labels, features, config.method.clustering.habitats, context);
    });
}

}  // namespace chasm::pipeline
