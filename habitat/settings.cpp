#include "habitat/settings.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "habitat/features.hpp"
#include "habitat/radiomics.hpp"
#include "habitat/thresholds.hpp"
#include "som/mixture.hpp"

namespace chasm::habitat {
namespace {

using windowing::LevelMode;
using windowing::WindowShape;

int max_side(WindowShape shape) {
    return shape == WindowShape::cube ? windowing::max_window_3d : windowing::max_window_2d;
}

/// The nearest odd numbers of voxels, by the mean spacing in a slice.
std::vector<int> sides_on(const Grid& grid, const std::vector<double>& millimetres,
                          WindowShape shape, WindowShape plane) {
    const Index3 in_plane = windowing::Window{.side = 3, .shape = plane}.reach();
    const double spacing = (in_plane.x * grid.spacing[0] + in_plane.y * grid.spacing[1] +
                            in_plane.z * grid.spacing[2]) /
                           2;
    std::vector<int> sides;
    for (const double mm : millimetres) {
        // Spacings are often stored in single precision.
        const double side = 2 * std::floor(mm / spacing / 2 + 1e-6) + 1;
        if (!(side <= max_side(shape))) {
            throw Error(
                fmt::format("haralick.window_mm {} spans {} voxels of {:.3g} mm, past the limit of "
                            "{}; lower it, or set preprocess.resample_mm",
                            mm, side, spacing, max_side(shape)));
        }
        sides.push_back(std::max(static_cast<int>(side), 3));
    }
    return sides;
}

std::vector<windowing::Window> scales_in(const Texture& texture, WindowShape shape,
                                         const std::vector<int>& sides) {
    std::vector<Index3> steps = texture.steps;
    for (const int angle : texture.angles) {
        steps.push_back(step_at_angle(angle, shape));
    }
    steps = steps.empty() ? all_steps(shape) : steps;
    std::vector<windowing::Window> scales;
    for (const int side : sides) {
        for (const int distance : texture.distances) {
            scales.push_back({side, distance, shape, steps, texture.symmetric, texture.padding,
                              texture.masked, texture.merged, texture.offsets});
        }
    }
    return scales;
}

void require(bool holds, const std::string& message) {
    if (!holds) {
        throw UsageError(message);
    }
}

void validate(const Texture& texture) {
    require(!texture.windows.empty() && !texture.distances.empty(), "give a window and a distance");
    require(
        std::ranges::all_of(texture.angles,
                            [](int angle) { return angle >= 0 && angle < 360 && angle % 45 == 0; }),
        "angles must be multiples of 45, from 0 to 315");
    require(std::ranges::all_of(texture.windows_mm, [](double mm) { return mm > 0; }),
            R"("window_mm" must be above 0)");
    require(texture.offsets.empty() || texture.distances == std::vector{1},
            R"("distance" has no effect with "offsets"; remove one of them)");
    const windowing::LevelSettings& levels = texture.levels;
    require(levels.mode != LevelMode::bin_width || levels.width > 0, "bins need a width above 0");
    require((levels.mode != LevelMode::bin_count && levels.mode != LevelMode::linear) ||
                levels.count >= 2,
            "these levels need a count of 2 or more");
    // An automatic plane is known only for each image. Here some plane must hold the steps.
    const auto flat_along = [&](int axis) {
        return std::ranges::all_of(texture.steps, [=](Index3 step) { return step[axis] == 0; });
    };
    const WindowShape upright = flat_along(1) ? WindowShape::xz : WindowShape::yz;
    const WindowShape shape = texture.shape.value_or(flat_along(2) ? WindowShape::xy : upright);
    // Likewise the side of a window in mm.
    for (const windowing::Window& scale :
         scales_in(texture, shape,
                   texture.windows_mm.empty() ? texture.windows : std::vector{max_side(shape)})) {
        windowing::validate(scale);
    }
}

void validate_adaptive(const Settings& settings) {
    const Settings usual;
    for (const auto& [is_set, key] :
         {std::pair{settings.scaling.method != usual.scaling.method, "scaling.method"},
          {settings.scaling.per_case, "scaling.per_case"},
          {settings.scaling.smooth_mm > 0, "scaling.smooth_mm"},
          {settings.supervoxels.has_value(), "supervoxels"},
          {settings.max_samples != usual.max_samples, "som.max_samples"},
          {settings.balance != usual.balance, "study.balance"},
          {settings.assign != usual.assign, "clustering.assign"},
          {settings.clustering.restarts > 0, "clustering.restarts"}}) {
        require(
            !is_set,
            fmt::format(
                R"("{}" has no effect while "clustering.method" is "adaptive", which scales, smooths and draws its samples by itself; remove it, or start from another recipe, such as "coherent")",
                key));
    }
}

void validate_conventions(const Settings& settings) {
    bool normalizes = false;
    for (const Channel& channel : settings.channels) {
        const Preprocess& own = channel.preprocess;
        normalizes = normalizes || own.normalizes_first;
        require(
            !own.normalizes_first || (own.normalize && !own.by_mean &&
                                      own.baseline == Baseline::image && !own.clip_percentiles),
            R"(under PyRadiomics' conventions, "preprocess.normalize" is "zscore" with "normalize_over": "image", and without "clip_percentiles")");
    }
    const PyRadiomicsSettings& own = settings.pyradiomics;
    require(
        normalizes || (own.normalize_scale == 1 && !own.remove_outliers),
        R"("pyradiomics.normalize_scale" and "remove_outliers" have no effect without "preprocess.normalize"; remove them)");
    require(
        !own.pad_distance || settings.rings_mm.empty() ||
            std::ranges::all_of(settings.channels,
                                [](const Channel& each) { return each.described_filters.empty(); }),
        R"(with "pyradiomics.pad_distance" the filtered images end before the rings do; set it to null, or remove "rings_mm")");
}

void validate_derivations(const Settings& settings) {
    // Whether a channel has values only around the region.
    std::vector<bool> is_local;
    std::vector<int> baselines(settings.channels.size());
    for (const Channel& channel : settings.channels) {
        const std::size_t place = is_local.size();
        is_local.push_back(!channel.steps.empty());
        if (!channel.derivation) {
            continue;
        }
        const std::vector<std::size_t>& sources = channel.derivation->sources;
        const std::optional<Kinetic>& kinetic = channel.derivation->kinetic;
        require(place >= settings.image_count() && (channel.derivation->compute || kinetic) &&
                    !sources.empty() && std::ranges::max(sources) < place,
                "a derived channel needs a function of some earlier channels, and comes after all "
                "images");
        is_local[place] =
            is_local[place] || kinetic ||
            std::ranges::any_of(sources, [&](std::size_t source) { return is_local[source]; });
        require(
            !is_local[place] || !channel.preprocess.takes_statistics() ||
                channel.preprocess.baseline == Baseline::region,
            fmt::format("the channel {} comes from a filter or a kinetic map, and so has values "
                        "only around the region; normalize it over that",
                        channel.name));
        if (kinetic) {
            require(sources.front() < settings.image_count(),
                    "a kinetic map is of an image, and not of a derived channel");
            int& baseline = baselines[sources.front()];
            require(
                kinetic->baseline >= 0 &&
                    (baseline == 0 || kinetic->baseline == 0 || baseline == kinetic->baseline),
                R"(the kinetic maps of one series differ in their "baseline"; give them the same)");
            baseline = std::max(baseline, kinetic->baseline);
        }
    }
}

void validate_scaling(const Settings& settings) {
    if (settings.method == Method::adaptive) {
        validate_adaptive(settings);
    }
    if (settings.method == Method::thresholds) {
        validate_cuts(settings);
    }
    const bool by_coherence = settings.weighs_by_coherence();
    require(!by_coherence || !settings.scaling.per_case, "coherence scaling cannot be per_case");
    using enum som::ScalingMethod;
    require(!settings.scaling.fence ||
                (*settings.scaling.fence >= 0 &&
                 (settings.scaling.method == zscore || settings.scaling.method == minmax)),
            R"(a "fence" must be 0 or more, and is for the scaling methods zscore and minmax)");
    bool weighs = false;
    for (const Column& column : columns_of(settings)) {
        const Channel& channel = settings.channels[column.channel];
        weighs = weighs || channel.weight > 0;
        if (by_coherence && channel.texture.masked &&
            column.facts().nature == windowing::Nature::counting) {
            throw UsageError(fmt::format(
                R"(in masked windows "{}" follows the region's outline, and coherence scaling would find habitats in that even in pure noise; choose features that are means over pairs, such as "pair", or set haralick.masked to false)",
                column.name));
        }
    }
    require(weighs, R"(every feature has the "weight" 0; raise that of a channel)");
}

}  // namespace

WindowShape Texture::plane_on(const Grid& grid) const {
    return shape.value_or(WindowShape::cube) != WindowShape::cube
               ? *shape
               : windowing::slice_plane(follows_file ? Grid{grid.size, grid.spacing} : grid);
}

std::vector<windowing::Window> Texture::scales_on(const Grid& grid) const {
    const WindowShape own = shape.value_or(plane_on(grid));
    return scales_in(
        *this, own, windows_mm.empty() ? windows : sides_on(grid, windows_mm, own, plane_on(grid)));
}

windowing::Window Texture::widest_on(const Grid& grid) const {
    return std::ranges::max(scales_on(grid), {}, &windowing::Window::side);
}

haralick::RegionSettings Texture::region_on(const Grid& grid) const {
    const windowing::Window scale = scales_on(grid).front();
    return {scale.distance, scale.symmetric, plane_on(grid),
            angles.empty() && steps.empty() ? steps : scale.steps, offsets};
}

std::string key_in(const Channel& channel, const std::string& key) {
    return channel.name.empty() ? key : fmt::format("channels.{}.{}", channel.name, key);
}

Settings adaptive_recipe(const std::vector<std::string>& channels) {
    Settings settings{.channels = {}, .method = Method::adaptive};
    settings.som.lattice = {10, 10};
    settings.som.epochs = 8;
    settings.som.sampling = som::Sampling::growing;
    // It falls from a third of the map to about 0.5 in the last epoch.
    settings.som.radius_start = 3.33;
    settings.som.radius_end = 0.38;
    settings.som.radius_decay = som::Decay::exponential;
    for (const std::string& name : channels) {
        settings.channels.push_back(
            {.name = name,
             .features = {"intensity", "pair_roughness", "pair_grain", "pair_skew"},
             .preprocess = {.interpolation = filters::Interpolation::bspline,
                            .normalizes_mr = true,
                            .drops_foreign_tissue = true},
             .texture = {.windows = {5}, .masked = true},
             .bins_by_modality = true});
    }
    return settings;
}

Settings coherent(const std::vector<std::string>& channels) {
    Settings settings{.channels = {},
                      .scaling = {som::ScalingMethod::coherence},
                      .max_samples = 100000,
                      .clustering = {.habitats = 3, .restarts = 50},
                      .balance = Balance::cases,
                      .assign = Assign::centroid};
    for (const std::string& name : channels) {
        settings.channels.push_back({.name = name,
                                     .features = {"pair"},
                                     .texture = {.windows = {5}, .masked = true},
                                     .center_cases = true});
    }
    return settings;
}

Settings thresholds_recipe(const std::vector<std::string>& channels) {
    // Intensities need no common grid, and each voxel then keeps its own value.
    Settings settings{.channels = {},
                      .seeks_common_grid = false,
                      .scaling = {som::ScalingMethod::none},
                      .max_samples = std::nullopt,
                      .method = Method::thresholds};
    for (const std::string& name : channels) {
        settings.channels.push_back(
            {.name = name, .features = {"intensity"}, .preprocess = {.normalizes_mr = true}});
    }
    return settings;
}

void validate(const Channel& channel) {
    require(channel.weight >= 0 && channel.weight <= 1e6,
            R"("weight" must be from 0 to 1,000,000)");
    require(channel.descriptor_bin_width.value_or(1) > 0,
            R"("descriptor_bin_width" must be above 0)");
    const Preprocess& preprocess = channel.preprocess;
    require(preprocess.range[0] <= preprocess.range[1],
            fmt::format(R"("preprocess.range" is [{},{}]; put the lower end first)",
                        preprocess.range[0], preprocess.range[1]));
    require(preprocess.range_mode == RangeMode::absolute ||
                (preprocess.own_range != Preprocess{}.range &&
                 preprocess.own_range[0] <= preprocess.own_range[1]),
            R"("preprocess.range_mode" needs a "preprocess.range", with the lower end first)");
    const auto [low, high] = preprocess.clip_percentiles.value_or(std::array{0.0, 100.0});
    require(
        low >= 0 && low < high && high <= 100,
        fmt::format(
            R"("preprocess.clip_percentiles" is [{},{}]; give two rising numbers from 0 to 100)",
            low, high));
    require(
        !preprocess.normalize || channel.texture.levels.mode != LevelMode::full ||
            input_of(channel) != windowing::Input::exact_levels,
        R"("preprocess.normalize" gives fractional values, which "full" levels refuse; set haralick.levels to {"mode": "bin_width", "width": 0.1}, or its mode to "bin_count")");
    require(
        !preprocess.from_background || preprocess.baseline == Baseline::foreground,
        R"("preprocess.normalize" is "relative", which needs "preprocess.normalize_over": "foreground")");
    require(channel.steps.empty() || !preprocess.takes_statistics() ||
                preprocess.baseline == Baseline::region,
            "a channel with steps has values only around the region; normalize it over that");
    in_context("haralick", [&] { validate(channel.texture); });
    for (const DescribedFilter& own : channel.described_filters) {
        in_context("filters", [&] { validate(own.filter); });
        require(
            std::ranges::count(channel.described_filters, own.name, &DescribedFilter::name) == 1,
            fmt::format(R"(two "filters" are called {}; give one a "name")", own.name));
    }
}

void validate(const Settings& settings) {
    for (const Channel& channel : settings.channels) {
        validate(channel);
        require(std::ranges::count(settings.channels, channel.name, &Channel::name) == 1,
                "each channel needs a name of its own");
        for (const DescribedFilter& own : channel.described_filters) {
            const std::string name = channel.name + "_" + own.name;
            require(
                std::ranges::count(settings.channels, name, &Channel::name) == 0,
                fmt::format(
                    R"(the channel {} and a filter would give columns of one name; rename it, or give the filter a "name")",
                    name));
        }
    }
    validate_derivations(settings);
    const std::size_t features = columns_of(settings).size();
    require(features > 0, R"(no channel has a feature; list one under "features")");
    require(
        features <= som::max_features,
        fmt::format(
            "{} features are past the limit of 4,096; list fewer windows, distances or features",
            features));
    require(
        !settings.resample_mm ||
            std::ranges::all_of(*settings.resample_mm, [](auto mm) { return mm.value_or(1) > 0; }),
        R"("resample_mm" must be above 0)");
    require(settings.scaling.smooth_mm >= 0 && settings.scaling.smooth_mm <= 1000,
            R"("smooth_mm" must be from 0 to 1,000)");
    validate_scaling(settings);
    require(std::ranges::all_of(settings.rings_mm, [](double mm) { return mm > 0 && mm <= 1000; }),
            R"("rings_mm" must be above 0, and up to 1,000)");
    if (const auto& own = settings.supervoxels) {
        require(
            own->count.has_value() != own->size_mm.has_value() && own->count.value_or(1) > 0 &&
                own->size_mm.value_or(1) > 0 && own->compactness > 0,
            R"("supervoxels" need a "count" or a "size_mm", and that and their "compactness" must be above 0)");
    }
    require(
        (settings.method != Method::gmm && settings.method != Method::adaptive) ||
            features <= som::max_mixture_features,
        fmt::format("a mixture of {} features is past the limit of 256; choose fewer, or kmeans",
                    features));
    region_features_named(settings.descriptors);
    validate_conventions(settings);
    require(settings.max_samples.value_or(1) >= 1, R"("max_samples" must be 1 or more)");
    in_context("som", [&] { som::validate(settings.som); });
    const int habitats = settings.clustering.habitats.value_or(clustering::least_automatic_count);
    require(habitats >= 1 && habitats <= clustering::max_habitats,
            R"("habitats" must be from 1 to 250)");
    require(habitats <= settings.som.lattice.units() || settings.method != Method::som_ward,
            fmt::format("{} units cannot form {} habitats; raise som.rows or som.columns, or lower "
                        "clustering.habitats",
                        settings.som.lattice.units(), habitats));
}

}  // namespace chasm::habitat
