#include "pipeline/config/config.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/error.hpp"
#include "habitat/features.hpp"
#include "habitat/radiomics.hpp"
#include "io/text.hpp"
#include "pipeline/config/channel.hpp"
#include "pipeline/config/channel_list.hpp"
#include "pipeline/config/recipes.hpp"
#include "pipeline/config/recorded.hpp"
#include "pipeline/config/values.hpp"

namespace chasm::pipeline {
namespace {

som::Settings som_settings(const Values& values) {
    return {.lattice = {values["som.rows"], values["som.columns"],
                        values.choice<som::LatticeShape>("som.lattice"), values["som.toroidal"]},
            .epochs = values["som.epochs"],
            .mode = values.choice<som::Mode>("som.mode"),
            .distance = values.choice<som::Distance>("som.distance"),
            .neighborhood = values.choice<som::Neighborhood>("som.neighborhood"),
            .radius_start = values.number<double>("som.radius.start"),
            .radius_end = values.number<double>("som.radius.end"),
            .radius_decay = values.choice<som::Decay>("som.radius.decay"),
            .learning_rate = {values["som.learning_rate.start"], values["som.learning_rate.end"],
                              values.choice<som::Decay>("som.learning_rate.decay")},
            .start = values.choice<som::Start>("som.init"),
            .seed = values["seed"]};
}

/// All but the channels. `first` has the first channel's keys.
void read_method(const Values& values, const Values& first, habitat::Settings& method) {
    if (constexpr const char* spacing = "preprocess.resample_mm"; !first[spacing].is_null()) {
        method.resample_mm = {first.item(spacing, 0), first.item(spacing, 1),
                              first.item(spacing, 2)};
    }
    method.mask_interpolation =
        first.choice<filters::Interpolation>("preprocess.mask_interpolation");
    method.scaling = {values.choice<som::ScalingMethod>("scaling.method"),
                      values["scaling.per_case"], values["scaling.smooth_mm"],
                      values.number<double>("scaling.fence")};
    method.som = som_settings(values);
    method.max_samples = values.number<std::int64_t>("som.max_samples");
    method.clustering = {values.number<int>("clustering.habitats"),
                         values.choice<clustering::Weighting>("clustering.weights"),
                         values["clustering.refine"], values["clustering.restarts"],
                         values["seed"]};
    method.min_component = values["clustering.min_component"];
    method.small_pieces = values.choice<clustering::SmallPieces>("clustering.small_components");
    method.balance = values.choice<habitat::Balance>("study.balance");
    method.assign = values.choice<habitat::Assign>("clustering.assign");
    method.region_features = values["region_features"] != "none";
    method.region_aggregation = values.choice_or_word<haralick::Aggregation>("region_features");
    method.alignment = first["preprocess.align"] == "corner" ? filters::Alignment::corner
                                                             : filters::Alignment::centre;
    method.descriptors = one_or_more_names(values["descriptors"]);
    method.method = values.choice<habitat::Method>("clustering.method");
    const clustering::SupervoxelSettings supervoxels{
        values.number<std::int64_t>("supervoxels.count"),
        values.number<double>("supervoxels.size_mm"), values["supervoxels.compactness"]};
    if (supervoxels.count || supervoxels.size_mm || supervoxels.compactness != 1) {
        method.supervoxels = supervoxels;
    }
    for (const Json& mm : values["rings_mm"]) {
        method.rings_mm.push_back(mm);
    }
    habitat::validate(method);
}

/// Throws UsageError for a key that none of the chosen families takes.
void check_family_keys(const habitat::Settings& method) {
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
    const auto refuse_if = [](bool idle, const char* key, const char* cause) {
        if (idle) {
            throw UsageError(fmt::format(R"("{}" has no effect {})", key, cause));
        }
    };
    for (const habitat::Channel& channel : method.channels) {
        const habitat::Texture& own = channel.texture;
        refuse_if(!pairs && own.distances != std::vector{1}, "haralick.distance",
                  distance_without_pairs);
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

/// What the keys' own conditions cannot say.
void check_together(Config& config) {
    const habitat::Settings& method = config.method;
    if (std::ranges::none_of(method.channels, habitat::has_texture)) {
        drop_texture_keys(config.resolved, [wished = config.resolved](const Key& key) {
            return wished[pointer_to(key.path)] != starting_value(key, wished);
        });
        if (method.region_aggregation && method.descriptors.empty()) {
            throw UsageError(
                R"("region_features" has no effect without a texture feature; remove it, or add one to "features")");
        }
    }
    const Json channels = config.resolved.value("channels", Json::object());
    if (!config.resolved["extra_features"].empty() && !channels.empty() &&
        std::ranges::none_of(channels, [](const Json& own) { return own["features"].is_null(); })) {
        throw UsageError(
            R"("extra_features" has no effect while each channel has its own "features"; list them there)");
    }
    if (method.min_component < 2 && method.small_pieces != clustering::SmallPieces::merge) {
        throw UsageError(
            R"("clustering.small_components" has no effect while "clustering.min_component" is under 2; remove it, or raise that key)");
    }
    const habitat::Preprocess& first = method.channels.front().preprocess;
    const bool idle_round =
        first.truncate || (first.round == false && !config.corrections.front().bias);
    if (method.image_count() == 1 && !method.resample_mm &&
        (first.interpolation != filters::Interpolation::linear || idle_round)) {
        throw UsageError(fmt::format(
            R"("preprocess.{}" has no effect while "preprocess.resample_mm" is null; remove it, or set that key)",
            idle_round ? "round" : "interpolation"));
    }
    if (!method.resample_mm && method.alignment != filters::Alignment::centre) {
        throw UsageError(
            R"("preprocess.align" has no effect while "preprocess.resample_mm" is null; remove it, or set that key)");
    }
    check_family_keys(method);
    noise_of(config);
    if (const Json& names = config.resolved["clustering"]["names"];
        !names.is_null() && method.clustering.habitats != std::ssize(names)) {
        throw UsageError(fmt::format(
            R"("clustering.names" has {} names, but "clustering.habitats" is {}; give a number of habitats, and a name for each)",
            names.size(), brief(config.resolved["clustering"]["habitats"])));
    }
}

bool names_features(const Json& keys) {
    return keys.contains("features") || keys.contains("/haralick/features"_json_pointer);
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
    Config config;
    config.method.channels = read_channels(resolved, channels);
    config.resolved = std::move(resolved);
    const Values values{config.resolved};
    if (values["output"].is_null()) {
        throw UsageError(
            "\"output\" is needed; set it to a folder for the results, or give --output");
    }
    config.output = path_from(folder, values["output"]);
    config.backend = values.choice_or_word<Backend>("backend");
    config.threads = values["threads"];
    config.devices = values.one_or_more("device");
    config.memory_mb = values.number<std::int64_t>("memory_mb");
    config.design = values.choice<Design>("study.design");
    config.skip_failed = values["study.skip_failed"];
    config.keep_directions = values["haralick.keep_directions"];
    const auto keys_of = [&](const std::string& name) {
        return Values{name.empty() ? config.resolved : config.resolved["channels"][name]};
    };
    read_method(values, keys_of(channels.front()), config.method);
    for (const std::string& name : channels) {
        const Values own = keys_of(name);
        const Json& suv = own["preprocess.suv"];
        config.corrections.push_back(
            {suv.is_boolean() ? std::optional(suv.get<bool>()) : std::nullopt,
             own["preprocess.bias_correction"], own.choice<Motion>("preprocess.register")});
    }
    check_together(config);
    return config;
}

Config config_for(Json resolved, Cohort cohort, const std::filesystem::path& folder) {
    std::vector<std::string> channels;
    std::ranges::transform(cohort.cases.front().images, std::back_inserter(channels),
                           &Source::channel);
    Config config = settings_from(std::move(resolved), folder, channels);
    take_cohort(config, std::move(cohort));
    return config;
}

Config study_config(const Json& given, const std::vector<Override>& overrides,
                    const std::filesystem::path& folder) {
    Json resolved = resolve(given, overrides);
    Cohort cohort = read_cases(resolved["cases"], folder, further_fields(resolved));
    Config config = config_for(std::move(resolved), std::move(cohort), folder);
    config.chose_features = chooses_features(with_overrides(given, overrides));
    return config;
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
    Json given{{"output", "."}, {"haralick", {{"window", windowing::max_window_3d}}}};
    if (!with_overrides(Json::object(), overrides).contains("features")) {
        given["haralick"]["features"] = "ibsi";
    }
    Config config = settings_from(resolve(given, overrides), {});
    require_one_device(config);
    return config;
}

std::vector<std::string> image_channels(const Json& recorded) {
    auto names = recorded.value("channel_order", std::vector<std::string>{""});
    std::erase_if(names, [&](const std::string& name) {
        return !recorded.value("/channels"_json_pointer / name / "formula", Json()).is_null();
    });
    return names;
}

Config recorded_config(Json recorded, const Json& others, const std::filesystem::path& folder) {
    recorded = with_unrecorded_defaults(std::move(recorded), Stage::cluster);
    const std::vector<std::string> channels = image_channels(recorded);
    recorded.erase("channel_order");
    recorded.erase("reference");
    recorded.update(others, true);
    return settings_from(resolve(recorded, {}), folder, channels);
}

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
