#include "pipeline/study/describe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "habitat/adopt.hpp"
#include "pipeline/config/recipes.hpp"
#include "pipeline/console.hpp"
#include "pipeline/study/case_images.hpp"
#include "pipeline/study/label_image.hpp"

namespace chasm::pipeline {
namespace {

/// A file that cannot be read adds none; its case fails later.
void add_labels_of(const Case& subject, std::set<int>& labels) try {
    // Contours are filled on the image's lattice, which all volumes of a series share.
    io::ImageChoice choice = subject.images.front().choice;
    choice.volume = choice.volume.value_or(0);
    io::Voxels voxels;
    io::read_labels(subject.habitats, io::read_header(subject.images.front().path, choice).grid,
                    voxels);
    if (std::optional<io::Voxels> numbered = numbered_from_one(voxels.view())) {
        voxels = std::move(*numbered);
    }
    voxels.for_each_run([&](double label, std::int64_t /*first*/, std::int64_t /*length*/) {
        if (label >= 1 && label <= clustering::max_habitats) {
            labels.insert(static_cast<int>(label));
        }
    });
} catch (const Error&) {
    return;
}

int count_in(const Cohort& cohort) {
    std::set<int> labels;
    for (const Case& subject : cohort.cases) {
        check_interrupt();
        add_labels_of(subject, labels);
    }
    const int highest = labels.empty() ? 1 : *labels.rbegin();
    if (highest >= 10 && highest > 2 * std::ssize(labels)) {
        throw Error(fmt::format(
            "the label images have the values {}, which look like gray levels or colors; number "
            "the habitats 1, 2, 3 and so on, or set clustering.habitats to {} to keep the gaps",
            fmt::join(labels, ", "), highest));
    }
    return highest;
}

}  // namespace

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

Config describing_config(const Json& given, std::vector<Override> overrides,
                         const std::filesystem::path& folder) {
    resolve(given, overrides);
    const Json own = with_overrides(given, overrides);
    if (!chooses_features(own)) {
        overrides.emplace_back("recipe", "coherent");
    }
    Json resolved = resolve(given, overrides);
    refuse_training_keys(resolved);
    FurtherFields further = further_fields(resolved);
    further.habitats = true;
    Cohort cohort = read_cases(resolved["cases"], folder, further);
    resolved["study"]["design"] = "cohort";
    if (const auto count = "/clustering/habitats"_json_pointer;
        !own.contains(count) || !own[count].is_number()) {
        resolved[count] = count_in(cohort);
    }
    Config config = config_for(std::move(resolved), std::move(cohort), folder, true);
    return config;
}

habitat::Labels labels_from_file(const Config& config, const Case& subject,
                                 const habitat::CaseFeatures& features,
                                 const habitat::Context& context) {
    habitat::Silent silent(context.observer);
    const CaseImages images = read_case(config, subject, context.with(&silent));
    const habitat::Image& labels = images.habitats.value();
    return in_context(labels.name, [&] {
        return habitat::adopt_labels(labels, features, config.method.clustering.habitats, context,
                                     subject.accepted);
    });
}

}  // namespace chasm::pipeline
