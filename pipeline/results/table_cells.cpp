#include "pipeline/results/table_cells.hpp"

#include <fmt/format.h>

#include <set>

#include "habitat/arrangement.hpp"
#include "habitat/features.hpp"
#include "habitat/radiomics.hpp"
#include "haralick/features.hpp"
#include "io/text.hpp"
#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/config/channel.hpp"

namespace chasm::pipeline {
namespace {

void add_region_cells(const habitat::RegionSummary& whole, const TableShape& shape, Cells& cells) {
    for (std::size_t number = 0; number <= shape.habitats; ++number) {
        habitat::RegionFeatures channels =
            number == 0 ? whole.region_features : habitat::RegionFeatures{};
        if (number > 0 && number <= whole.habitats.size()) {
            channels = whole.habitats[number - 1].region_features;
        }
        channels.resize(whole.region_features.size());
        for (std::size_t channel = 0; channel < channels.size(); ++channel) {
            if (!whole.region_features[channel]) {
                continue;
            }
            for (const haralick::Feature feature : haralick::ibsi_features()) {
                cells.emplace_back(
                    fmt::format(
                        "{}glcm_{}{}", number == 0 ? "" : fmt::format("h{}_", number),
                        shape.channels.at(channel).empty() ? "" : shape.channels[channel] + "__",
                        feature_name(feature)),
                    channels[channel] ? channels[channel]->at(static_cast<int>(feature)) : NAN);
            }
        }
    }
}

/// NaN for an image without a spacing, so that no size is made up.
double voxel_mm3_of(const habitat::FeatureLayout& layout) {
    return layout.has_spacing ? voxel_volume(layout.grid) : NAN;
}

void add_descriptor_cells(const std::string& start, std::vector<double> values,
                          const habitat::FeatureLayout& layout, const TableShape& shape,
                          Cells& cells) {
    values.resize(shape.descriptors.size(), NAN);
    for (std::size_t place = 0; place < values.size(); ++place) {
        cells.emplace_back(start + shape.descriptors[place],
                           shape.in_mm[place] && !layout.has_spacing ? NAN : values[place]);
    }
}

/// `part` is such as "h1_". A habitat's mean and deviation of an only channel come earlier.
void add_value_cells(const std::string& part, std::vector<habitat::ValueSummary> values,
                     const TableShape& shape, Cells& cells) {
    values.resize(shape.channels.size());
    for (std::size_t channel = 0; channel < shape.channels.size(); ++channel) {
        const std::string& name = shape.channels[channel];
        const std::string start = name.empty() ? part : fmt::format("{}{}_", part, name);
        const habitat::ValueSummary& own = values[channel];
        if (!name.empty() || part.starts_with("ring")) {
            cells.insert(cells.end(), {{start + "mean", own.mean}, {start + "sd", own.deviation}});
        }
        cells.insert(cells.end(), {{start + "median", own.median},
                                   {start + "p10", own.tenth_percentile},
                                   {start + "p90", own.ninetieth_percentile}});
    }
}

void add_arrangement_cells(const habitat::Arrangement& own, const TableShape& shape, Cells& cells) {
    const std::size_t known = own.depth_mm.size();
    for (std::size_t habitat = 1; habitat <= shape.habitats; ++habitat) {
        cells.emplace_back(fmt::format("h{}_depth_mm", habitat),
                           habitat <= known ? own.depth_mm[habitat - 1] : NAN);
    }
    for (std::size_t lower = 0; lower <= shape.habitats; ++lower) {
        for (std::size_t higher = std::max<std::size_t>(lower, 1); higher <= shape.habitats;
             ++higher) {
            cells.emplace_back(fmt::format("msi_{}_{}", lower, higher),
                               higher <= known ? own.interaction[higher][lower] : NAN);
        }
    }
    cells.insert(cells.end(), {{"msi_contrast", own.contrast},
                               {"msi_homogeneity", own.homogeneity},
                               {"msi_correlation", own.correlation},
                               {"msi_energy", own.energy}});
}

void add_ring_cells(std::vector<habitat::RingSummary> rings, const habitat::FeatureLayout& layout,
                    const TableShape& shape, Cells& cells) {
    rings.resize(shape.rings.size());
    for (std::size_t place = 0; place < rings.size(); ++place) {
        const std::string part = shape.rings[place] + "_";
        cells.emplace_back(part + "voxels", rings[place].voxels);
        cells.emplace_back(part + "volume_mm3",
                           static_cast<double>(rings[place].voxels) * voxel_mm3_of(layout));
        cells.emplace_back(part + "covered_share", rings[place].covered_share);
        add_value_cells(part, rings[place].values, shape, cells);
        add_descriptor_cells(part, rings[place].descriptors, layout, shape, cells);
    }
}

Cells row_of(const habitat::RegionSummary& whole,
             std::vector<std::vector<habitat::ValueSummary>> values,
             habitat::Arrangement arrangement, const habitat::FeatureLayout& layout,
             const TableShape& shape) {
    Cells cells = descriptor_cells(whole, layout, shape);
    add_region_cells(whole, shape, cells);
    values.resize(shape.habitats);
    for (std::size_t habitat = 1; habitat <= shape.habitats; ++habitat) {
        add_value_cells(fmt::format("h{}_", habitat), values[habitat - 1], shape, cells);
    }
    if (!layout.has_spacing) {
        std::ranges::fill(arrangement.depth_mm, NAN);
    }
    add_arrangement_cells(arrangement, shape, cells);
    add_ring_cells(whole.rings, layout, shape, cells);
    cells.emplace_back("region_lost_share", layout.lost_share);
    return cells;
}

/// A habitat that stands for none is dropped.
template <class T>
std::vector<T> renumbered(std::vector<T> habitats, std::span<const std::uint8_t> matching) {
    std::vector<T> result;
    for (std::size_t own = 1; own <= habitats.size(); ++own) {
        if (const std::size_t number = matching[own]; number > 0) {
            result.resize(std::max(result.size(), number));
            result[number - 1] = std::move(habitats[own - 1]);
        }
    }
    return result;
}

TableShape shape_of(const Record& record) {
    std::size_t habitats = 0;
    std::vector<std::vector<std::string>> units;
    for (const std::string& id : record.labelled_ids()) {
        const CaseStatus& status = record.cases.at(id);
        habitats = std::max(habitats, status.tally.value().habitat_voxels.size());
        units.push_back(status.remembered.units);
    }
    return {record.config, habitats, units};
}

}  // namespace

bool standardizes_region(const Json& keys) {
    return keys.value("/preprocess/normalize"_json_pointer, "none") == "zscore" &&
           keys.value("/preprocess/normalize_over"_json_pointer, "region") == "region";
}

TableShape::TableShape(const Record& record) : TableShape(shape_of(record)) {}

TableShape::TableShape(const Json& config, std::size_t most_habitats,
                       const std::vector<std::vector<std::string>>& units_of_cases)
    : habitats(most_habitats),
      channels(config.value("channel_order", std::vector<std::string>{""})),
      descriptors(
          habitat::DescriptorLists(one_or_more_names(config.value("descriptors", Json::array())))
              .names(channels)) {
    for (const std::string& name : descriptors) {
        const std::size_t gap = name.rfind("__");
        in_mm.push_back(
            habitat::region_features_named({name.substr(gap == std::string::npos ? 0 : gap + 2)})
                .front()
                .needs_spacing());
    }
    for (const Json& mm : config.value("rings_mm", Json::array())) {
        rings.push_back(fmt::format("ring{}", mm.get<double>()));
    }
    std::vector<std::set<std::string>> found(channels.size());
    for (const std::vector<std::string>& own : units_of_cases) {
        for (std::size_t channel = 0; channel < std::min(found.size(), own.size()); ++channel) {
            found[channel].insert(own[channel]);
        }
    }
    for (const std::string& name : channels) {
        const Json& keys = name.empty() ? config : config.at("channels").at(name);
        const std::set<std::string>& own = found[units.size()];
        // The range [null, null] drops nothing.
        resegmented = resegmented ||
                      std::ranges::any_of(keys.value("/preprocess/range"_json_pointer, Json()),
                                          &Json::is_number) ||
                      keys.value("/preprocess/outlier_sigma"_json_pointer, Json()).is_number();
        const Json given = keys.value("unit", Json());
        const std::string normalize = keys.value("/preprocess/normalize"_json_pointer, "none");
        std::string unit = own.size() == 1 ? *own.begin() : "";
        if (normalize != "none" && !standardizes_region(keys)) {
            unit = normalize == "mean" ? "ratio" : "SD";
        }
        units.push_back(given.is_string() ? given.get<std::string>() : unit);
    }
}

Cells descriptor_cells(const habitat::RegionSummary& part, const habitat::FeatureLayout& layout,
                       const TableShape& shape) {
    const std::size_t habitats = shape.habitats;
    const double voxel_mm3 = voxel_mm3_of(layout);
    const auto all = static_cast<double>(part.voxels);
    Cells cells{{"habitats", part.habitats.size()},
                {"voxels", part.voxels},
                {"volume_mm3", all * voxel_mm3},
                {"share_entropy", part.share_entropy},
                {"ith_score", part.ith_score}};
    // With a model for each case, another case may have more habitats.
    const auto add = [&](std::size_t number, const std::string& name, const Json& value) {
        cells.emplace_back(name, number <= part.habitats.size() ? value : Json());
    };
    for (std::size_t number = 1; number <= habitats; ++number) {
        const habitat::HabitatSummary own =
            number <= part.habitats.size() ? part.habitats[number - 1] : habitat::HabitatSummary{};
        const auto voxels = static_cast<double>(own.voxels);
        for (const auto& [name, value] : Cells{{"voxels", own.voxels},
                                               {"volume_mm3", voxels * voxel_mm3},
                                               {"share", voxels / all},
                                               {"pieces", own.pieces},
                                               {"mean", own.mean},
                                               {"sd", own.deviation}}) {
            add(number, fmt::format("h{}_{}", number, name), value);
        }
    }
    for (std::size_t lower = 0; lower < habitats; ++lower) {
        for (std::size_t higher = lower + 1; higher <= habitats; ++higher) {
            const auto faces = part.faces.find({lower, higher});
            add(higher, fmt::format("faces_{}_{}", lower, higher),
                faces == part.faces.end() ? 0 : faces->second);
        }
    }
    cells.insert(cells.end(), {{"voxels_without_features", part.without_features},
                               {"voxels_in_small_pieces", part.in_small_pieces}});
    add_descriptor_cells("", part.descriptors, layout, shape, cells);
    for (std::size_t number = 1; number <= habitats; ++number) {
        add_descriptor_cells(fmt::format("h{}_", number),
                             number <= part.habitats.size() ? part.habitats[number - 1].descriptors
                                                            : std::vector<double>{},
                             layout, shape, cells);
    }
    return cells;
}

Cells case_cells(const habitat::RegionSummary& whole, const Volume<std::uint8_t>& labels,
                 const habitat::CaseFeatures& features, const TableShape& shape) {
    const habitat::FeatureLayout& layout = features.layout();
    const auto habitats = static_cast<int>(whole.habitats.size());
    return row_of(whole, habitat::channel_values(labels, habitats, features),
                  habitat::arrangement_of(labels, habitats, layout.grid, shape.resegmented), layout,
                  shape);
}

std::vector<std::string> case_columns(const TableShape& shape, const habitat::Settings& settings) {
    habitat::RegionSummary blank;
    for (const habitat::Channel& channel :
         settings.region_features ? settings.channels : std::vector<habitat::Channel>{}) {
        if (auto& values = blank.region_features.emplace_back(); habitat::has_texture(channel)) {
            values.emplace();
        }
    }
    std::vector<std::string> names;
    std::ranges::transform(row_of(blank, {}, {}, {}, shape), std::back_inserter(names),
                           &Cells::value_type::first);
    return names;
}

Cells case_cells(const std::filesystem::path& folder, const TableShape& shape,
                 const std::function<void(const Cells&)>& take_lesion,
                 std::span<const std::uint8_t> matching) {
    const HabitatReader reader(folder / "habitats.h5");
    const FeatureReader features(folder / "features.h5", Kind::features);
    habitat::RegionSummary whole =
        reader
            .description([&](const habitat::RegionSummary& lesion) {
                if (take_lesion) {
                    take_lesion(descriptor_cells(lesion, features.layout(), shape));
                }
            })
            .whole;

    reader.artifact().require(features.layout().grid.size == reader.grid().size,
                              "/grid, against features.h5");
    Volume<std::uint8_t> labels = reader.read_labels(features.layout().picture);
    if (!matching.empty()) {
        for_each_in(labels, labels.box(), [&](Index3 at, std::int64_t /*index*/) {
            const bool matched = labels[at] <= whole.habitats.size() && matching[labels[at]] > 0;
            labels[at] = matched ? matching[labels[at]] : clustering::no_features_label;
        });
        whole.habitats = renumbered(std::move(whole.habitats), matching);
        for (const auto& [between, faces] : std::exchange(whole.faces, {})) {
            whole.faces[std::minmax(
                {int{matching[between.first]}, int{matching[between.second]}})] += faces;
        }
    }
    return case_cells(whole, labels, features, shape);
}

std::string habitat_name(const Json& config, std::size_t habitat) {
    const auto place = "/clustering/names"_json_pointer / (habitat - 1);
    return habitat > 0 && config.contains(place) && config[place].is_string()
               ? io::printable(config[place].get<std::string>())
               : "";
}

}  // namespace chasm::pipeline
