#include "pipeline/config/config.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/error.hpp"
#include "habitat/clusterer.hpp"
#include "habitat/features.hpp"
#include "habitat/filtered.hpp"
#include "habitat/radiomics.hpp"
#include "habitat/thresholds.hpp"
#include "io/text.hpp"
#include "pipeline/config/channel_list.hpp"
#include "pipeline/config/recipes.hpp"
#include "pipeline/migration.hpp"

namespace chasm::pipeline {
namespace {

std::vector<double> noise_of(const Config& config) {
    const Json& wanted = config.resolved["stability"]["noise"];
    std::vector<double> noise;
    const std::size_t images = config.method.image_count();
    for (const habitat::Channel& channel : std::span(config.method.channels).first(images)) {
        for (const auto& [name, value] : wanted.items()) {
            if (!wanted.is_structured() ||
                (wanted.is_array()
                     ? name == std::to_string(&channel - config.method.channels.data())
                     : io::lower_case(name) == io::lower_case(channel.name))) {
                noise.push_back(value.is_number() ? value.get<double>() : NAN);
            }
        }
    }
    if (noise.size() != images || (wanted.is_structured() && wanted.size() != noise.size())) {
        throw UsageError(fmt::format(
            R"("stability.noise" needs one number, or one for each of the {} channels{}{})", images,
            images < config.method.channels.size() ? " with images" : "",
            wanted.is_object() ? ", under their names" : ""));
    }
    return noise;
}

bool has_filters(const habitat::Settings& method) {
    return std::ranges::any_of(method.channels, [](const habitat::Channel& own) {
        return !own.described_filters.empty();
    });
}

/// The cuts decide the habitats' number, and their names unless the user has some.
void count_cut_habitats(Config& config) {
    const std::vector<std::string> names = habitat::threshold_names(config.method);
    Json& keys = config.resolved["clustering"];
    if (keys["habitats"] == starting_value(*find_key("clustering.habitats"), config.resolved)) {
        keys["habitats"] = "auto";
    }
    if (keys["habitats"].is_number() && keys["habitats"] != names.size()) {
        throw UsageError(
            fmt::format(R"("clustering.habitats" is {}, but "clustering.cuts" gives {}; remove it)",
                        brief(keys["habitats"]), names.size()));
    }
    config.method.clustering.habitats = names.size();
    if (config.names.empty()) {
        keys["names"] = config.names = names;
    } else if (config.names.size() != names.size()) {
        throw UsageError(fmt::format(
            R"("clustering.names" has {} names, but the cuts give {} habitats; name each of "{}", in that order)",
            config.names.size(), names.size(), fmt::join(names, R"(", ")")));
    }
}

/// What the keys' own conditions cannot say.
void check_together(Config& config) {
    const habitat::Settings& method = config.method;
    if (method.descriptors.empty() && has_filters(method)) {
        config.resolved["descriptors"] = config.method.descriptors = {"pyradiomics"};
    }
    if (std::ranges::none_of(method.channels, habitat::has_texture)) {
        drop_texture_keys(config.resolved, [wished = config.resolved](const Key& key) {
            return wished[pointer_to(key.path)] != starting_value(key, wished);
        });
        if (method.region_aggregation && method.descriptors.empty()) {
            throw UsageError(
                R"("region_features" has no effect without a texture feature; remove it, or add one to "features")");
        }
    }
    if (method.min_component < 2 && method.small_pieces != clustering::SmallPieces::merge) {
        throw UsageError(
            R"("clustering.small_components" has no effect while "clustering.min_component" is under 2; remove it, or raise that key)");
    }
    const habitat::Preprocess& first = method.channels.front().preprocess;
    const bool idle_round =
        first.truncate || (first.round == false && !config.corrections.front().bias);
    const bool idle_interpolation =
        first.interpolation != filters::Interpolation::linear &&
        Json(name_of(first.interpolation)) !=
            starting_value(*find_key("preprocess.interpolation"), config.resolved);
    const bool may_resample = method.resample_mm || method.seeks_common_grid;
    if (method.image_count() == 1 && !may_resample && (idle_interpolation || idle_round)) {
        throw UsageError(fmt::format(
            R"("preprocess.{}" has no effect while "preprocess.resample_mm" is null; remove it, or set that key)",
            idle_round ? "round" : "interpolation"));
    }
    if (!may_resample && method.alignment != filters::Alignment::centre) {
        throw UsageError(
            R"("preprocess.align" has no effect while "preprocess.resample_mm" is null; remove it, or set that key)");
    }
    config.stability.noise = noise_of(config);
    if (method.method == habitat::Method::thresholds) {
        count_cut_habitats(config);
    }
    if (!config.visit.empty() && config.patient.empty()) {
        throw UsageError(
            R"("study.visit" needs "study.patient"; name the column that tells whose visit each case is)");
    }
    // Names are for so many habitats, whatever would be counted.
    if (!config.names.empty() && !method.clustering.habitats &&
        method.method == habitat::Method::adaptive) {
        config.resolved["clustering"]["habitats"] =
            config.method.clustering.habitats.emplace(config.names.size());
    }
    if (const Json& names = config.resolved["clustering"]["names"];
        !names.is_null() && method.clustering.habitats != std::ssize(names)) {
        throw UsageError(fmt::format(
            R"("clustering.names" has {} names, but "clustering.habitats" is {}; give a number of habitats, and a name for each)",
            names.size(), brief(config.resolved["clustering"]["habitats"])));
    }
}

/// Some of the resolved keys, for the study and for each channel.
Json keys_where(const Config& config, const std::function<bool(const Key&)>& is_wanted) {
    const Json& resolved = config.resolved;
    const auto channels = resolved.value("channel_order", std::vector<std::string>{});
    Json keys = channels.empty() ? Json::object() : Json{{"channel_order", channels}};
    for (const Key& key : config_keys()) {
        if (const Json::json_pointer place = pointer_to(key.path);
            is_wanted(key) && resolved.contains(place)) {
            keys[place] = resolved[place];
            for (const std::string& name :
                 is_channel_key(key.path) ? channels : std::vector<std::string>{}) {
                keys["channels"][name][place] = resolved.at("channels").at(name).at(place);
            }
        }
    }
    return keys;
}

/// Whether keys that a user gave choose features or windows.
bool sets_up_maps(Json given) {
    const auto has_maps = [](const Json& own) {
        return own.contains("features") || own.contains("haralick") ||
               own.contains("extra_features");
    };
    return has_maps(given) || std::ranges::any_of(given["channels"], has_maps);
}

/// Whether they ask for what the method `adaptive` does its own way.
bool sets_up_method(const Json& given) {
    return std::ranges::any_of(
        std::array{"scaling.method", "scaling.per_case", "scaling.smooth_mm", "scaling.fence",
                   "supervoxels.count", "supervoxels.size_mm", "som.max_samples", "study.balance",
                   "clustering.method", "clustering.weights", "clustering.refine",
                   "clustering.restarts", "clustering.assign"},
        [&](const char* path) {
            return given.contains(pointer_to(path)) &&
                   given[pointer_to(path)] !=
                       starting_value(*find_key(path), {{"recipe", "adaptive"}});
        });
}

bool names_features(const Json& keys) {
    return keys.contains("features") || !former_features(keys).is_null();
}

/// Whether the study in that folder is from before `adaptive`, or has kept `classic` since.
bool began_as_classic(const std::filesystem::path& output) {
    const Json record =
        read_record(output / "run.json", [](int depth, Json::parse_event_t event, Json& parsed) {
            return depth != 1 || event != Json::parse_event_t::key ||
                   (parsed != "cases" && parsed != "warnings");
        });
    const auto recipe = "/config/recipe"_json_pointer;
    return record.contains("began_as_classic") ||
           (record.contains("config") && !record.contains("chasm_format") &&
            !record.contains("model") && (!record.contains(recipe) || record[recipe] == "classic"));
}

}  // namespace

std::string correction_revisions(const Config& config) {
    const bool registers =
        std::ranges::count(config.corrections, Motion::none, &Corrections::motion) <
        std::ssize(config.corrections);
    return std::string(std::ranges::any_of(config.corrections, &Corrections::bias) ? " bias 2"
                                                                                   : "") +
           (registers ? " registration 2" : "");
}

Config settings_from(Json resolved, const std::filesystem::path& folder,
                     const std::vector<std::string>& channels) {
    Config config = fields_from(resolved);
    config.resolved = std::move(resolved);
    read_channels(config, channels);
    if (config.resolved["output"].is_null()) {
        throw UsageError(
            "\"output\" is needed; set it to a folder for the results, or give --output");
    }
    config.output = path_from(folder, config.resolved["output"]);
    habitat::validate(config.method);
    check_together(config);
    return config;
}

Config config_for(Json resolved, Cohort cohort, const std::filesystem::path& folder,
                  bool describes) {
    std::vector<std::string> channels;
    std::ranges::transform(cohort.cases.front().images, std::back_inserter(channels),
                           &Source::channel);
    Config config = settings_from(std::move(resolved), folder, channels);
    require_family_keys_used(config.method);
    config.describes = describes;
    take_cohort(config, std::move(cohort));
    return config;
}

Config study_config(const Json& given, std::vector<Override> overrides,
                    const std::filesystem::path& folder) {
    Json resolved = resolve(given, overrides);
    const Json own = with_overrides(given, overrides);
    const std::string recipe = recipe_for(own, "plain");
    const bool keeps_classic = !own.contains("recipe") && recipe != "thresholds" &&
                               resolved["output"].is_string() &&
                               began_as_classic(path_from(folder, resolved["output"]));
    if (!own.contains("recipe") && !keeps_classic) {
        overrides.emplace_back("recipe", recipe);
        resolved = resolve(given, overrides);
    }
    Cohort cohort = read_cases(resolved["cases"], folder, further_fields(resolved));
    Config config = config_for(std::move(resolved), std::move(cohort), folder);
    config.is_classic_unasked =
        recipe != "thresholds" && config.resolved["recipe"] != "adaptive" && !chooses_features(own);
    config.began_as_classic = keeps_classic;
    return config;
}

std::string recipe_for(const Json& given, const std::string& for_method) {
    const auto method = "/clustering/method"_json_pointer;
    if (given.contains(method) && given[method] == "thresholds") {
        return "thresholds";
    }
    return sets_up_maps(given) ? "plain" : (sets_up_method(given) ? for_method : "adaptive");
}

bool chooses_features(Json given) {
    return given.contains("recipe") || names_features(given) ||
           std::ranges::any_of(given["channels"], names_features);
}

Config tool_config(const std::vector<Override>& overrides, std::vector<std::string> allowed,
                   const std::string& where) {
    allowed.insert(allowed.end(), {"backend", "threads", "device"});
    require_only(overrides, allowed, where);
    // A config needs a window that holds its steps.
    Json given{{"output", "."},
               {"haralick", {{"window", windowing::max_window_3d}}},
               {"preprocess", {{"resample_mm", nullptr}}}};

    Config config = settings_from(resolve(given, overrides), {});
    require_family_keys_used(config.method);
    require_one_device(config);
    return config;
}

Json recorded_keys(const Config& config, Stage stage) {
    const bool trains_for_count =
        stage == Stage::som && clusterer_of(config.method).trains_for_count();
    return keys_where(config, [&](const Key& key) {
        return (key.affects && key.affects <= stage) ||
               (trains_for_count &&
                (key.path == "clustering.habitats" || key.path == "clustering.restarts"));
    });
}

Json captions_of(const Config& config) {
    Json captions = keys_where(
        config, [](const Key& key) { return key.affects >= Stage::label || key.path == "recipe"; });
    captions.erase("channel_order");
    return captions;
}

Config recorded_config(Json recorded, const std::filesystem::path& folder) {
    auto channels = recorded.value("channel_order", std::vector<std::string>{""});
    std::erase_if(channels, [&](const std::string& name) {
        return is_derived(recorded.value("/channels"_json_pointer / name, Json::object()));
    });
    if (channels.empty()) {
        throw Error("the stored settings name no image; make that file again");
    }
    recorded.erase("channel_order");
    recorded.erase("reference");
    recorded.emplace("output", ".");
    return settings_from(resolve(recorded, {}), folder, channels);
}

void require_family_keys_used(const habitat::Settings& method) {
    const std::vector<habitat::Column> columns = columns_of(method);
    const std::vector<habitat::RegionFeature> descriptors =
        habitat::region_features_named(method.descriptors);
    const bool pairs = std::ranges::any_of(columns, [](const habitat::Column& column) {
        return column.facts().input != windowing::Input::values && column.facts().takes_distance;
    });
    const bool runs = std::ranges::any_of(columns, [](const habitat::Column& column) {
        return std::ranges::count(column.facts().sets, "glrlm") > 0;
    });
    const bool described_runs = std::ranges::any_of(
        descriptors, [](const auto& own) { return own.is_of(texture::Group::runs); });
    const auto takes_shift = [](std::string_view name) {
        return name.starts_with("firstorder_") &&
               (name.ends_with("energy") || name.ends_with("root_mean_squared"));
    };
    const bool shifts =
        std::ranges::any_of(columns, takes_shift,
                            [](const habitat::Column& own) { return own.facts().name; }) ||
        std::ranges::any_of(descriptors, takes_shift, &habitat::RegionFeature::name);
    const auto refuse_if = [](bool idle, const char* key, const char* cause) {
        if (idle) {
            throw UsageError(fmt::format(R"("{}" has no effect {})", key, cause));
        }
    };
    refuse_if(
        has_filters(method) && habitat::described_images(method).size() == method.channels.size(),
        "filters", R"(while all "descriptors" are of the shape; remove it, or list others)");
    for (const habitat::Channel& channel : method.channels) {
        const habitat::Texture& own = channel.texture;
        refuse_if(!pairs && own.distances != std::vector{1}, "haralick.distance",
                  distance_without_pairs);
        refuse_if(!shifts && own.energy_shift != 0, "haralick.energy_shift",
                  "without a first-order energy or root mean square; remove it");
        refuse_if(!pairs && !runs && own.merged, "haralick.aggregation",
                  "without a co-occurrence or run feature; remove it");
        refuse_if(!runs && !described_runs && !own.offsets.empty() &&
                      !(own.angles.empty() && own.steps.empty()),
                  "haralick.directions",
                  R"(beside "haralick.offsets", but for runs; remove one of them)");
        refuse_if(channel.descriptor_bin_width &&
                      std::ranges::none_of(descriptors, &habitat::RegionFeature::takes_levels),
                  "descriptor_bin_width",
                  R"(without "descriptors" that take gray levels; remove it, or list some)");
    }
}

void require_one_device(const Config& config) {
    if (config.devices.size() > 1) {
        throw UsageError(R"(this command uses one GPU; set "device" to one number)");
    }
}

Json read_config_file(const std::filesystem::path& file) {
    try {
        const std::string text = io::read_text(file, max_config_megabytes);
        return in_context(file.string(), [&] { return parse_json(text); });
    } catch (const Error& error) {
        throw UsageError(error.what());
    }
}

}  // namespace chasm::pipeline
