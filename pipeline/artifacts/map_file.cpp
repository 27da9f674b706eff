#include "pipeline/artifacts/map_file.hpp"

#include <algorithm>
#include <cmath>

#include <utility>
#include "pipeline/artifacts/as_json.hpp"
#include "pipeline/migration.hpp"

namespace chasm::pipeline {
namespace {

/// For a first axis that the values themselves tell.
constexpr std::int64_t any_length = -1;

/// What the file has in another form than the model.
struct FlatParts {
    std::vector<double> topographic_error;
    std::vector<double> linkage;
    std::vector<double> count_curve;
    /// Adaptation's verdict, count, reach and offset share.
    std::vector<double> adapted = {};
    /// Each cut's feature and value.
    std::vector<double> cuts = {};
};

/// Calls `visit(name, values, shape, whether every file has it)`.
template <class Model, class Parts, class Visit>
void for_each_dataset(Model& model, Parts& flat, const Visit& visit) {
    auto& map = model.map;
    const std::int64_t features = std::ssize(map.feature_names);
    const io::Shape lattice{map.rows, map.columns};
    const bool is_weighed = map.scaling.method == som::ScalingMethod::coherence;
    visit("/weights", map.trained.weights, {map.rows, map.columns, features}, true);
    visit("/hits", map.trained.hits, lattice, true);
    visit("/u_matrix", map.trained.u_matrix, lattice, true);
    visit("/quantization_error", map.trained.quantization_error, {any_length}, true);
    visit("/topographic_error", flat.topographic_error, {1}, true);
    visit("/training_spacing", map.training_spacing, {any_length, 3}, true);
    visit("/scaling/center", map.scaling.center, {features}, true);
    visit("/scaling/spread", map.scaling.spread, {features}, true);
    visit("/scaling/mean", map.scaling.mean, {features}, true);
    visit("/scaling/sd", map.scaling.sd, {features}, true);
    visit("/scaling/low", map.scaling.low, {features}, false);
    visit("/scaling/high", map.scaling.high, {features}, !map.scaling.low.empty());
    visit("/scaling/coherence", map.coherence, {features}, is_weighed);
    visit("/adaptive/figures", flat.adapted, {4}, false);
    const bool adapts = !flat.adapted.empty();
    visit("/scaling/smoothing_voxels", map.smoothing_voxels, {features}, is_weighed && !adapts);
    visit("/scaling/divisor", map.divisors, {features}, is_weighed);
    visit("/cuts", flat.cuts, {any_length, 2}, false);
    visit("/survey", map.survey, {any_length, features}, false);
    visit("/count_scores", map.count_scores, {any_length}, false);
    const auto visit_mixture = [&](const std::string& start, auto& mixture, std::int64_t width,
                                   bool is_needed) {
        visit(start + "shares", mixture.shares, {map.columns}, is_needed);
        visit(start + "means", mixture.means, {map.columns, width}, !mixture.shares.empty());
        visit(start + "covariances", mixture.covariances, {map.columns, width, width},
              !mixture.shares.empty());
    };
    visit_mixture("/mixture/", map.mixture, features, false);
    if (auto& own = map.adaptation; adapts) {
        const std::int64_t kept =
            std::ranges::count_if(map.divisors, [](double divisor) { return divisor > 0; });
        visit("/adaptive/spectrum", own.spectrum, {any_length}, true);
        visit("/adaptive/blur_pixels", own.blur_pixels, {features}, true);
        visit("/adaptive/smoothing_mm", own.smoothing_mm, {features}, true);
        visit_mixture("/adaptive/coarse_", own.coarse, kept, false);
        visit_mixture("/adaptive/fine_", own.fine, kept, true);
    }
    if (auto& habitats = model.habitats; model.provenance.kind == Kind::model) {
        visit("/unit_habitat", habitats.unit_habitat, lattice, true);
        visit("/centroids", habitats.centroids, {std::ranges::max(habitats.unit_habitat), features},
              true);
        visit("/linkage_units", habitats.tree_units, {any_length}, true);
        visit("/linkage", flat.linkage, {std::ssize(habitats.tree_units) - 1, 4}, true);
        visit("/habitat_count_curve", flat.count_curve, {any_length, 2}, false);
    }
}

void take_adaptation(const ArtifactReader& artifact, const std::vector<double>& figures,
                     habitat::Adaptation& own) {
    const auto within = [](double least, double most) {
        return [=](double value) { return value >= least && value <= most; };
    };
    artifact.require(within(0, 3)(figures[0]) && within(1, clustering::max_habitats)(figures[1]) &&
                         within(0, 1e9)(figures[2]) && within(0, 1)(figures[3]) &&
                         own.spectrum.size() >= clustering::most_automatic_count &&
                         !own.fine.means.empty() &&
                         std::ranges::all_of(own.blur_pixels, within(0, 1)) &&
                         std::ranges::all_of(own.smoothing_mm, within(0, 1e9)),
                     "/adaptive");
    own.found = {static_cast<habitat::Verdict>(static_cast<int>(figures[0])),
                 static_cast<int>(figures[1])};
    own.reach_mm = figures[2];
    own.offset_share = figures[3];
}

void take_cuts(const ArtifactReader& artifact, const std::vector<double>& pairs,
               habitat::Map& map) {
    double habitats = 1;
    for (std::size_t at = 0, levels = 1; at < pairs.size(); at += 2) {
        artifact.require(
            pairs[at] >= 0 && pairs[at] < static_cast<double>(map.feature_names.size()), "/cuts");
        map.cuts.push_back({static_cast<int>(pairs[at]), pairs[at + 1]});
        ++levels;
        if (at + 2 == pairs.size() || pairs[at + 2] != pairs[at]) {
            habitats *= static_cast<double>(std::exchange(levels, 1));
        }
    }
    artifact.require(habitats == map.columns, "/cuts");
}

void take_habitats(const ArtifactReader& artifact, const FlatParts& flat, StoredModel& model) {
    clustering::Habitats& habitats = model.habitats;
    habitats.count = std::ranges::max(habitats.unit_habitat);
    artifact.require(
        std::ranges::min(habitats.unit_habitat) >= 1 && habitats.count <= clustering::max_habitats,
        "/unit_habitat");
    const auto points = std::ssize(habitats.tree_units);
    artifact.require(points > 0 && std::ranges::min(habitats.tree_units) >= 0 &&
                         std::ranges::max(habitats.tree_units) < model.map.rows * model.map.columns,
                     "/linkage_units");
    for (std::int64_t merge = 0; merge + 1 < points; ++merge) {
        const auto whole = [&](int column, std::int64_t limit) {
            const double value = flat.linkage[4 * merge + column];
            artifact.require(value >= 0 && value < static_cast<double>(limit), "/linkage");
            return static_cast<int>(value);
        };
        habitats.merges.push_back({whole(0, points + merge), whole(1, points + merge),
                                   flat.linkage[4 * merge + 2], whole(3, points + 1)});
    }
    for (std::size_t at = 1; at < flat.count_curve.size(); at += 2) {
        habitats.count_scores.push_back(flat.count_curve[at]);
    }
    try {
        if (artifact.format() == 1) {
            model.captions = migrated_captions(model.provenance.settings, artifact.file().path());
            return;
        }
        const Json notes = Json::parse(artifact.file().text("/", "notes"));
        model.captions = notes.at("keys");
        notes.at("training").get_to(model.training);
        notes.at("profile").get_to(model.profile);
    } catch (const Json::exception&) {
        artifact.require(false, "its notes");
    }
}

}  // namespace

Json travel_notes(const StoredModel& model) {
    return {{"keys", model.captions}, {"training", model.training}, {"profile", model.profile}};
}

std::string write_model(const std::filesystem::path& path, const StoredModel& model) {
    ArtifactWriter artifact(path, model.provenance, model.fingerprint);
    io::Hdf5File& file = artifact.file();
    FlatParts flat{{model.map.trained.topographic_error}, {}, {}};
    for (const clustering::Merge& merge : model.habitats.merges) {
        flat.linkage.insert(flat.linkage.end(), {1.0 * merge.first, 1.0 * merge.second,
                                                 merge.height, 1.0 * merge.points});
    }
    for (int count = clustering::least_automatic_count;
         const double score : model.habitats.count_scores) {
        flat.count_curve.insert(flat.count_curve.end(), {1.0 * count++, score});
    }
    for (const habitat::Cut& cut : model.map.cuts) {
        flat.cuts.insert(flat.cuts.end(), {1.0 * cut.feature, cut.value});
    }
    file.write_texts("/feature_names", model.map.feature_names);
    file.set_text("/", "trained_on", model.trained_on);
    file.create_group("/scaling");
    file.set_text("/scaling", "method", name_of(model.map.scaling.method));
    if (!model.map.mixture.shares.empty()) {
        file.create_group("/mixture");
    }
    if (const habitat::Adaptation& own = model.map.adaptation; own.found.count > 0) {
        file.create_group("/adaptive");
        flat.adapted = {static_cast<double>(own.found.verdict), 1.0 * own.found.count, own.reach_mm,
                        own.offset_share};
    }
    for_each_dataset(
        model, flat,
        [&](const std::string& name, const auto& values, io::Shape shape, bool is_needed) {
            shape[0] = std::ssize(values) / io::product(std::span(shape).subspan(1));
            if (is_needed || !values.empty()) {
                file.write(name, shape, values);
            }
        });
    if (model.provenance.kind == Kind::model) {
        file.set_text("/", "notes",
                      travel_notes(model).dump(-1, ' ', false, Json::error_handler_t::replace));
    }
    return artifact.commit();
}

StoredModel read_model(const ArtifactReader& artifact) {
    const io::Hdf5File& file = artifact.file();
    StoredModel model{
        {}, artifact.provenance(), artifact.fingerprint(), file.text("/", "trained_on")};
    habitat::Map& map = model.map;
    map.feature_names = file.read_texts("/feature_names");
    const io::Shape lattice = file.shape("/hits");
    artifact.require(!map.feature_names.empty() && lattice.size() == 2 &&
                         std::ranges::min(lattice) > 0 &&
                         std::ranges::max(lattice) <= som::max_lattice_side,
                     "/hits");
    map.rows = static_cast<int>(lattice[0]);
    map.columns = static_cast<int>(lattice[1]);
    const auto method = choice_named<som::ScalingMethod>(file.text("/scaling", "method"));
    artifact.require(method.has_value(), "/scaling");
    map.scaling.method = *method;
    FlatParts flat;
    for_each_dataset(
        model, flat,
        [&]<class T>(const std::string& name, std::vector<T>& values, io::Shape shape,
                     bool is_needed) {
            if (is_needed || file.has(name)) {
                const io::Shape stored = file.shape(name);
                const bool is_free = shape[0] == any_length && !stored.empty();
                shape[0] = is_free ? stored[0] : shape[0];
                artifact.require(stored == shape, name);
                values = file.read<T>(name);
                // Only scores may be infinite.
                artifact.require(
                    name.find("count") != std::string::npos ||
                        std::ranges::all_of(values, [](T value) { return std::isfinite(value); }),
                    name);
            }
        });
    map.trained.topographic_error = flat.topographic_error.front();
    artifact.require(
        std::ranges::max(map.trained.hits) > 0 && std::ranges::min(map.trained.hits) >= 0, "/hits");
    artifact.require(!map.trained.quantization_error.empty(), "/quantization_error");
    artifact.require(
        std::ranges::all_of(map.smoothing_voxels,
                            [](double voxels) { return voxels >= 1 && voxels <= 1e6; }),
        "/scaling/smoothing_voxels");
    artifact.require(std::ranges::all_of(map.training_spacing, [](double mm) { return mm > 0; }),
                     "/training_spacing");
    if (!flat.cuts.empty()) {
        take_cuts(artifact, flat.cuts, map);
    }
    if (!flat.adapted.empty()) {
        take_adaptation(artifact, flat.adapted, map.adaptation);
    }
    if (model.provenance.kind == Kind::model) {
        take_habitats(artifact, flat, model);
    }
    return model;
}

}  // namespace chasm::pipeline
