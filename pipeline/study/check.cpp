#include "pipeline/study/check.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "habitat/extract.hpp"
#include "habitat/features.hpp"
#include "habitat/fit.hpp"
#include "habitat/trust.hpp"
#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/console.hpp"
#include "pipeline/run.hpp"
#include "pipeline/study/case_images.hpp"
#include "pipeline/study/failures.hpp"
#include "pipeline/study/input_picture.hpp"
#include "pipeline/study/training_scans.hpp"
#include "som/train.hpp"

namespace chasm::pipeline {
namespace {

struct Needs {
    double voxels = 0;
    double disk = 0;
    double memory = 0;
    bool has_pairs = false;
};

constexpr const char* no_pairs =
    "no voxel of the region has a pair in its window; use a larger region, a shorter "
    "haralick.distance, or haralick.masked false";

/// A run fails on such a case only if its model has no other case to train on.
void report_no_pairs(const Config& config, const Warn& warn) {
    if (config.design == Design::per_case || config.cohort.cases.size() == 1) {
        throw Error(no_pairs);
    }
    warn(no_pairs);
}

/// Labels the case in memory, and warns as `chasm apply` would.
void try_model(habitat::PreparedCase prepared, const StoredModel& model, const Config& config,
               const habitat::Context& context) {
    const habitat::FeatureMaps features =
        habitat::extract(std::move(prepared), config.method, context);
    habitat::Model method{config.method, model.map, model.habitats};
    method.settings.region_features = false;
    method.settings.descriptors.clear();
    const habitat::Description description = habitat::describe(
        habitat::predict(method, features, context), features, method.settings, context);
    habitat::judge_new_case(habitat::tally(description, features, method.settings, context),
                            model.map, context);
}

Needs check_case(const Config& config, const Case& subject, const Machine& machine,
                 const StoredModel* model, const Warn& warn) {
    Listener listener(warn);
    const habitat::Context context = machine.context(listener);
    Estimates estimates;
    CaseImages images = load_case(config, subject, context, nullptr, &estimates);
    for (const auto& [name, own] : estimates.registrations) {
        fmt::print("case {}: {} moves by {:.1f} mm and {:.1f} degrees\n", subject.id, name,
                   own.shift_mm, own.turn_degrees);
    }
    if (model != nullptr &&
        model->training_cases.contains(
            provenance_of(Kind::features, config, images.content()).fingerprint())) {
        warn("the model was trained on it, so it tests nothing; leave it out of a test set");
    }
    double read = 0;
    for (const io::Image& image : images.channels) {
        read += static_cast<double>(voxel_count(image.grid.size));
    }
    const auto unresampled =
        static_cast<double>(input_picture_values(images.placed, config.method));
    habitat::PreparedCase prepared = prepare_case(std::move(images), config, context);
    const auto channels = static_cast<double>(prepared.channels.size());
    const auto voxels = static_cast<double>(count_region(prepared.region, prepared.region.box()));
    const auto boxed = static_cast<double>(voxel_count(prepared.box.size));
    const double one_file =
        voxels * (8 + 4 * channels) + 4 * unresampled +
        4 * channels * static_cast<double>(voxel_count(prepared.picture().size));
    const double maps = 4 * voxels * static_cast<double>(habitat::columns_of(config.method).size());
    double directions = 0;
    if (config.keep_directions) {
        const habitat::Texture& texture = habitat::first_textured(config.method).texture;
        directions =
            one_file + maps * static_cast<double>(texture.widest_on(prepared.grid).steps.size());
    }
    habitat::require_room_to_smooth(prepared, config.method, context);
    bool has_pairs = true;
    if (model != nullptr && 2 * (one_file + maps) < static_cast<double>(context.least_room())) {
        try_model(std::move(prepared), *model, config, context);
    } else if (model != nullptr) {
        habitat::judge_new_case(
            {.habitat_voxels = {}, .rim_voxels = {}, .spacing = prepared.grid.spacing}, model->map,
            context);
        habitat::try_extract(std::move(prepared), config.method, context);
        warn(
            "its features exceed memory_mb, so only chasm apply can tell how well they fit the "
            "model");
    } else {
        has_pairs = habitat::try_extract(std::move(prepared), config.method, context);
    }
    if (!has_pairs) {
        report_no_pairs(config, warn);
    }
    // The reading process and this one each hold an image in double precision.
    return {voxels, one_file + maps + directions + 12 * voxels,
            std::max(17 * read, 19 * channels * boxed), has_pairs};
}

std::filesystem::path nearest_existing(const std::filesystem::path& path) {
    std::filesystem::path folder = std::filesystem::absolute(path);
    for (std::error_code absent; !std::filesystem::exists(folder, absent);) {
        folder = folder.parent_path();
    }
    return folder;
}

void print_needs(const Config& config, const Machine& machine, Needs needs,
                 double training_voxels) {
    const double samples = std::min(
        training_voxels, static_cast<double>(config.method.max_samples.value_or(som::all_samples)));
    const double training =
        samples * static_cast<double>(som::training_bytes_per_sample(
                      static_cast<int>(habitat::columns_of(config.method).size())));
    const double memory =
        std::max(needs.memory,
                 std::min(training, 0.75 * static_cast<double>(machine.memory_bytes))) +
        1e8;
    const std::filesystem::path folder = nearest_existing(config.output);
    const auto free = static_cast<double>(std::filesystem::space(folder).available);
    fmt::print(
        "estimated memory: {:.0f} MB, with a budget of {} MB\nestimated disk: {:.0f} MB, with "
        "{:.0f} MB free\n",
        memory / 0x1p20, machine.memory_bytes >> 20, needs.disk / 0x1p20 + 1, free / 0x1p20);
    if (needs.disk > free) {
        fmt::print("warning: the results may not fit on the disk; choose another output\n");
    }
    if (!std::filesystem::is_directory(folder) || access(folder.c_str(), W_OK) != 0) {
        throw Error(fmt::format("cannot write in {}; check the output's path and permissions",
                                folder.string()));
    }
}

}  // namespace

int check_cases(const Config& config, const std::filesystem::path& model_file) {
    const std::optional<StoredModel> model =
        model_file.empty() ? std::nullopt : std::optional(read_model(model_file));
    const Machine host = choose_machine(Backend::cpu, config.threads, 0, config.memory_mb);
    Needs all;
    double largest_case = 0;
    int failures = 0;
    RepeatedFailures repeated;
    for (const std::string& warning : config.cohort.warnings) {
        fmt::print("warning: {}\n", warning);
    }
    TrainingScans scans;
    const bool is_split = !further_fields(config.resolved).split.empty();
    for (const Case& subject : config.cohort.cases) {
        if (is_split && !subject.is_test) {
            // A file that cannot be read is reported below.
            Problems().attempt([&] { scans.add(subject.id, {TrainingScans::key_of(subject)}); });
        }
    }
    for (const Case& subject : config.cohort.cases) {
        check_interrupt();
        Problems problems;
        problems.attempt([&] {
            const Warn warn = [&](const std::string& text) {
                fmt::print("case {}: warning: {}\n", subject.id, text);
            };
            const Needs needs = check_case(config, subject, host, model ? &*model : nullptr, warn);
            if (Listener listener(warn); subject.is_test) {
                scans.judge(subject, {TrainingScans::key_of(subject)}, {{}, &listener});
            }
            all = {all.voxels + (subject.is_test ? 0 : needs.voxels), all.disk + needs.disk,
                   std::max(all.memory, needs.memory), all.has_pairs || needs.has_pairs};
            largest_case = std::max(largest_case, needs.voxels);
            fmt::print("case {}: ok, {} voxels\n", subject.id, needs.voxels);
        });
        std::istringstream lines(
            problems.any() && repeated.repeats(subject.id, problems.text()) ? "" : problems.text());
        for (std::string line; std::getline(lines, line);) {
            fmt::print("case {}: error: {}\n", subject.id, line);
        }
        failures += problems.any() ? 1 : 0;
    }
    std::istringstream lines(repeated.summary());
    for (std::string line; std::getline(lines, line);) {
        fmt::print("error: {}\n", line);
    }
    const Machine machine =
        choose_machine(config.backend, config.threads, config.devices.front(), config.memory_mb);
    fmt::print("back end: {}\n", machine.description());
    print_needs(config, machine, all,
                model ? 0 : (config.design == Design::cohort ? all.voxels : largest_case));
    habitat::require_room_for_map(config.method, habitat::columns_of(config.method).size(),
                                  {.memory_bytes = machine.memory_bytes});
    if (failures == 0 && !all.has_pairs) {
        throw Error(std::string("there is nothing to train on, since in each case ") + no_pairs);
    }
    return failures;
}

}  // namespace chasm::pipeline
