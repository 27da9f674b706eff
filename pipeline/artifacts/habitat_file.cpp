#include "pipeline/artifacts/habitat_file.hpp"

#include <algorithm>
#include <sstream>

#include "habitat/box_walker.hpp"
#include "habitat/coherence.hpp"
#include "pipeline/artifacts/as_json.hpp"
#include "pipeline/artifacts/feature_file.hpp"

namespace chasm::pipeline {
namespace {

using habitat::number_in;

constexpr const char* lesions_opening = R"(,"lesions":[)";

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

std::vector<double> numbers_in(const Json& list) {
    std::vector<double> values;
    std::ranges::transform(list, std::back_inserter(values), number_in);
    return values;
}

std::vector<double> descriptors_in(const Json& object) {
    return numbers_in(object.value("descriptors", Json()));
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
        summary.rings.push_back({own.at("voxels"), own.at("values"), descriptors_in(own),
                                 number_in(own.value("covered_share", Json()))});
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
        result["rings"].push_back({{"voxels", ring.voxels},
                                   {"values", ring.values},
                                   {"descriptors", ring.descriptors},
                                   {"covered_share", ring.covered_share}});
    }
    return result;
}

void write_summary(ArtifactWriter& artifact, const habitat::Description& description) {
    Json rest{{"spacing", description.spacing},
              {"whole", to_json(description.whole)},
              {"rim_voxels", description.rim_voxels},
              {"quantization_error", description.quantization_error},
              {"values", description.values},
              {"depth_mm", description.arrangement.depth_mm},
              {"interaction", description.arrangement.interaction},
              {"lost_share", description.lost_share},
              {"has_spacing", description.has_spacing},
              {"coherence", description.coherence},
              {"split_ari", description.split_agreement},
              {"divides_noise", description.divides_noise},
              {"lesion_count", description.lesions.size()}};
    for (const habitat::EnhancementCurves& own : description.curves) {
        rest["curves"].push_back(
            {{"channel", own.channel}, {"times_s", own.times_s}, {"habitats", own.habitats}});
    }
    // A mask may have very many lesions, so they come last, and one by one.
    std::vector<std::string> texts{rest.dump()};
    std::string& text = texts.front();
    text.replace(text.size() - 1, 1, lesions_opening);
    for (const habitat::RegionSummary& lesion : description.lesions) {
        text.append(text.ends_with('[') ? "" : ",").append(to_json(lesion).dump());
    }
    text += "]}";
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

habitat::Labels HabitatReader::labels(const Box& box, bool by_row) const {
    const io::Hdf5File& file = artifact_.file();
    artifact_.require(clipped(box, grid_.size) == box, "/grid, against features.h5");
    habitat::Labels labels{grid_, artifact_.read_grid("/input_grid"), box,
                           Volume<std::uint8_t>(box.size)};
    labels.input_region = artifact_.read_input_region();
    Volume<std::uint8_t> rows({grid_.size.x, box.size.y, 1});
    for (int z = 0; z < box.size.z; ++z) {
        file.read_part("/labels", {box.start.z + z, box.start.y}, rows.values());
        const int lines = all_zero(std::as_bytes(rows.values())) ? 0 : box.size.y;
        for (int y = 0; y < lines; ++y) {
            std::copy_n(&rows[{box.start.x, y, 0}], box.size.x, &labels.values[{0, y, z}]);
        }
    }
    // The region's voxels are those with a label, in raster order.
    const io::Shape voxels{count_region(labels.values, labels.values.box())};
    for (const char* name : {"/bmu", "/confidence", "/supervoxels"}) {
        artifact_.require(!file.has(name) || file.shape(name) == voxels, name);
    }
    if (file.has("/confidence")) {
        labels.confidence = Volume<float>(box.size);
        std::int64_t first = 0;
        for (const Box& chunk : raster_chunks(labels.values.box(), 1 << 18)) {
            std::vector<float> values(count_region(labels.values, chunk));
            file.read_part("/confidence", {std::exchange(first, first + std::ssize(values))},
                           std::span(values));
            auto next = values.begin();
            for_each_in(labels.values, chunk, [&](Index3 at, std::int64_t /*index*/) {
                labels.confidence[at] = *next++;
            });
        }
    }
    if (by_row) {
        labels.units = file.read<std::int32_t>("/bmu");
        labels.supervoxels =
            file.has("/supervoxels") ? file.read<std::int32_t>("/supervoxels") : labels.supervoxels;
    }
    return labels;
}

Json HabitatReader::parse(const std::function<void(const Json&)>& take_lesion) const try {
    std::vector<std::string> texts = artifact_.file().read_texts("/summary");
    artifact_.require(texts.size() == 1, "/summary");
    if (const std::size_t end = texts[0].find(lesions_opening);
        !take_lesion && artifact_.format() > 1 && end != std::string::npos) {
        return Json::parse(texts[0].substr(0, end) + "}");
    }
    bool in_lesions = false;
    std::int64_t lesions = 0;
    Json rest = Json::parse(texts[0], [&](int depth, Json::parse_event_t event, Json& parsed) {
        in_lesions =
            depth == 1 && event == Json::parse_event_t::key ? parsed == "lesions" : in_lesions;
        if (!in_lesions || depth != 2 || event != Json::parse_event_t::object_end) {
            return true;
        }
        if (take_lesion) {
            take_lesion(parsed);
        }
        ++lesions;
        return false;
    });
    rest["lesion_count"] = lesions;
    return rest;
} catch (const Json::exception&) {
    artifact_.require(false, "/summary");
    throw;
}

habitat::Description HabitatReader::summary() const try {
    const Json summary = parse({});
    habitat::Description description{summary.at("spacing"),
                                     summary_in(summary.at("whole")),
                                     {},
                                     summary.at("rim_voxels"),
                                     number_in(summary.at("quantization_error"))};
    const std::size_t habitats = description.whole.habitats.size();
    description.lesion_count = summary.at("lesion_count");
    artifact_.require(description.lesion_count > 0 && description.rim_voxels.size() == habitats,
                      "/summary");
    if (artifact_.format() > 1) {
        std::vector<std::vector<double>> areas;
        for (const Json& row : summary.at("interaction")) {
            areas.push_back(numbers_in(row));
            artifact_.require(row.size() == areas.size(), "/summary");
        }
        summary.at("values").get_to(description.values);
        artifact_.require(areas.size() == habitats + 1 &&
                              summary.at("depth_mm").size() == habitats &&
                              description.values.size() == habitats,
                          "/summary");
        description.arrangement = habitat::arrangement_from(numbers_in(summary["depth_mm"]), areas);
        description.lost_share = number_in(summary.at("lost_share"));
        description.has_spacing = summary.at("has_spacing");
        description.coherence = number_in(summary.at("coherence"));
        description.split_agreement = number_in(summary.value("split_ari", Json()));
        description.divides_noise = summary.value("divides_noise", false);
        for (const Json& own : summary.value("curves", Json::array())) {
            habitat::EnhancementCurves& curves =
                description.curves.emplace_back(own.at("channel"), numbers_in(own.at("times_s")));
            for (const Json& curve : own.at("habitats")) {
                artifact_.require(curve.size() == curves.times_s.size(), "/summary");
                curves.habitats.push_back(numbers_in(curve));
            }
        }
    }
    return description;
} catch (const Json::exception&) {
    artifact_.require(false, "/summary");
    throw;
}

habitat::Description HabitatReader::description(
    const habitat::Store::TakeLesion& take_lesion) const {
    habitat::Description description = summary();
    if (artifact_.format() == 1) {
        const FeatureReader features(artifact_.file().path().parent_path() / "features.h5",
                                     Kind::features);
        const habitat::Settings settings = recorded_config(artifact_.provenance().settings).method;
        add_values_and_arrangement(labels(features.layout().picture, false).values, features,
                                   settings, description);
        description.coherence = case_coherence(features, settings);
    }
    if (take_lesion) {
        parse([&](const Json& lesion) { take_lesion(description, summary_in(lesion)); });
    }
    return description;
}

}  // namespace chasm::pipeline
