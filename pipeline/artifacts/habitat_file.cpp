#include "pipeline/artifacts/habitat_file.hpp"

#include <algorithm>
#include <sstream>

#include "habitat/box_walker.hpp"

namespace chasm::pipeline {
namespace {

// JSON has no NaN, and spells it null.
double number_in(const Json& value) {
    return value.is_null() ? NAN : value.get<double>();
}

/// For a habitat's summary, or a region's.
template <class Summary>
void add_region_features(const Summary& summary, Json& object) {
    for (const auto& values : summary.region_features) {
        object["region_features"].push_back(values ? Json(*values) : Json());
    }
    if (!summary.descriptors.empty()) {
        object["descriptors"] = summary.descriptors;
    }
}

std::vector<double> descriptors_in(const Json& object) {
    std::vector<double> values;
    std::ranges::transform(object.value("descriptors", Json::array()), std::back_inserter(values),
                           number_in);
    return values;
}

habitat::RegionFeatures region_features_in(const Json& object) {
    habitat::RegionFeatures channels;
    for (const Json& values : object.value("region_features", Json::array())) {
        if (auto& own = channels.emplace_back(); !values.is_null()) {
            std::size_t at = 0;
            std::ranges::generate(own.emplace(), [&] { return number_in(values.at(at++)); });
        }
    }
    return channels;
}

habitat::RegionSummary summary_in(const Json& object) {
    habitat::RegionSummary summary{object.at("voxels"), object.at("voxels_without_features"),
                                   object.at("voxels_in_small_pieces"),
                                   number_in(object.at("share_entropy")),
                                   number_in(object.at("ith_score"))};
    for (const auto& [name, faces] : object.at("faces").items()) {
        std::pair<int, int> between;
        std::istringstream text(name);
        (text >> between.first).ignore() >> between.second;
        summary.faces[between] = faces;
    }
    for (const Json& own : object.at("habitats")) {
        summary.habitats.push_back({own.at("voxels"), own.at("pieces"), number_in(own.at("mean")),
                                    number_in(own.at("sd")), region_features_in(own),
                                    descriptors_in(own)});
    }
    summary.region_features = region_features_in(object);
    summary.descriptors = descriptors_in(object);
    for (const Json& own : object.value("rings", Json::array())) {
        summary.rings.push_back({own.at("voxels"),
                                 {},
                                 descriptors_in(own),
                                 number_in(own.value("covered_share", Json()))});
        for (const Json& values : own.at("values")) {
            const auto at = [&](const char* name) { return number_in(values.at(name)); };
            summary.rings.back().values.push_back(
                {at("mean"), at("sd"), at("median"), at("p10"), at("p90")});
        }
    }
    return summary;
}

}  // namespace

Json to_json(const habitat::RegionSummary& summary) {
    Json result{{"voxels", summary.voxels},
                {"voxels_without_features", summary.without_features},
                {"voxels_in_small_pieces", summary.in_small_pieces},
                {"share_entropy", summary.share_entropy},
                {"ith_score", summary.ith_score},
                {"faces", Json::object()}};
    for (const habitat::HabitatSummary& own : summary.habitats) {
        result["habitats"].push_back({{"voxels", own.voxels},
                                      {"pieces", own.pieces},
                                      {"mean", own.mean},
                                      {"sd", own.deviation}});
        add_region_features(own, result["habitats"].back());
    }
    for (const auto& [between, faces] : summary.faces) {
        result["faces"][std::to_string(between.first) + "_" + std::to_string(between.second)] =
            faces;
    }
    add_region_features(summary, result);
    for (const habitat::RingSummary& ring : summary.rings) {
        Json& own = result["rings"].emplace_back(Json{{"voxels", ring.voxels},
                                                      {"descriptors", ring.descriptors},
                                                      {"covered_share", ring.covered_share}});
        for (const auto& [mean, sd, median, p10, p90] : ring.values) {
            own["values"].push_back(
                {{"mean", mean}, {"sd", sd}, {"median", median}, {"p10", p10}, {"p90", p90}});
        }
    }
    return result;
}

void write_summary(ArtifactWriter& artifact, const habitat::Description& description) {
    // Lesion by lesion, since a mask may have very many. Keys are in the order of the alphabet.
    std::vector<std::string> texts{R"({"lesions":[)"};
    std::string& text = texts.front();
    for (const habitat::RegionSummary& lesion : description.lesions) {
        text.append(text.ends_with('[') ? "" : ",").append(to_json(lesion).dump());
    }
    const Json rest{{"spacing", description.spacing},
                    {"whole", to_json(description.whole)},
                    {"rim_voxels", description.rim_voxels},
                    {"quantization_error", description.quantization_error}};
    text.append("],").append(rest.dump(), 1);
    artifact.file().write_texts("/summary", texts);
}

void write_labels(ArtifactWriter& artifact, const habitat::Labels& labels,
                  const habitat::CaseFeatures& features) {
    io::Hdf5File& file = artifact.file();
    artifact.write_grid("/grid", labels.grid);
    artifact.write_grid("/input_grid", labels.input_grid);
    artifact.write_input_region(labels.input_region);
    file.write("/bmu", {std::ssize(labels.units)}, labels.units);
    if (!labels.supervoxels.empty()) {
        file.write("/supervoxels", {std::ssize(labels.supervoxels)}, labels.supervoxels);
    }
    file.create_dataset<std::int64_t>("/voxel_index", {std::ssize(labels.units)});
    const bool has_confidence = !labels.confidence.values().empty();
    if (has_confidence) {
        file.create_dataset<float>("/confidence", {std::ssize(labels.units)});
    }
    habitat::BoxWalker walker(labels.grid.size, labels.box);
    features.for_each_run([&](std::int64_t first, std::span<const std::int64_t> voxels) {
        file.write_part("/voxel_index", {first}, voxels);
        if (has_confidence) {
            std::vector<float> values(voxels.size());
            std::ranges::transform(voxels, values.begin(), [&](std::int64_t voxel) {
                return labels.confidence.values()[walker.place_of(voxel)];
            });
            file.write_part("/confidence", {first}, values);
        }
    });
    const Index3 size = labels.grid.size;
    file.create_dataset<std::uint8_t>("/labels", {size.z, size.y, size.x},
                                      io::Compression::deflate);
    Volume<std::uint8_t> slice({size.x, size.y, 1});
    // Slices that are never written read as 0.
    for (int z = 0; z < labels.box.size.z; ++z) {
        if (all_zero(
                std::as_bytes(std::span(&labels.values[{0, 0, z}],
                                        voxel_count({labels.box.size.x, labels.box.size.y, 1}))))) {
            continue;
        }
        for (int y = 0; y < labels.box.size.y; ++y) {
            std::copy_n(&labels.values[{0, y, z}], labels.box.size.x,
                        &slice[{labels.box.start.x, labels.box.start.y + y, 0}]);
        }
        file.write_part("/labels", {labels.box.start.z + z}, slice.values());
    }
}

HabitatReader::HabitatReader(const std::filesystem::path& path)
    : artifact_(path, Kind::habitats), grid_(artifact_.read_grid("/grid")) {
    artifact_.require(
        artifact_.file().shape("/labels") == io::Shape{grid_.size.z, grid_.size.y, grid_.size.x},
        "/labels");
}

Volume<std::uint8_t> HabitatReader::read_labels(const Box& box) const {
    Volume<std::uint8_t> labels(box.size);
    Volume<std::uint8_t> rows({grid_.size.x, box.size.y, 1});
    for (int z = 0; z < box.size.z; ++z) {
        artifact_.file().read_part("/labels", {box.start.z + z, box.start.y}, rows.values());
        const int lines = all_zero(std::as_bytes(rows.values())) ? 0 : box.size.y;
        for (int y = 0; y < lines; ++y) {
            std::copy_n(&rows[{box.start.x, y, 0}], box.size.x, &labels[{0, y, z}]);
        }
    }
    return labels;
}

template <class T>
std::optional<Volume<T>> HabitatReader::read_in_box(const std::string& name, const Box& box,
                                                    T added) const {
    if (!artifact_.file().has(name)) {
        return std::nullopt;
    }
    const auto voxels = artifact_.file().read<std::int64_t>("/voxel_index");
    const auto values = artifact_.file().read<T>(name);
    artifact_.require(voxels.size() == values.size() &&
                          std::ranges::count(values, std::numeric_limits<T>::max()) == 0,
                      name);
    Volume<T> result(box.size);
    for (std::size_t row = 0; row < voxels.size(); ++row) {
        if (const Index3 at = position_of(voxels[row], grid_.size) - box.start;
            is_inside(at, box.size)) {
            result[at] = values[row] + added;
        }
    }
    return result;
}

std::optional<Volume<float>> HabitatReader::read_confidence(const Box& box) const {
    return read_in_box("/confidence", box, 0.0F);
}

std::optional<Volume<std::int32_t>> HabitatReader::read_supervoxels(const Box& box) const {
    return read_in_box("/supervoxels", box, 1);
}

habitat::Overlay HabitatReader::overlay(const Box& box) const {
    artifact_.require(clipped(box, grid_.size) == box, "/grid");
    return {artifact_.read_grid("/input_grid"), grid_, box, read_labels(box),
            artifact_.read_input_region()};
}

habitat::Description HabitatReader::description(
    const std::function<void(const habitat::RegionSummary&)>& take_lesion) const {
    const std::vector<std::string> texts = artifact_.file().read_texts("/summary");
    artifact_.require(texts.size() == 1, "/summary");
    bool in_lesions = false;
    std::int64_t lesions = 0;
    const auto keeps = [&](int depth, Json::parse_event_t event, Json& parsed) {
        in_lesions =
            depth == 1 && event == Json::parse_event_t::key ? parsed == "lesions" : in_lesions;
        if (!in_lesions || depth != 2 || event != Json::parse_event_t::object_end) {
            return true;
        }
        if (take_lesion) {
            take_lesion(summary_in(parsed));
        }
        ++lesions;
        return false;
    };
    habitat::Description description;
    try {
        const Json summary = Json::parse(texts.front(), keeps);
        description = {summary.at("spacing"),
                       summary_in(summary.at("whole")),
                       {},
                       summary.at("rim_voxels"),
                       number_in(summary.at("quantization_error"))};
    } catch (const Json::exception&) {
        lesions = 0;
    }
    artifact_.require(
        lesions > 0 && description.rim_voxels.size() == description.whole.habitats.size(),
        "/summary");
    return description;
}

}  // namespace chasm::pipeline
