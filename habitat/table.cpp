#include "habitat/table.hpp"

#include <fmt/format.h>

#include <map>

#include "habitat/features.hpp"
#include "habitat/filtered.hpp"

namespace chasm::habitat {
namespace {

using OfCase = const Description&;
using OfPart = const RegionSummary&;

double real(std::int64_t count) {
    return static_cast<double>(count);
}

double at_or_none(const std::vector<double>& values, std::size_t place) {
    return place < values.size() ? values[place] : NAN;
}

/// NaN for an image without a spacing, so that no size is made up.
double volume_of(std::int64_t voxels, OfCase whole) {
    return whole.has_spacing ? real(voxels) * voxel_volume({{}, whole.spacing}) : NAN;
}

std::string unit_of(const RegionFeature& feature, const std::string& of_values) {
    const int statistic = feature.declaration != nullptr ? feature.declaration->statistic : 0;
    if (feature.is_of(texture::Group::shape)) {
        using namespace texture::of_shape;
        const std::map<int, std::string> others{{mesh_volume, "mm3"},
                                                {texture::of_shape::voxel_volume, "mm3"},
                                                {surface_area, "mm2"},
                                                {surface_volume_ratio, "1/mm"},
                                                {sphericity, ""},
                                                {elongation, ""},
                                                {flatness, ""},
                                                {compactness_1, ""},
                                                {compactness_2, ""},
                                                {spherical_disproportion, ""},
                                                {mesh_surface, "mm2"},
                                                {pixel_surface, "mm2"},
                                                {perimeter_surface_ratio, "1/mm"},
                                                {sphericity_2d, ""},
                                                {elongation_2d, ""}};
        return others.contains(statistic) ? others.at(statistic) : "mm";
    }
    using namespace texture::of_values;
    const std::string square = "(" + of_values + ")^2";
    const std::map<int, std::string> others{
        {variance, square}, {energy, square}, {total_energy, square + " mm3"}, {skewness, ""},
        {kurtosis, ""},     {variation, ""},  {quartile_dispersion, ""}};
    if (!feature.is_of(texture::Group::values) || of_values.empty()) {
        return "";
    }
    return others.contains(statistic) ? others.at(statistic) : of_values;
}

class TableBuilder {
public:
    TableBuilder(const Settings& settings, TableShape shape)
        : settings_(settings), shape_(std::move(shape)), descriptors_(settings) {
        shape_.units.resize(settings.channels.size());
    }

    void add_counts() {
        count("habitats", "The number of habitats", "",
              [](OfCase, OfPart part) { return real(std::ssize(part.habitats)); });
        add_size("", "the region", [](OfPart part) { return real(part.voxels); });
        of_habitats_ = true;
        add("share_entropy", "The entropy of the habitats' shares", "bits",
            [](OfCase, OfPart part) { return part.share_entropy; });
        add("ith_score",
            "Intratumor heterogeneity, from 0 for habitats of one piece each to 1 for scattered "
            "ones",
            "", [](OfCase, OfPart part) { return part.ith_score; });
        for_each_habitat([&](std::size_t number, const std::string& start,
                             const std::string& words) {
            // With a model for each case, another case may have more habitats.
            const auto own = [=](auto HabitatSummary::* field) {
                return [=](OfCase, OfPart part) {
                    return number <= part.habitats.size()
                               ? static_cast<double>(part.habitats[number - 1].*field)
                               : NAN;
                };
            };
            const auto voxels = own(&HabitatSummary::voxels);
            add_size(start, words, [=](OfPart part) { return voxels({}, part); });
            add(start + "share", "The share of " + words + " among the labelled voxels", "fraction",
                [=](OfCase whole, OfPart part) { return voxels(whole, part) / real(part.voxels); });
            count(start + "pieces", "Face-connected pieces of " + words, "pieces",
                  own(&HabitatSummary::pieces));
            add(start + "mean", statistic("mean", 0, words), shape_.units[0],
                own(&HabitatSummary::mean));
            add(start + "sd", statistic("standard deviation", 0, words), shape_.units[0],
                own(&HabitatSummary::deviation));
        });
        for_each_pair(1, [&](std::size_t lower, std::size_t higher, const std::string& end,
                             const std::string& words) {
            count("faces_" + end, "Voxel faces " + words, "faces", [=](OfCase, OfPart part) {
                const auto faces = part.faces.find({lower, higher});
                return higher > part.habitats.size()
                           ? NAN
                           : real(faces == part.faces.end() ? 0 : faces->second);
            });
        });
        of_habitats_ = false;
        count("voxels_without_features", "Voxels whose window has no pair (label 254)", "voxels",
              [](OfCase, OfPart part) { return real(part.without_features); });
        count("voxels_in_small_pieces", "Voxels in pieces under min_component (label 255)",
              "voxels", [](OfCase, OfPart part) { return real(part.in_small_pieces); });
        add_descriptors("", "the region", [](OfPart part) { return &part.descriptors; });
        of_habitats_ = true;
        for_each_habitat(
            [&](std::size_t number, const std::string& start, const std::string& words) {
                add_descriptors(start, words, [=](OfPart part) {
                    return number <= part.habitats.size() ? &part.habitats[number - 1].descriptors
                                                          : nullptr;
                });
            });
    }

    void add_figures_of_case() {
        of_habitats_ = false;
        add_region_features("", "the region", [](OfPart part) { return &part.region_features; });
        of_habitats_ = true;
        for_each_habitat([&](std::size_t number, const std::string& start,
                             const std::string& words) {
            add_region_features(start, words, [=](OfPart part) {
                return number <= part.habitats.size() ? &part.habitats[number - 1].region_features
                                                      : nullptr;
            });
        });
        for_each_habitat(
            [&](std::size_t number, const std::string& start, const std::string& words) {
                add_values(start, words, false, [=](OfCase whole) {
                    return number <= whole.values.size() ? &whole.values[number - 1] : nullptr;
                });
            });
        add_arrangement();
        of_habitats_ = false;
        for (std::size_t ring = 0; ring < settings_.rings_mm.size(); ++ring) {
            add_ring(ring);
        }
        add("region_lost_share",
            "The share of the mask that is left out: outside an image, without a value, or fat, "
            "air or bone",
            "fraction", [](OfCase whole, OfPart) { return whole.lost_share; });
        add("coherence",
            "The highest correlation of a feature between voxels that share no noise; under 0.1 "
            "the region shows no structure",
            "", [](OfCase whole, OfPart) { return whole.coherence; });
        if (settings_.method == Method::adaptive) {
            add("split_ari",
                "The adjusted Rand index of odd and even slices, which are labelled apart; noise "
                "gives about 0",
                "", [](OfCase whole, OfPart) { return whole.split_agreement; });
        }
    }

    std::vector<TableColumn> columns;

private:
    using Value = decltype(TableColumn::value);

    void add(std::string name, std::string meaning, std::string unit, Value value,
             bool is_whole = false) {
        if (of_habitats_) {
            value = [measured = std::move(value)](OfCase whole, OfPart part) {
                return whole.divides_noise ? NAN : measured(whole, part);
            };
        }
        columns.push_back(
            {std::move(name), std::move(meaning), std::move(unit), std::move(value), is_whole});
    }
    void count(std::string name, std::string meaning, std::string unit, Value value) {
        add(std::move(name), std::move(meaning), std::move(unit), std::move(value), true);
    }

    std::string words_for(std::size_t label) const {
        const std::string name =
            label - 1 < shape_.names.size() ? " (" + shape_.names[label - 1] + ")" : "";
        return label == 0 ? "the outside" : fmt::format("habitat {}{}", label, name);
    }
    std::string channel_words(std::size_t channel) const {
        return settings_.channels[channel].name.empty() ? "the image"
                                                        : settings_.channels[channel].name;
    }
    std::string channel_start(std::size_t channel, const char* gap) const {
        return settings_.channels[channel].name.empty() ? ""
                                                        : settings_.channels[channel].name + gap;
    }
    std::string statistic(const char* name, std::size_t channel, const std::string& words) const {
        return fmt::format("The {} of {} in {}", name, channel_words(channel), words);
    }

    void for_each_habitat(const std::function<void(std::size_t, const std::string&,
                                                   const std::string&)>& visit) const {
        for (std::size_t number = 1; number <= shape_.habitats; ++number) {
            visit(number, fmt::format("h{}_", number), words_for(number));
        }
    }

    void for_each_pair(std::size_t least_apart,
                       const std::function<void(std::size_t, std::size_t, const std::string&,
                                                const std::string&)>& visit) const {
        for (std::size_t lower = 0; lower <= shape_.habitats; ++lower) {
            for (std::size_t higher = std::max<std::size_t>(lower + least_apart, 1);
                 higher <= shape_.habitats; ++higher) {
                visit(lower, higher, fmt::format("{}_{}", lower, higher),
                      fmt::format("between {} and {}", words_for(lower), words_for(higher)));
            }
        }
    }

    void add_size(const std::string& start, const std::string& words,
                  const std::function<double(OfPart)>& voxels) {
        count(start + "voxels", "Labelled voxels of " + words + ", on the working grid", "voxels",
              [=](OfCase, OfPart part) { return voxels(part); });
        add(start + "volume_mm3", "The labelled volume of " + words, "mm3",
            [=](OfCase whole, OfPart part) { return voxels(part) * volume_of(1, whole); });
    }

    /// Each `find` here gives null where there are no such values.
    void add_descriptors(const std::string& start, const std::string& words,
                         const std::function<const std::vector<double>*(OfPart)>& find) {
        std::size_t place = 0;
        const auto value_of = [&](const RegionFeature& feature) {
            return
                [find, own = place++, in_mm = feature.needs_spacing()](OfCase whole, OfPart part) {
                    return find(part) != nullptr && (whole.has_spacing || !in_mm)
                               ? at_or_none(*find(part), own)
                               : NAN;
                };
        };
        for (const RegionFeature& feature : descriptors_.of_shape) {
            add(start + feature.name, fmt::format("The feature {} of {}", feature.name, words),
                unit_of(feature, ""), value_of(feature));
        }
        for (const auto& [channel, filter, picture] : described_images(settings_)) {
            const bool standardized = settings_.channels[channel].preprocess.standardizes_region();
            for (const RegionFeature& feature : descriptors_.of_images) {
                if (filter != nullptr) {
                    add(start + channel_start(channel, "_") + filter->name + "__" +
                            feature.full_name(),
                        fmt::format("The feature {} of {} after the filter {} in {}", feature.name,
                                    channel_words(channel), filter->name, words),
                        "", value_of(feature));
                    continue;
                }
                add(start + channel_start(channel, "__") + feature.name,
                    fmt::format("The feature {} of {}{} in {}", feature.name,
                                channel_words(channel), standardized ? ", standardized," : "",
                                words),
                    unit_of(feature, standardized ? "" : shape_.units[channel]), value_of(feature));
            }
        }
    }

    void add_region_features(const std::string& start, const std::string& words,
                             const std::function<const RegionFeatures*(OfPart)>& find) {
        for (std::size_t channel = 0;
             channel < settings_.channels.size() && settings_.region_features; ++channel) {
            const Channel& own = settings_.channels[channel];
            for (const haralick::Feature feature :
                 has_texture(own) ? haralick::ibsi_features() : std::vector<haralick::Feature>{}) {
                const std::string name(feature_name(feature));
                if (shape_.repeats_descriptors || own.descriptor_bin_width ||
                    std::ranges::count(descriptors_.of_images, name, &RegionFeature::name) == 0) {
                    add(fmt::format("{}glcm_{}{}", start, channel_start(channel, "__"), name),
                        fmt::format("IBSI's co-occurrence feature {} of {} in {}", name,
                                    channel_words(channel), words),
                        "", [=](OfCase, OfPart part) {
                            const RegionFeatures* all = find(part);
                            const auto values = all != nullptr && channel < all->size()
                                                    ? (*all)[channel]
                                                    : std::nullopt;
                            return values ? values->at(static_cast<int>(feature)) : NAN;
                        });
                }
            }
        }
    }

    /// A habitat's mean and deviation of an only, unnamed channel have come earlier.
    void add_values(const std::string& start, const std::string& words, bool always_mean,
                    const std::function<const std::vector<ValueSummary>*(OfCase)>& find) {
        for (std::size_t channel = 0; channel < settings_.channels.size(); ++channel) {
            const bool with_mean = always_mean || !settings_.channels[channel].name.empty();
            for (const ValueField& field : std::span(value_fields).subspan(with_mean ? 0 : 2)) {
                add(start + channel_start(channel, "_") + field.name,
                    statistic(field.words, channel, words), shape_.units[channel],
                    [=](OfCase whole, OfPart) {
                        const std::vector<ValueSummary>* all = find(whole);
                        return all != nullptr && channel < all->size()
                                   ? (*all)[channel].*field.member
                                   : NAN;
                    });
            }
        }
    }

    void add_arrangement() {
        for_each_habitat([&](std::size_t number, const std::string& start,
                             const std::string& words) {
            add(start + "depth_mm",
                "The mean distance from " + words + " to the nearest voxel outside the region",
                "mm", [=](OfCase whole, OfPart) {
                    return whole.has_spacing ? at_or_none(whole.arrangement.depth_mm, number - 1)
                                             : NAN;
                });
        });
        for_each_pair(0, [&](std::size_t lower, std::size_t higher, const std::string& end,
                             const std::string& words) {
            add("msi_" + end,
                "The area of the faces " + words +
                    ", over that of all faces of the region's voxels",
                "fraction", [=](OfCase whole, OfPart) {
                    const auto& areas = whole.arrangement.interaction;
                    return higher < areas.size() ? at_or_none(areas[higher], lower) : NAN;
                });
        });
        for (const auto& own : {std::pair{"contrast", &Arrangement::contrast},
                                {"homogeneity", &Arrangement::homogeneity},
                                {"correlation", &Arrangement::correlation},
                                {"energy", &Arrangement::energy}}) {
            add(fmt::format("msi_{}", own.first),
                fmt::format("The {} of the spatial interaction matrix; it depends on how the "
                            "habitats are numbered",
                            own.first),
                "", [=](OfCase whole, OfPart) { return whole.arrangement.*own.second; });
        }
    }

    void add_ring(std::size_t place) {
        const std::string start = fmt::format("ring{}_", settings_.rings_mm[place]);
        const std::string words =
            fmt::format("the ring of {} mm around the region", settings_.rings_mm[place]);
        const auto ring = [=](OfPart part) -> const RingSummary& { return part.rings.at(place); };
        count(start + "voxels", "The size of " + words, "voxels",
              [=](OfCase, OfPart part) { return real(ring(part).voxels); });
        add(start + "volume_mm3", "The size of " + words, "mm3",
            [=](OfCase whole, OfPart part) { return volume_of(ring(part).voxels, whole); });
        add(start + "covered_share", "The share of " + words + " that lies within the images",
            "fraction", [=](OfCase, OfPart part) { return ring(part).covered_share; });
        add_values(start, words, true, [=](OfCase whole) { return &ring(whole.whole).values; });
        add_descriptors(start, words, [=](OfPart part) { return &ring(part).descriptors; });
    }

    const Settings& settings_;
    TableShape shape_;
    DescriptorLists descriptors_;
    /// Whether the next columns are empty where the habitats only divide noise.
    bool of_habitats_ = false;
};

template <class T>
std::vector<T> in_new_order(std::vector<T> habitats, std::span<const std::uint8_t> matching,
                            const T& none = {}) {
    std::vector<T> result;
    for (std::size_t own = 1; own <= habitats.size(); ++own) {
        if (const std::size_t number = matching[own]; number > 0) {
            result.resize(std::max(result.size(), number), none);
            result[number - 1] = std::move(habitats[own - 1]);
        }
    }
    return result;
}

}  // namespace

std::vector<TableColumn> lesion_columns(const Settings& settings, const TableShape& shape) {
    TableBuilder table(settings, shape);
    table.add_counts();
    return table.columns;
}

std::vector<TableColumn> case_columns(const Settings& settings, const TableShape& shape) {
    TableBuilder table(settings, shape);
    table.add_counts();
    table.add_figures_of_case();
    return table.columns;
}

Description renumbered(Description description, std::span<const std::uint8_t> matching) {
    RegionSummary& whole = description.whole;
    description.lesions.clear();
    description.curves.clear();
    whole.habitats = in_new_order(std::move(whole.habitats), matching);
    description.values = in_new_order(std::move(description.values), matching);
    for (const auto& [between, faces] : std::exchange(whole.faces, {})) {
        whole.faces[std::minmax({int{matching[between.first]}, int{matching[between.second]}})] +=
            faces;
    }
    const Arrangement& earlier = description.arrangement;
    std::vector<std::vector<double>> areas;
    while (areas.size() <= whole.habitats.size()) {
        areas.emplace_back(areas.size() + 1);
    }
    double total = 0;
    for (std::size_t higher = 1; higher < earlier.interaction.size(); ++higher) {
        for (std::size_t lower = 0; lower <= higher && matching[higher] > 0; ++lower) {
            if (const auto [low, high] = std::minmax(matching[lower], matching[higher]);
                lower == 0 || low > 0) {
                total += areas[high][low] = earlier.interaction[higher][lower];
            }
        }
    }
    for (std::vector<double>& row : areas) {
        std::ranges::for_each(row, [=](double& area) { area /= total; });
    }
    description.arrangement =
        arrangement_from(in_new_order<double>(earlier.depth_mm, matching, NAN), areas);
    return description;
}

}  // namespace chasm::habitat
