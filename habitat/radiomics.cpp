#include "habitat/radiomics.hpp"

#include <fmt/format.h>

#include <set>

#include "core/parallel.hpp"
#include "habitat/features.hpp"
#include "haralick/table.hpp"
#include "texture/caveats.hpp"
#include "texture/region.hpp"
#include "texture/shape.hpp"

namespace chasm::habitat {
namespace {

using texture::Group;

struct Choice {
    RegionFeature feature;
    std::vector<std::string_view> sets;
};

const std::vector<Choice>& region_choices() {
    static const std::vector<Choice> table = [] {
        std::vector<Choice> all;
        for (const haralick::Feature feature : haralick::ibsi_features()) {
            const windowing::FeatureFacts& facts =
                families().front().features.at(static_cast<int>(feature));
            const RegionFeature own{std::string(facts.name), nullptr, feature};
            all.push_back({own, facts.sets});
        }
        for (const texture::Declaration& row : texture::declarations()) {
            const RegionFeature own{row.name, &row};
            all.push_back({own, row.sets});
        }
        for (Choice& choice : all) {
            if (!choice.sets.empty() && choice.sets.front() != "shape2d") {
                choice.sets.emplace_back("all");
            }
        }
        all.push_back({{"maximal_correlation_coefficient", nullptr,
                        static_cast<haralick::Feature>(haralick::feature_count)},
                       {}});
        return all;
    }();
    return table;
}

/// The three ways in which IBSI's six aggregations take slices.
int slicing_of(haralick::Aggregation aggregation) {
    return static_cast<int>(aggregation) / 2;
}

bool has_directions(const RegionFeature& feature) {
    return feature.declaration == nullptr || feature.is_of(Group::runs);
}

bool has_neighbors(const RegionFeature& feature) {
    return feature.takes_levels() && !feature.is_of(Group::histogram);
}

/// Side by side where the memory allows it.
int threads_for_groups(const Mask& region, std::size_t groups, const Context& context) {
    if (24 * voxel_count(region.size()) * context.threads() <= context.least_room() ||
        groups == 0) {
        return context.threads();
    }
    // The levels and a number for each voxel of the box, and the region's zones or values.
    const Box box = bounding_box(region);
    const std::int64_t bytes = 8 * voxel_count(box.size) + 16 * count_region(region, box);
    context.require_memory(bytes, "measuring the region's texture, beside its images,",
                           "ask for fewer families");
    return static_cast<int>(
        std::clamp<std::int64_t>(context.least_room() / (bytes + 1), 1, context.threads()));
}

}  // namespace

std::string_view RegionFeature::aggregation_name(haralick::Aggregation aggregation) const {
    if (has_directions(*this)) {
        return haralick::aggregation_names.at(static_cast<int>(aggregation));
    }
    return has_neighbors(*this) ? std::array{"2d", "2.5d", "3d"}.at(slicing_of(aggregation))
                                : "none";
}

bool RegionFeature::needs_spacing() const {
    using namespace texture::of_shape;
    return is_of(texture::Group::shape)
               ? std::ranges::count(
                     std::array{sphericity, elongation, flatness, compactness_1, compactness_2,
                                spherical_disproportion, sphericity_2d, elongation_2d},
                     declaration->statistic) == 0
               : is_of(texture::Group::values) &&
                     declaration->statistic == texture::of_values::total_energy;
}

std::string RegionFeature::tag(haralick::Aggregation aggregation) const {
    if (is_mcc()) {
        return "";
    }
    std::string text =
        declaration != nullptr
            ? declaration->tag
            : "cm_" + std::string(haralick::ibsi_tags.at(static_cast<int>(co_occurrence)));
    if (has_neighbors(*this)) {
        text += std::array{"_2D", "_2_5D", "_3D"}.at(slicing_of(aggregation));
    }
    if (has_directions(*this)) {
        text += static_cast<int>(aggregation) % 2 == 0 ? "_avg" : "_comb";
    }
    return text;
}

std::vector<std::string> region_feature_choices() {
    std::set<std::string> sets;
    std::vector<std::string> names;
    for (const Choice& choice : region_choices()) {
        for (const std::string_view set : choice.sets) {
            sets.emplace(set);
        }
        names.push_back(choice.feature.name);
    }
    names.insert(names.begin(), sets.begin(), sets.end());
    return names;
}

std::vector<RegionFeature> region_features_named(const std::vector<std::string>& names,
                                                 Conventions conventions) {
    std::vector<RegionFeature> chosen;
    std::vector<bool> taken(region_choices().size());
    for (const std::string& name : names) {
        bool known = false;
        for (std::size_t place = 0; place < taken.size(); ++place) {
            const Choice& choice = region_choices()[place];
            if (choice.feature.name == name || std::ranges::count(choice.sets, name) > 0) {
                known = true;
                if (!taken[place]) {
                    taken[place] = true;
                    chosen.emplace_back(choice.feature).as_pyradiomics =
                        conventions == Conventions::pyradiomics;
                }
            }
        }
        if (!known) {
            throw UsageError(fmt::format(R"(a region has no feature or set "{}")", name));
        }
    }
    return chosen;
}

std::vector<double> measure_region(const windowing::MapSource& source, const Mask& outline,
                                   const std::array<double, 3>& spacing,
                                   std::span<const RegionFeature> features,
                                   const haralick::RegionSettings& settings,
                                   haralick::Aggregation aggregation, const Context& context) {
    context.check();
    // The longest work comes first. No group stands for co-occurrence.
    std::vector<std::optional<Group>> groups;
    for (const Group group : {Group::runs, Group::shape, Group::zones, Group::tones,
                              Group::dependence, Group::values, Group::histogram}) {
        if (std::ranges::any_of(features, [=](const auto& own) { return own.is_of(group); })) {
            groups.emplace_back(group);
        }
    }
    const bool takes_levels = std::ranges::any_of(features, [](const RegionFeature& own) {
        return own.declaration != nullptr && own.takes_levels();
    });
    const int threads = threads_for_groups(source.region, groups.size(), context);
    const Progress check = [&](double /*share*/) { context.check(); };
    std::array<double, haralick::feature_count> pairs{};
    pairs.fill(NAN);
    double mcc = NAN;
    const auto count_pairs = [&](const Progress& progress) {
        pairs = haralick::region_features(
            source.levels, settings, aggregation, context.execution,
            {context.least_room() / 2, progress},
            std::ranges::any_of(features, &RegionFeature::is_mcc) ? &mcc : nullptr);
    };
    if (std::ranges::count(features, nullptr, &RegionFeature::declaration) > 0 &&
        !source.levels.levels.values().empty()) {
        // In a large region, all threads or a card share the pairs.
        if (context.execution.backend == Backend::cpu &&
            voxel_count(source.region.size()) < 1 << 18) {
            groups.insert(groups.begin(), std::nullopt);
        } else {
            count_pairs(check);
        }
    }
    const windowing::LevelImage none;
    haralick::RegionSettings own = settings;
    own.counts_lone_voxels = std::ranges::any_of(features, &RegionFeature::as_pyradiomics);
    const texture::Region region({source.region, takes_levels ? source.levels : none, source.values,
                                  source.start, source.voxel_mm3, source.energy_shift},
                                 own, context.execution.backend);
    std::array<texture::Statistics, texture::group_count> found{};
    parallel_for(std::ssize(groups), threads, [&](std::int64_t task, int worker) {
        const Progress progress = worker == 0 ? check : Progress(ignore_progress);
        if (const std::optional<Group> group = groups[task]; !group) {
            count_pairs(progress);
        } else {
            found.at(static_cast<int>(*group)) =
                group == Group::shape
                    ? texture::shape_statistics(outline, spacing, features.front().as_pyradiomics)
                    : region.statistics(*group, aggregation, progress);
        }
    });
    std::vector<double> values;
    for (const RegionFeature& feature : features) {
        const texture::Declaration* row = feature.declaration;
        values.push_back(
            row == nullptr
                ? (feature.is_mcc() ? mcc : pairs.at(static_cast<int>(feature.co_occurrence)))
                : found.at(static_cast<int>(row->group)).at(row->statistic));
        // IBSI's is the excess over a Gaussian's 3, but for a flat region.
        if (feature.as_pyradiomics && feature.name == "firstorder_kurtosis") {
            values.back() =
                found.front()[texture::of_values::variance] == 0 ? 0 : values.back() + 3;
        }
    }
    return values;
}

void warn_about_levels(const windowing::LevelImage& levels, windowing::WindowShape plane,
                       std::span<const RegionFeature> features, const std::string& image,
                       const std::string& key, const Context& context) {
    std::vector<int> places;
    for (const RegionFeature& feature : features) {
        if (feature.declaration != nullptr) {
            places.push_back(
                static_cast<int>(feature.declaration - texture::declarations().data()));
        }
    }
    for (const windowing::Caveat& caveat : texture::caveats_about(levels, plane, places)) {
        context.warn(caveat.text(image, key));
    }
}

}  // namespace chasm::habitat
