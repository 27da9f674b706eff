#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/config/cases.hpp"
#include "pipeline/config/choices.hpp"
#include "pipeline/config/resolve.hpp"

namespace chasm::pipeline {

/// What `chasm stability` does to one repeat of a study.
struct Perturbation {
    std::uint64_t seed = 0;
    /// A deviation for each channel, or none. NaN stands for a tenth of the image's own noise.
    std::vector<double> noise = {};
    double shift = 0;
    bool resample_cases = false;
    /// Keeps only the even (0) or the odd (1) slices.
    std::optional<int> half = std::nullopt;
    /// Before that, replaces the images with stationary noise like their own.
    bool pure_noise = false;

    bool changes_images() const { return !noise.empty() || shift > 0 || half || pure_noise; }
};

/// What is done to a channel's image before the library takes it.
struct Corrections {
    /// Unset: where it is DICOM PET.
    std::optional<bool> suv = std::nullopt;
    bool bias = false;
    Motion motion = Motion::none;

    bool converts_pet() const { return suv.value_or(true); }
    /// Whether they take more of an image than the region and its surroundings.
    bool need_whole_image() const { return suv == true || bias || motion != Motion::none; }
};

struct Config {
    /// Every key with its value. With named channels, "channels" has each one's keys and
    /// "channel_order" their names.
    Json resolved;
    Cohort cohort;
    std::filesystem::path output;
    /// Unset: chosen automatically.
    std::optional<Backend> backend;
    int threads = 0;
    std::vector<int> devices;
    std::optional<std::int64_t> memory_mb;
    Design design = Design::cohort;
    bool skip_failed = false;
    bool keep_directions = false;
    habitat::Settings method;
    /// For each channel that has an image.
    std::vector<Corrections> corrections;
    Perturbation perturbation;
    /// Whether the user named a recipe or features.
    bool chose_features = true;
    /// Whether the cases bring their labels, and nothing is trained.
    bool describes = false;
};

/// Why "haralick.distance" has no effect.
inline constexpr const char* distance_without_pairs =
    R"(without a co-occurrence feature; remove it, or set "haralick.offsets" for dependence and gray tones)";

/// Like habitat::prepare_revisions(), for what is fitted to the images. Empty if nothing is.
std::string correction_revisions(const Config& config);

/// The settings in resolved keys, without the cases, which have images for `channels`. Paths are
/// relative to `folder`.
Config settings_from(Json resolved, const std::filesystem::path& folder,
                     const std::vector<std::string>& channels = {""});

/// What the keys, given or resolved, make special in their cases.
FurtherFields further_fields(const Json& keys);

/// Gives a case the label and the accepted doubts that the config has for all.
void take_study_fields(const Config& config, Case& subject);

/// Gives the config its cases, which have its channels. Throws UsageError for a split that fails.
void take_cohort(Config& config, Cohort cohort);

/// With those cases, and their channels.
Config config_for(Json resolved, Cohort cohort, const std::filesystem::path& folder);

/// A study's config. Throws UsageError for anything wrong with it but single cases, whose problems
/// stay in the cohort.
Config study_config(const Json& given, const std::vector<Override>& overrides,
                    const std::filesystem::path& folder);

/// Whether keys that a user gave name a recipe or features.
bool chooses_features(Json given);

/// For work on one image without windows. The overrides may choose the back end and the keys in
/// `allowed`; any other "has no effect `where`".
Config tool_config(const std::vector<Override>& overrides, std::vector<std::string> allowed,
                   const std::string& where);

/// Of the channels in recorded settings, those that a case has images for.
std::vector<std::string> image_channels(const Json& recorded);

/// From the settings that a model records, and `others` for keys that it does not.
Config recorded_config(Json recorded, const Json& others = {{"output", "."}},
                       const std::filesystem::path& folder = {});

/// "stability.noise" as Perturbation::noise. Throws UsageError unless it has each channel with an
/// image.
std::vector<double> noise_of(const Config& config);

/// Throws UsageError for a list of GPUs, where there are no cases to spread over them.
void require_one_device(const Config& config);

/// A config file's JSON. Throws UsageError.
Json read_config_file(const std::filesystem::path& file);

}  // namespace chasm::pipeline
