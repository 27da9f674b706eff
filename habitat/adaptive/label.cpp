#include "clustering/agreement.hpp"
#include "core/parallel.hpp"
#include "filters/potts.hpp"
#include "filters/smooth_on_card.hpp"
#include "habitat/adaptive/gaussians.hpp"
#include "habitat/adaptive/method.hpp"
#include "habitat/adaptive/partition.hpp"
#include "habitat/box_walker.hpp"
#include "habitat/cards.hpp"

namespace chasm::habitat::adaptive {
namespace {

constexpr std::int64_t offset_samples = 6000;

struct Potts {
    int rounds;
    float neighbor_weight;

    filters::PottsRound round(int number, const Table& votes) const {
        return {static_cast<int>(votes.width), neighbor_weight, number == rounds};
    }
};

/// A continuum has no edges to find, and with less weight its borders follow the noise. With as
/// much, the blur between a dark and a bright tissue would stay a shell of the middle habitat.
Potts potts_for(const Map& map) {
    const Finding& found = map.adaptation.found;
    return found.verdict == Verdict::distinct && found.count == map.columns ? Potts{6, 6}
                                                                            : Potts{3, 12};
}

/// Returns false, with the votes as they were, without a card or room on it.
bool vote_on_card(const Slab& slab, const Table& evidence, const std::vector<double>& reach_mm,
                  Potts potts, const Context& context, Table& votes) {
    const auto count = static_cast<std::int64_t>(votes.count());
    const auto rows = gpu::make_rows(context.execution, count, static_cast<int>(votes.width));
    const auto own = gpu::make_rows(context.execution, count, static_cast<int>(votes.width));
    if (!rows || !own) {
        return false;
    }
    return gpu::if_it_fits([&] {
        rows->upload(0, votes.values);
        own->upload(0, evidence.values);
        for (int round = 1; round <= potts.rounds; ++round) {
            context.check();
            filters::smooth_on_card(*rows, slab.voxels, slab.grid, slab.box, reach_mm);
            filters::update_on_card(potts.round(round, votes), *rows, *own);
        }
        rows->download(0, votes.values);
        return true;
    });
}

/// The likeliest habitat from 0, and the confidence in it.
std::pair<int, float> best_of(std::span<const float> energies) {
    const auto best = std::ranges::max_element(energies);
    float second = *best - 100;
    for (auto other = energies.begin(); other != energies.end(); ++other) {
        second = other == best ? second : std::max(second, *other);
    }
    return {static_cast<int>(best - energies.begin()),
            static_cast<float>(1 / (1 + portable::exp((second - *best) / 4.0)))};
}

class Labeller {
public:
    explicit Labeller(const Model& model)
        : map_(model.map),
          partition_{
              Table{map_.feature_names.size(), map_.trained.weights}.columns(kept_features(map_)),
              map_.adaptation.coarse, map_.adaptation.offset_share} {
        if (map_.adaptation.fine.components() != model.habitats.count || map_.rows != 1) {
            throw Error("the model was not trained by the method adaptive; train it again");
        }
    }

    /// From a sample of a case's coarse features. Returns the quantization error.
    double take_offset(const Table& sample) {
        offset_ = partition_.offset(sample);
        return partition_.mean_distance(less_offset(sample, offset_));
    }

    /// For each row and habitat. Smoothing has blurred the edges, and a Potts model puts them back:
    /// each voxel weighs its own fine values against its neighbors' habitats.
    Table energies(const Slab& slab, Table coarse, const Context& context) const {
        Table votes =
            one_hot(partition_.labels(less_offset(std::move(coarse), offset_), context.threads()),
                    partition_.centres.count());
        if (votes.width == 1) {
            return votes;
        }
        const Table evidence =
            log_densities(map_.adaptation.fine, less_offset(fine_features(slab, map_), offset_),
                          context.threads());
        const std::vector reach_mm(votes.width, std::max(map_.adaptation.reach_mm, 1e-9));
        const Potts potts = potts_for(map_);
        if (vote_on_card(slab, evidence, reach_mm, potts, context, votes)) {
            return votes;
        }
        for (int round = 1; round <= potts.rounds; ++round) {
            votes = slab.smoothed(std::move(votes), reach_mm, context);
            parallel_ranges(
                std::ssize(votes.values), static_cast<std::int64_t>(votes.width) << 13,
                context.threads(), [&](std::size_t first, std::size_t end, int /*worker*/) {
                    filters::update_on_cpu(potts.round(round, votes),
                                           std::span(votes.values).subspan(first, end - first),
                                           std::span(evidence.values).subspan(first));
                });
        }
        return votes;
    }

    /// As if the slab were a whole case.
    Table energies(const Slab& slab, const Context& context) {
        Table coarse = coarse_features(slab, map_, context);
        take_offset(sample_of(coarse, offset_samples));
        return energies(slab, std::move(coarse), context);
    }

private:
    const Map& map_;
    Partition partition_;
    std::vector<float> offset_;
};

void label_rows(Labeller& labeller, const CaseRows& subject, const Map& map, const Context& context,
                Labels& labels) {
    const int margin = coarse_margin(subject, map);
    const auto coarse_of = [&](const Slab& slab) { return coarse_features(slab, map, context); };
    if (!subject.is_held()) {
        labels.quantization_error =
            labeller.take_offset(subject.sample(offset_samples, margin, context, coarse_of));
    }
    subject.for_each_slab(
        margin + potts_for(map).rounds * subject.reach(map.adaptation.reach_mm), context,
        [&](const Slab& slab) {
            Table coarse = coarse_of(slab);
            if (subject.is_held()) {
                labels.quantization_error = labeller.take_offset(sample_of(coarse, offset_samples));
            }
            const Table energies = labeller.energies(slab, std::move(coarse), context);
            for (std::size_t row = slab.begin; row < slab.end; ++row) {
                const auto [habitat, confidence] = best_of(energies.row(row));
                const Index3 at =
                    subject.upright().stored(position_of(slab.voxels[row], slab.grid.size)) -
                    labels.box.start;
                labels.values[at] = static_cast<std::uint8_t>(habitat + 1);
                labels.confidence[at] = confidence;
            }
            context.progress("label")(static_cast<double>(slab.first + slab.end) /
                                      static_cast<double>(subject.count()));
        });
}

}  // namespace

std::vector<std::size_t> kept_features(const Map& map) {
    std::vector<std::size_t> kept;
    for (std::size_t place = 0; place < map.divisors.size(); ++place) {
        if (map.divisors[place] > 0) {
            kept.push_back(place);
        }
    }
    std::ranges::stable_sort(kept, {}, [&](std::size_t place) { return map.feature_names[place]; });
    return kept;
}

Table fine_features(const Slab& slab, const Map& map) {
    const std::vector<std::size_t> kept = kept_features(map);
    Table rows = slab.rows.columns(kept);
    rows.transform(
        [&](float value, std::size_t column) { return value / map.divisors[kept[column]]; });
    return rows;
}

Table coarse_features(const Slab& slab, const Map& map, const Context& context) {
    std::vector<double> deviations;
    std::ranges::transform(kept_features(map), std::back_inserter(deviations),
                           [&](std::size_t place) { return map.adaptation.smoothing_mm[place]; });
    return slab.smoothed(fine_features(slab, map), deviations, context);
}

int coarse_margin(const CaseRows& subject, const Map& map) {
    return subject.reach(std::ranges::max(map.adaptation.smoothing_mm));
}

void label(const Model& model, const CaseFeatures& features, const Context& context,
           Labels& labels) {
    Labeller labeller(model);
    const CaseRows subject(borrowed(features), model.settings, model.map, context);
    if (subject.count() > 0) {
        const auto sample = [&](const Execution& where) {
            return labeller.energies(subject.middle(0, context), {where}).values;
        };
        run_step({LargeStep::Kind::labels,
                  1e-7 * static_cast<double>(subject.count() * model.habitats.count), sample},
                 context, [&](const Context& there) {
                     label_rows(labeller, subject, model.map, there, labels);
                 });
    }
    BoxWalker walker(labels.grid.size, labels.box);
    features.for_each_run([&](std::int64_t /*first*/, std::span<const std::int64_t> voxels) {
        for (const std::int64_t voxel : voxels) {
            std::uint8_t& own = labels.values.values()[walker.place_of(voxel)];
            labels.units.push_back(own - 1);
            own = own == 0 ? clustering::no_features_label : own;
        }
    });
}

double split_agreement(const Model& model, const CaseFeatures& features, const Context& context) {
    if (model.habitats.count == 1) {
        return NAN;
    }
    const CaseRows subject(borrowed(features), model.settings, model.map, context);
    if (subject.count() == 0) {
        return NAN;
    }
    const Slab middle = subject.middle(100000, context);
    const int from = middle.box.start.z;
    std::array<Slab, 2> halves;
    std::array<Table, 2> energies;
    for (int half = 0; half < 2; ++half) {
        halves.at(half) = middle.slices(from + half, from + middle.box.size.z, 2);
        if (halves.at(half).voxels.empty()) {
            return NAN;
        }
        energies.at(half) = Labeller(model).energies(halves.at(half), context);
    }
    std::array<std::vector<std::uint8_t>, 2> labels;
    const std::vector<std::int64_t>& odd = halves[1].voxels;
    for (std::size_t row = 0, other = 0; row < halves[0].voxels.size(); ++row) {
        const std::int64_t above =
            halves[0].voxels[row] + linear_index({0, 0, 1}, middle.grid.size);
        while (other < odd.size() && odd[other] < above) {
            ++other;
        }
        if (other < odd.size() && odd[other] == above) {
            labels[0].push_back(static_cast<std::uint8_t>(best_of(energies[0].row(row)).first + 1));
            labels[1].push_back(
                static_cast<std::uint8_t>(best_of(energies[1].row(other)).first + 1));
        }
    }
    // Where one habitat has nearly everything, the index tells only of a few stray voxels.
    const auto is_uniform = [](const std::vector<std::uint8_t>& own) {
        std::array<std::size_t, 256> counts{};
        std::ranges::for_each(own, [&](std::uint8_t label) { ++counts.at(label); });
        return 20 * std::ranges::max(counts) >= 19 * own.size();
    };
    return labels[0].size() < 20 || std::ranges::all_of(labels, is_uniform)
               ? NAN
               : clustering::adjusted_rand_index(labels[0], labels[1]);
}

}  // namespace chasm::habitat::adaptive
