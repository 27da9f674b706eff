#include "pipeline/artifacts/map_file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <sstream>

#include "pipeline/config/choices.hpp"

namespace chasm::pipeline {
namespace {

constexpr std::array scaling_parts{std::pair{"/scaling/center", &som::Scaling::center},
                                   std::pair{"/scaling/spread", &som::Scaling::spread},
                                   std::pair{"/scaling/mean", &som::Scaling::mean},
                                   std::pair{"/scaling/sd", &som::Scaling::sd}};

/// Those that only some settings give.
constexpr std::array weighting_parts{
    std::pair{"/scaling/coherence", &StoredMap::coherence},
    std::pair{"/scaling/smoothing_voxels", &StoredMap::smoothing_voxels},
    std::pair{"/scaling/divisor", &StoredMap::divisors}};

template <class T>
std::vector<T> read_shaped(const ArtifactReader& artifact, const std::string& name,
                           const io::Shape& shape) {
    artifact.require(artifact.file().shape(name) == shape, name);
    std::vector<T> values = artifact.file().read<T>(name);
    artifact.require(std::ranges::all_of(values, [](T value) { return std::isfinite(value); }),
                     name);
    return values;
}

/// What k-means and mixtures have beyond a map.
void write_centres(io::Hdf5File& file, const StoredMap& map) {
    const std::int64_t features = std::ssize(map.feature_names);
    file.write("/survey", {std::ssize(map.survey) / features, features}, map.survey);
    if (!map.count_scores.empty()) {
        file.write("/count_scores", {std::ssize(map.count_scores)}, map.count_scores);
    }
    if (!map.mixture.shares.empty()) {
        file.create_group("/mixture");
        file.write("/mixture/shares", {map.columns}, map.mixture.shares);
        file.write("/mixture/means", {map.columns, features}, map.mixture.means);
        file.write("/mixture/covariances", {map.columns, features, features},
                   map.mixture.covariances);
    }
}

void read_centres(const ArtifactReader& artifact, bool is_mixture, StoredMap& map) {
    const io::Hdf5File& file = artifact.file();
    const std::int64_t features = std::ssize(map.feature_names);
    const io::Shape survey = file.shape("/survey");
    artifact.require(map.rows == 1 && map.columns <= clustering::max_habitats && !survey.empty() &&
                         survey[0] > 0,
                     "/survey");
    map.survey = read_shaped<float>(artifact, "/survey", {survey[0], features});
    if (file.has("/count_scores")) {
        map.count_scores = file.read<double>("/count_scores");
    }
    if (is_mixture) {
        map.mixture = {read_shaped<double>(artifact, "/mixture/shares", {map.columns}),
                       read_shaped<double>(artifact, "/mixture/means", {map.columns, features}),
                       read_shaped<double>(artifact, "/mixture/covariances",
                                           {map.columns, features, features})};
    }
}

}  // namespace

void write_map(ArtifactWriter& artifact, const StoredMap& map) {
    io::Hdf5File& file = artifact.file();
    const som::TrainedMap& trained = map.trained;
    const std::int64_t features = std::ssize(map.feature_names);
    file.write_texts("/feature_names", map.feature_names);
    file.write("/weights", {map.rows, map.columns, features}, trained.weights);
    file.write("/hits", {map.rows, map.columns}, trained.hits);
    file.write("/u_matrix", {map.rows, map.columns}, trained.u_matrix);
    file.write("/quantization_error", {std::ssize(trained.quantization_error)},
               trained.quantization_error);
    file.write("/topographic_error", {1}, std::array{trained.topographic_error});
    file.write("/training_spacing", {std::ssize(map.training_spacing) / 3, 3},
               map.training_spacing);
    file.set_text("/", "trained_on", map.trained_on);
    file.create_group("/scaling");
    file.set_text("/scaling", "method", name_of(map.scaling.method));
    for (const auto& [name, part] : scaling_parts) {
        file.write(name, {features}, map.scaling.*part);
    }
    if (!map.scaling.low.empty()) {
        file.write("/scaling/low", {features}, map.scaling.low);
        file.write("/scaling/high", {features}, map.scaling.high);
    }
    for (const auto& [name, part] : weighting_parts) {
        if (!(map.*part).empty()) {
            file.write(name, {features}, map.*part);
        }
    }
    if (!map.survey.empty()) {
        write_centres(file, map);
    }
}

StoredMap read_map(const ArtifactReader& artifact) {
    const io::Hdf5File& file = artifact.file();
    StoredMap map;
    map.feature_names = file.read_texts("/feature_names");
    const std::int64_t features = std::ssize(map.feature_names);
    const io::Shape lattice = file.shape("/hits");
    artifact.require(features > 0 && lattice.size() == 2 && std::ranges::min(lattice) > 0 &&
                         std::ranges::max(lattice) <= som::max_lattice_side,
                     "/hits");
    map.rows = static_cast<int>(lattice[0]);
    map.columns = static_cast<int>(lattice[1]);
    map.trained = {read_shaped<float>(artifact, "/weights", {map.rows, map.columns, features}),
                   read_shaped<std::int64_t>(artifact, "/hits", lattice),
                   read_shaped<float>(artifact, "/u_matrix", lattice),
                   file.read<double>("/quantization_error"),
                   read_shaped<double>(artifact, "/topographic_error", {1}).front()};
    artifact.require(std::ranges::max(map.trained.hits) > 0, "/hits");
    map.training_spacing = file.read<double>("/training_spacing");
    map.trained_on = file.text("/", "trained_on");
    artifact.require(
        !map.trained.quantization_error.empty() && std::ranges::min(map.trained.hits) >= 0,
        "/quantization_error");
    const auto method = choice_named<som::ScalingMethod>(file.text("/scaling", "method"));
    artifact.require(method.has_value(), "/scaling");
    map.scaling.method = *method;
    for (const auto& [name, part] : scaling_parts) {
        map.scaling.*part = read_shaped<double>(artifact, name, {features});
    }
    if (file.has("/scaling/low")) {
        map.scaling.low = read_shaped<double>(artifact, "/scaling/low", {features});
        map.scaling.high = read_shaped<double>(artifact, "/scaling/high", {features});
    }
    for (const auto& [name, part] : weighting_parts) {
        if (file.has(name) || *method == som::ScalingMethod::coherence) {
            map.*part = read_shaped<double>(artifact, name, {features});
        }
    }
    artifact.require(
        std::ranges::all_of(map.smoothing_voxels,
                            [](double voxels) { return voxels >= 1 && voxels <= 1e6; }),
        "/scaling/smoothing_voxels");
    if (const auto place = "/clustering/method"_json_pointer;
        artifact.provenance().settings.contains(place)) {
        read_centres(artifact, artifact.provenance().settings[place] == "gmm", map);
    }
    return map;
}

void write_habitats(ArtifactWriter& artifact, const StoredMap& map,
                    const clustering::Habitats& habitats) {
    io::Hdf5File& file = artifact.file();
    std::vector<double> linkage;
    for (const clustering::Merge& merge : habitats.merges) {
        linkage.insert(linkage.end(),
                       {1.0 * merge.first, 1.0 * merge.second, merge.height, 1.0 * merge.points});
    }
    file.write("/unit_habitat", {map.rows, map.columns}, habitats.unit_habitat);
    file.write("/linkage", {std::ssize(habitats.merges), 4}, linkage);
    file.write("/linkage_units", {std::ssize(habitats.tree_units)}, habitats.tree_units);
    file.write("/centroids", {habitats.count, std::ssize(map.feature_names)}, habitats.centroids);
    if (!habitats.count_scores.empty()) {
        std::vector<double> curve;
        int count = clustering::least_automatic_count;
        for (const double score : habitats.count_scores) {
            curve.insert(curve.end(), {1.0 * count++, score});
        }
        file.write("/habitat_count_curve", {std::ssize(habitats.count_scores), 2}, curve);
    }
}

clustering::Habitats read_habitats(const ArtifactReader& artifact, const StoredMap& map) {
    const io::Hdf5File& file = artifact.file();
    clustering::Habitats habitats;
    habitats.unit_habitat =
        read_shaped<std::uint8_t>(artifact, "/unit_habitat", {map.rows, map.columns});
    habitats.count = std::ranges::max(habitats.unit_habitat);
    artifact.require(
        std::ranges::min(habitats.unit_habitat) >= 1 && habitats.count <= clustering::max_habitats,
        "/unit_habitat");
    habitats.centroids = read_shaped<double>(artifact, "/centroids",
                                             {habitats.count, std::ssize(map.feature_names)});
    habitats.tree_units = file.read<std::int32_t>("/linkage_units");
    const auto points = std::ssize(habitats.tree_units);
    artifact.require(points > 0 && std::ranges::min(habitats.tree_units) >= 0 &&
                         std::ranges::max(habitats.tree_units) < map.rows * map.columns,
                     "/linkage_units");
    const std::vector<double> linkage = read_shaped<double>(artifact, "/linkage", {points - 1, 4});
    for (std::int64_t merge = 0; merge + 1 < points; ++merge) {
        const auto whole = [&](int column, std::int64_t limit) {
            const double value = linkage[4 * merge + column];
            artifact.require(value >= 0 && value < static_cast<double>(limit), "/linkage");
            return static_cast<int>(value);
        };
        habitats.merges.push_back({whole(0, points + merge), whole(1, points + merge),
                                   linkage[4 * merge + 2], whole(3, points + 1)});
    }
    const std::vector<double> curve = file.has("/habitat_count_curve")
                                          ? file.read<double>("/habitat_count_curve")
                                          : std::vector<double>{};
    for (std::size_t at = 1; at < curve.size(); at += 2) {
        habitats.count_scores.push_back(curve[at]);
    }
    return habitats;
}

StoredModel read_model(const std::filesystem::path& path) {
    const ArtifactReader artifact(path, Kind::model);
    StoredModel model{read_map(artifact), {}, artifact.fingerprint()};
    model.habitats = read_habitats(artifact, model.map);
    std::istringstream fingerprints(model.map.trained_on);
    model.training_cases = {std::istream_iterator<std::string>(fingerprints), {}};
    model.settings = artifact.provenance().settings;
    return model;
}

}  // namespace chasm::pipeline
