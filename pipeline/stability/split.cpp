#include <fmt/format.h>

#include "core/random.hpp"
#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/console.hpp"
#include "pipeline/machine.hpp"
#include "pipeline/results/guides.hpp"
#include "pipeline/stability/comparison.hpp"
#include "pipeline/stability/repeat.hpp"

namespace chasm::pipeline {
namespace {

/// One case in one half. Both halves have grids of one size, so a voxel's index names its neighbor.
struct HalfCase {
    std::vector<std::int64_t> voxels;
    std::vector<std::int32_t> units;
    std::vector<std::uint8_t> labels;

    explicit HalfCase(const std::filesystem::path& folder) {
        const HabitatReader reader(folder / "habitats.h5");
        voxels = reader.artifact().file().read<std::int64_t>("/voxel_index");
        units = reader.artifact().file().read<std::int32_t>("/bmu");
        const Volume<std::uint8_t> all = reader.read_labels({{}, reader.grid().size});
        std::ranges::transform(voxels, std::back_inserter(labels),
                               [&](std::int64_t voxel) { return all.values()[voxel]; });
    }
};

/// What each count of habitats would make of the cases of one model.
class OtherCounts {
public:
    OtherCounts(const std::filesystem::path& file, const habitat::Settings& settings,
                const habitat::Context& context)
        : settings_(settings), context_(context) {
        const StoredModel model = read_model(file);
        if (settings.method == habitat::Method::som_ward) {
            cuts_ = count_evidence(model, context);
        } else {
            maps_ = habitat::maps_for_counts(model.map, settings, context);
        }
    }

    std::size_t size() const { return cuts_.size() + maps_.size(); }

    /// For each row of the case; anything where it has no features.
    std::vector<std::uint8_t> labels(std::size_t place, const HalfCase& subject,
                                     const std::filesystem::path& folder) const {
        std::vector<std::uint8_t> result;
        if (maps_.empty()) {
            std::ranges::transform(
                subject.units, std::back_inserter(result),
                [&](std::int32_t unit) { return cuts_[place].unit_habitat[std::max(unit, 0)]; });
            return result;
        }
        const std::vector<std::int32_t> units =
            habitat::predict(
                {settings_, maps_[place], habitat::cluster_units(maps_[place], settings_)},
                FeatureReader(folder / "features.h5", Kind::features), context_)
                .units;
        std::ranges::transform(units, std::back_inserter(result), [](std::int32_t unit) {
            return static_cast<std::uint8_t>(unit + 1);
        });
        return result;
    }

private:
    const habitat::Settings& settings_;
    const habitat::Context& context_;
    std::vector<clustering::CountEvidence> cuts_;
    std::vector<habitat::Map> maps_;
};

/// `label(half, row)` gives the habitat of a row. Null without enough neighbors, or borders, to
/// compare.
template <class Label>
Json neighbors_agreement(const std::array<HalfCase, 2>& halves, const Label& label) {
    std::array<std::vector<std::uint8_t>, 2> labels;
    std::size_t other = 0;
    for (std::size_t row = 0; row < halves[0].voxels.size(); ++row) {
        while (other + 1 < halves[1].voxels.size() &&
               halves[1].voxels[other] < halves[0].voxels[row]) {
            ++other;
        }
        if (halves[1].voxels[other] == halves[0].voxels[row] && halves[0].units[row] >= 0 &&
            halves[1].units[other] >= 0) {
            labels[0].push_back(label(0, row));
            labels[1].push_back(label(1, other));
        }
    }
    const auto is_uniform = [](const std::vector<std::uint8_t>& own) {
        return std::ranges::count(own, own.front()) == std::ssize(own);
    };
    return labels[0].size() < 20 || std::ranges::all_of(labels, is_uniform)
               ? Json()
               : Json(clustering::adjusted_rand_index(labels[0], labels[1]));
}

Json compare_halves(const Config& config, const std::filesystem::path& model, bool pure_noise) {
    const Job job(pure_noise ? "split of matched noise" : "split");
    const std::uint64_t seed = Random(config.method.som.seed).stream("split").bits(0);
    const std::array repeats{
        Repeat(config, model, {.seed = seed, .half = 0, .pure_noise = pure_noise}),
        Repeat(config, model, {.seed = seed, .half = 1, .pure_noise = pure_noise})};
    Listener listener([](const std::string& /*none*/) {});
    const habitat::Context context =
        choose_machine(Backend::cpu, config.threads, 0, config.memory_mb).context(listener);
    std::vector<OtherCounts> counts;
    Json cases = Json::object();
    std::vector<Json> by_count;
    const std::vector<std::string> labelled = repeats[1].record().labelled_ids();
    for (const std::string& id : repeats[0].record().labelled_ids()) {
        if (!std::ranges::binary_search(labelled, id)) {
            continue;
        }
        const auto folder = [&](int half) { return repeats.at(half).folder() / "cases" / id; };
        const std::array halves{HalfCase(folder(0)), HalfCase(folder(1))};
        cases[id]["adjusted_rand_index"] = neighbors_agreement(
            halves, [&](int half, std::size_t row) { return halves.at(half).labels[row]; });
        const bool own_model = config.design == Design::per_case;
        if (own_model) {
            counts.clear();
        }
        for (auto half = static_cast<int>(counts.size()); half < 2 && !pure_noise; ++half) {
            counts.emplace_back((own_model ? folder(half) : repeats.at(half).folder()) / "model.h5",
                                config.method, context);
        }
        Json& own = by_count.emplace_back(Json::array());
        for (std::size_t count = 0;
             !pure_noise && count < std::min(counts[0].size(), counts[1].size()); ++count) {
            const std::array labels{counts[0].labels(count, halves[0], folder(0)),
                                    counts[1].labels(count, halves[1], folder(1))};
            own.push_back(neighbors_agreement(
                halves, [&](int half, std::size_t row) { return labels.at(half)[row]; }));
        }
    }
    Json result = mean_of({cases.begin(), cases.end()});
    if (!result["adjusted_rand_index"].is_number()) {
        throw Error(
            "no case has a region in both its odd and its even slices that can be fitted alone");
    }
    result.update({{"cases", cases}, {"median_adjusted_rand_index", median_index(cases)}});
    if (!pure_noise) {
        result["counts"] = mean_of(by_count);
    }
    job.finish(
        fmt::format("adjusted Rand index {:.3f}", result["adjusted_rand_index"].get<double>()));
    return result;
}

}  // namespace

Json split_test(const Config& config, const std::filesystem::path& model) try {
    Json result = compare_halves(config, model, false);
    result["matched_noise"] = compare_halves(config, model, true);
    return result;
} catch (const Error& error) {
    return {{"not_measured", error.what()}};
}

}  // namespace chasm::pipeline
