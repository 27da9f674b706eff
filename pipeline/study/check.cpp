#include "pipeline/study/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include <fstream>
#include "habitat/extract.hpp"
#include "habitat/features.hpp"
#include "habitat/filtered.hpp"
#include "pipeline/console.hpp"
#include "pipeline/machine.hpp"
#include "pipeline/study/failures.hpp"
#include "pipeline/study/memory_study.hpp"
#include "pipeline/study/survey.hpp"
#include "som/train.hpp"
#include "system/files.hpp"
#include "system/machine.hpp"

namespace chasm::pipeline {
namespace {

struct Needs {
    double voxels = 0;
    double disk = 0;
    bool has_pairs = false;
    /// Whether its features fit the memory.
    bool fits = false;
};

constexpr const char* no_pairs =
    "no voxel of the region has a pair in its window; use a larger region, a shorter "
    "haralick.distance, or haralick.masked false";

/// Takes each case as far as its first features, or with a model that fits the memory to its
/// labels.
class Trial final : public habitat::MemoryStore {
public:
    Trial(const Config& config, Record& record)
        : MemoryStore(record.cases.size(), {std::bind_front(&Trial::take, this)}, config.method, 0),
          needs(record.cases.size()),
          config_(config),
          source_(source_of(config, record)) {}

    void update_features(std::size_t index, const habitat::Context& context) override {
        const habitat::Settings& settings = config_.method;
        const habitat::PlacedCase placed = source_.load(index, true, context);

        habitat::PreparedCase prepared = habitat::prepare(placed, settings, context);
        const auto channels = static_cast<double>(prepared.channels.size());
        const auto voxels =
            static_cast<double>(count_region(prepared.region, prepared.region.box()));
        const auto pictured = static_cast<double>(
            std::min(voxel_count(prepared.picture().size), voxel_count(prepared.region.size())));
        const double one_file = voxels * (8 + 4 * channels) +
                                4 * (channels + further_pictures(settings)) * pictured +
                                4 * static_cast<double>(input_picture_values(placed, settings));
        const double maps = 4 * voxels * static_cast<double>(habitat::columns_of(settings).size());
        const auto steps = static_cast<double>(
            habitat::first_textured(settings).texture.widest_on(prepared.grid).steps.size());
        habitat::require_room_to_smooth(prepared, settings, context);
        needs[index] = {
            voxels,
            one_file + maps + 12 * voxels + (config_.keep_directions ? one_file + maps * steps : 0),
            habitat::try_extract(std::move(prepared), settings, context),
            2 * (one_file + maps) < static_cast<double>(context.least_room())};
        if (!needs[index].has_pairs && !config_.model) {
            // A run fails on such a case only if its model has no other case to train on.
            config_.design == Design::per_case || needs.size() == 1 ? throw Error(no_pairs)
                                                                    : context.warn(no_pairs);
        }
    }

    std::optional<habitat::Description> update_labels(std::size_t index,
                                                      const habitat::Model* model,
                                                      const habitat::Context& context) override {
        if (!needs[index].fits) {
            context.warn(
                "its features exceed memory_mb, so only chasm apply can tell how well they fit the "
                "model");
            return std::nullopt;
        }
        return MemoryStore::update_labels(index, model, context);
    }

    std::vector<Needs> needs;

private:
    habitat::PlacedCase take(std::size_t index, bool /*is_first*/,
                             const habitat::Context& context) const {
        return source_.load(index, false, context);
    }

    const Config& config_;
    habitat::CaseSource source_;
};

std::filesystem::path nearest_existing(const std::filesystem::path& path) {
    std::filesystem::path folder = std::filesystem::absolute(path);
    for (std::error_code absent; !std::filesystem::exists(folder, absent);) {
        folder = folder.parent_path();
    }
    return folder;
}

void print_needs(const Config& config, const Machine& machine, double disk,
                 double training_voxels) {
    const double samples = std::min(
        training_voxels, static_cast<double>(config.method.max_samples.value_or(som::all_samples)));
    const double training =
        samples * static_cast<double>(som::training_bytes_per_sample(
                      static_cast<int>(habitat::columns_of(config.method).size())));
    // The program and its reader take about this much by themselves.
    constexpr double program = 25 << 20;
    const double memory =
        program +
        std::max(static_cast<double>(system::peak_memory()),
                 program + std::min(training, 0.75 * static_cast<double>(machine.memory_bytes)));
    const std::filesystem::path folder = nearest_existing(config.output);
    const auto free = static_cast<double>(std::filesystem::space(folder).available);
    fmt::print(
        "estimated memory: {:.0f} MB, with a budget of {} MB\nestimated disk: {:.0f} MB, with "
        "{:.0f} MB free\n",
        memory / 0x1p20, machine.memory_bytes >> 20, disk / 0x1p20 + 1, free / 0x1p20);
    if (disk > free) {
        fmt::print("warning: the results may not fit on the disk; choose another output\n");
    }
    if (!std::filesystem::is_directory(folder) || !system::may_write(folder)) {
        throw Error(fmt::format("cannot write in {}; check the output's path and permissions",
                                folder.string()));
    }
}

}  // namespace

int check_cases(Config& config) {
    using habitat::StudyPlan;
    const habitat::Settings asked = config.method;
    Listener silent;
    settle_config(config, Machine::host(config).context(silent));
    for (const std::string& sentence : choices_made(asked, config)) {
        fmt::print("{}\n", sentence);
    }
    Record record(config);
    Trial trial(config, record);
    // Each case's lines stand together, so they are printed at the end.
    std::map<std::string, std::vector<std::string>> said;
    Listener listener([&](const std::string& text) {
        const auto end = text.starts_with("case ") ? text.find(": ") : std::string::npos;
        end == std::string::npos ? fmt::print("warning: {}\n", text)
                                 : said[text.substr(0, end)].push_back(text.substr(end + 2));
    });
    record.run(trial,
               {.end = config.model ? StudyPlan::End::labels : StudyPlan::End::features,
                .failures = StudyPlan::Failures::train_on_others,
                .is_whole = !config.model,
                .is_trial = true},
               Machine::host(config).context(listener));
    Needs all;
    double largest_case = 0;
    int failures = 0;
    RepeatedFailures repeated;
    const auto print_lines = [](const std::string& start, const std::string& text) {
        std::istringstream lines(text);
        for (std::string line; std::getline(lines, line);) {
            fmt::print("{}{}\n", start, line);
        }
    };
    for (const CaseStatus& status : record.cases) {
        const std::string name = "case " + status.id;
        for (const std::string& text : std::exchange(said[name.substr(0, name.find(": "))], {})) {
            fmt::print("{}: warning: {}\n", name, text);
        }
        for (const auto& [channel, own] : status.remembered.estimates.registrations) {
            fmt::print("{}: {} moves by {:.1f} mm and {:.1f} degrees\n", name, channel,
                       own.shift_mm, own.turn_degrees);
        }
        print_lines(
            name + ": warning: ",
            status.was_trained_on
                ? "the model was trained on it, so it tests nothing; leave it out of a test set"
                : "");
        if (!status.failure.empty()) {
            ++failures;
            print_lines(name + ": error: ",
                        repeated.repeats(status.id, status.failure) ? "" : status.failure);
            continue;
        }
        const Needs& own = trial.needs[&status - record.cases.data()];
        all = {all.voxels + (status.is_test ? 0 : own.voxels), all.disk + own.disk,
               all.has_pairs || own.has_pairs};
        largest_case = std::max(largest_case, own.voxels);
        fmt::print("{}: ok, {} voxels\n", name, own.voxels);
    }
    print_lines("error: ", repeated.summary());
    Machine machine(config);
    fmt::print("back end: {}\n", machine.description());
    print_needs(config, machine, all.disk,
                config.model ? 0 : (config.design == Design::cohort ? all.voxels : largest_case));
    habitat::require_room_for_map(config.method, habitat::columns_of(config.method).size(),
                                  {.memory_bytes = machine.memory_bytes});
    if (failures == 0 && !all.has_pairs && !config.model) {
        throw Error(std::string("there is nothing to train on, since in each case ") + no_pairs);
    }
    return failures;
}

}  // namespace chasm::pipeline
