#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/config/cases.hpp"
#include "pipeline/config/choices.hpp"
#include "pipeline/config/resolve.hpp"
#include "pipeline/stage.hpp"

namespace chasm::pipeline {

struct StoredModel;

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

struct StabilitySettings {
    int repeats = 5;
    /// A deviation for each channel with an image. NaN stands for a tenth of the image's own noise.
    std::vector<double> noise = {};
    double shift = 0.5;
    double contour_mm = 2;
    bool resample_cases = true;
    bool split = true;
};

/// Each key in keys.cpp names its field here, which also gives its default.
struct Config {
    /// Every key with its value, for what is stored or shown. With named channels, "channels" has
    /// each one's keys and "channel_order" their names.
    Json resolved;
    Cohort cohort;
    std::filesystem::path output;
    /// Unset: chosen automatically.
    std::optional<Backend> backend;
    int threads = 0;
    std::vector<int> devices{0};
    std::optional<std::int64_t> memory_mb;
    /// For every case.
    std::vector<io::Label> labels;
    Doubts accepted;
    /// These may be empty. All but the first name columns of the cohort.
    std::string encoding;
    std::string split;
    std::string patient;
    std::string visit;
    Design design = Design::cohort;
    bool skip_failed = false;
    bool keep_directions = false;
    habitat::Settings method;
    /// For each channel that has an image.
    std::vector<Corrections> corrections{{}};
    /// For each channel; empty unless the user gave it.
    std::vector<std::string> units{""};
    /// For each habitat, or none.
    std::vector<std::string> names;
    std::vector<std::string> groups;
    Pictured pictures = Pictured::near;
    StabilitySettings stability;

    /// Whether it has the features of `classic`, though the user named no recipe and no features.
    bool is_classic_unasked = false;
    /// Whether its folder holds a study from when that was the default, which so keeps it.
    bool began_as_classic = false;
    /// Whether the cases bring their labels, and nothing is trained.
    bool describes = false;
    /// A trained one to label with, and its file if it has one.
    std::shared_ptr<const StoredModel> model;
    std::filesystem::path model_file;
};

/// For Config::is_classic_unasked.
inline constexpr const char* classic_is_noise =
    "these are the classic settings, whose habitats on patients are mostly noise";

/// Why "haralick.distance" has no effect.
inline constexpr const char* distance_without_pairs =
    R"(without a co-occurrence feature; remove it, or set "haralick.offsets" for dependence and gray tones)";

/// Like habitat::family_revisions(), for what is fitted to the images. Empty if nothing is.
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

/// The place of a further column among the cohort's. Throws UsageError, naming the key, if there is
/// none; `content` then says what it would hold.
std::size_t carried_column(const Cohort& cohort, const char* key, const std::string& column,
                           const char* content = "");

/// With those cases, and their channels.
Config config_for(Json resolved, Cohort cohort, const std::filesystem::path& folder,
                  bool describes = false);

/// A study's config. Throws UsageError for anything wrong with it but single cases, whose problems
/// stay in the cohort.
Config study_config(const Json& given, std::vector<Override> overrides,
                    const std::filesystem::path& folder);

/// For keys that a user gave without a recipe. `for_method` is the one for another method than
/// `adaptive`.
std::string recipe_for(const Json& given, const std::string& for_method);

/// Whether keys that a user gave name a recipe or features.
bool chooses_features(Json given);

/// For work on one image without windows. The overrides may choose the back end and the keys in
/// `allowed`; any other "has no effect `where`".
Config tool_config(const std::vector<Override>& overrides, std::vector<std::string> allowed,
                   const std::string& where);

/// The keys that a stage's artifact depends on, as it records them.
Json recorded_keys(const Config& config, Stage stage);

/// Those that a model keeps but does not fix, with the recipe.
Json captions_of(const Config& config);

/// From such keys, or from all of a config's.
Config recorded_config(Json recorded, const std::filesystem::path& folder = {});

/// Throws UsageError for a key that none of the chosen features takes. Stored keys are spared that.
void require_family_keys_used(const habitat::Settings& method);

/// Throws UsageError for a list of GPUs, where there are no cases to spread over them.
void require_one_device(const Config& config);

/// A config file's JSON. Throws UsageError.
Json read_config_file(const std::filesystem::path& file);

}  // namespace chasm::pipeline
