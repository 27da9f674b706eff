#include <fmt/format.h>

#include <numeric>

#include "core/quantile.hpp"
#include "filters/smooth.hpp"
#include "habitat/adaptive/count.hpp"
#include "habitat/adaptive/gaussians.hpp"
#include "habitat/adaptive/method.hpp"
#include "habitat/adaptive/moments.hpp"
#include "habitat/adaptive/partition.hpp"
#include "habitat/coherence.hpp"
#include "habitat/pool.hpp"

namespace chasm::habitat::adaptive {
namespace {
/// Of a case, or of a small cohort together. With fewer, chance moves the cuts of a continuum.
constexpr std::int64_t training_samples = 30000;

/// Goes through the cases five or six times. They stay in memory if they fit.
class Trainer {
public:
    Trainer(CohortFeatures& cohort, const Settings& settings, const Context& context)
        : cohort_(cohort),
          settings_(settings),
          context_(context),
          columns_(columns_of(settings)),
          held_(cohort.size()),
          places_(cohort.size()),
          each_(std::max(training_samples / std::ssize(held_),
                         std::clamp<std::int64_t>(200000 / std::ssize(held_), 50, 1000))) {}

    Map run() {
        map_.feature_names = feature_names(settings_);
        const Progress progress = context_.progress("som");
        measure_noise();
        fit_scaling();
        progress(0.3);
        measure_strength();
        keep_features(0);
        take_count(count_pairs(sample_.columns(kept_), {}));
        count_without_borders();
        progress(0.6);
        const int count = settings_.clustering.habitats.value_or(map_.adaptation.found.count);
        is_distinct_ = map_.adaptation.found.verdict == Verdict::distinct &&
                       count == map_.adaptation.found.count;
        if (is_distinct_) {
            // Sharp borders alone give texture so much, and would become a habitat.
            keep_features(0.04);
        }
        choose_smoothing();
        draw_smoothed();
        progress(0.8);
        cluster(count);
        progress(1);
        return std::move(map_);
    }

private:
    /// Calls `take(what work(rows, index, context) returned)` for each case that has rows.
    template <class Work, class Take>
    void each_case(const Work& work, const Take& take) {
        map_cases(
            context_, cohort_.size(), "",
            [&](std::size_t index, const Context& own) {
                std::shared_ptr<CaseRows> subject = held_[index];
                if (!subject) {
                    subject =
                        std::make_shared<CaseRows>(cohort_.open(index, own), settings_, map_, own);
                    held_[index] = bytes_ <= context_.memory_bytes / 2 && subject->is_held()
                                       ? subject
                                       : nullptr;
                }
                return subject->count() == 0 ? std::nullopt
                                             : std::optional(work(*subject, index, own));
            },
            [&](std::size_t /*index*/, const auto& result) {
                if (result) {
                    take(*result);
                }
            });
    }

    void measure_noise() {
        std::vector<std::vector<double>> noise(settings_.channels.size());
        std::vector<std::vector<double>> steps(noise.size());
        map_cases(
            context_, cohort_.size(), "",
            [&](std::size_t index, const Context& own) {
                const SharedFeatures features = cohort_.open(index, own);
                require_features(features->layout(), map_);
                return std::pair(features->layout(), noise_shares(*features, settings_, own, 0.1));
            },
            [&](std::size_t /*index*/, const auto& found) {
                const FeatureLayout& layout = found.first;
                std::ranges::copy(layout.grid.spacing, std::back_inserter(map_.training_spacing));
                bytes_ += layout.voxels * (8 + 4 * std::ssize(columns_));
                for (std::size_t channel = 0; channel < noise.size(); ++channel) {
                    noise[channel].push_back(found.second[channel]);
                    steps[channel].push_back(layout.source_step(channel));
                }
            });
        for (const Column& column : columns_) {
            // Rounded, since its last bits depend on the order of the voxels.
            noisiness_.push_back(
                std::clamp(std::round(median_of(noise[column.channel], 1) * 500) / 100, 0.0, 1.0));
            // The texture of a coarse channel on a fine grid is that of its interpolation.
            const bool is_usable = is_level(column) || median_of(steps[column.channel], 1) < 1.5;
            weights_.push_back(is_usable ? settings_.channels[column.channel].weight : 0);
            is_clean_ = is_clean_ && (noisiness_.back() < 0.6 || weights_.back() == 0);
        }
        map_.adaptation.blur_pixels = noisiness_;
    }

    void fit_scaling() {
        sample_ = {columns_.size()};
        std::vector<std::pair<std::size_t, Grid>> sizes;
        each_case(
            [&](const CaseRows& subject, std::size_t index, const Context& own) {
                return std::tuple(index, subject.sample(each_, 0, own), subject.count(),
                                  subject.extent());
            },
            [&](const auto& found) {
                const auto& [index, sample, voxels, extent] = found;
                places_[index] = sizes.size();
                sample_.append(sample.values);
                sizes.emplace_back(voxels, extent);
            });
        require_samples(std::ssize(sample_.values));
        std::ranges::stable_sort(sizes, {}, [](const auto& size) { return size.first; });
        std::tie(typical_voxels_, typical_grid_) = sizes[sizes.size() / 2];
        cases_ = sizes.size();
        map_.scaling = som::fit_scaling(sample_.view(), som::ScalingMethod::coherence, 1);

        map_.scaling.apply(sample_.values, 1);
        for (const std::shared_ptr<CaseRows>& subject : held_) {
            if (subject) {
                subject->scale(map_.scaling, context_.threads());
            }
        }
    }

    void measure_strength() {
        each_case(
            [](const CaseRows& subject, std::size_t /*index*/, const Context& own) {
                return std::pair(moments_over(subject, subject.close_pairs(5000), own),
                                 moments_over(subject, subject.distant_pairs(10000), own));
            },
            [&](const auto& found) {
                add_to(close_, found.first);
                add_to(distant_, found.second);
            });
        for (std::size_t place = 0; place < columns_.size(); ++place) {
            map_.coherence.push_back(correlation_in(close_, place));
        }
    }

    /// Those that close pairs share by more than that.
    void keep_features(double least_shared) {
        strengths_.clear();
        map_.divisors.clear();
        for (std::size_t place = 0; place < columns_.size(); ++place) {
            strengths_.push_back(weights_[place] > 0
                                     ? std::clamp(map_.coherence[place] - least_shared, 0.0, 0.5)
                                     : 0);
        }
        // Where pairs share nothing, the levels serve, and else all that may.
        for (const bool only_levels : {true, false}) {
            if (std::ranges::max(strengths_) > 0) {
                break;
            }
            for (std::size_t place = 0; place < columns_.size(); ++place) {
                strengths_[place] =
                    weights_[place] > 0 && (is_level(columns_[place]) || !only_levels) ? 1 : 0;
            }
        }
        const double least = 0.04 * std::ranges::max(strengths_);
        if (least == 0) {
            throw Error(
                R"(the only features are the texture of images that are much coarser than the working grid; add "intensity" to them)");
        }
        std::ranges::transform(strengths_, std::back_inserter(map_.divisors),
                               [=](double strength) { return strength > least ? 1.0 : 0.0; });
        kept_ = kept_features(map_);
    }

    /// `sample` has the kept features, and `offsets` is empty or has a row of them for each case.
    CellPairs count_pairs(const Table& sample, const Table& offsets) {
        std::vector<double> factors;
        std::ranges::transform(kept_, std::back_inserter(factors), [&](std::size_t place) {
            const double variance = close_.total[place] / static_cast<double>(cases_);
            return map_.divisors[place] * settings_.channels[columns_[place].channel].weight *
                   std::sqrt(strengths_[place] / std::max(variance, 1e-6));
        });
        const auto weighted = [&](Table rows) {
            rows.transform(
                [&](float value, std::size_t column) { return value * factors[column]; });
            return rows;
        };
        const Partition cells{clustered_centres(weighted(sample), most_cells, settings_.som)};
        CellPairs all;
        each_case(
            [&](const CaseRows& subject, std::size_t index, const Context& own) {
                return cell_pairs_of(subject, own, [&](const Slab& slab) {
                    Table rows = fine_features(slab, map_);
                    if (offsets.count() > 0) {
                        rows = less_offset(std::move(rows), offsets.row(places_[index]));
                    }
                    return cells.labels(weighted(std::move(rows)), own.threads());
                });
            },
            [&](const CellPairs& own) { all.add(own); });
        return all;
    }

    void take_count(const CellPairs& pairs) {
        map_.adaptation.spectrum = pairs.spectrum();
        map_.adaptation.found = pairs.finding();
    }

    /// The windows across a sharp border have a texture of their own, which would count as further
    /// tissues or as a continuum. At most the quarter of the pairs that run along the border share
    /// it. So where wide patches are distinct by their levels alone, and texture adds less than
    /// that, it is left out.
    void count_without_borders() {
        constexpr double along_borders = 0.25;
        const std::vector<double> spectrum = map_.adaptation.spectrum;
        const Finding found = map_.adaptation.found;
        const auto is_texture = [&](std::size_t place) { return !is_level(columns_[place]); };
        const auto textures = std::ranges::count_if(kept_, is_texture);
        if (found.count < 3 || found.verdict == Verdict::unknown || spectrum.front() < 0.4 ||
            textures == 0 || textures == std::ssize(kept_)) {
            return;
        }
        const std::vector<double> all = weights_;
        for (std::size_t place = 0; place < columns_.size(); ++place) {
            weights_[place] = is_texture(place) ? 0 : weights_[place];
        }
        keep_features(0);
        const CellPairs pairs = count_pairs(sample_.columns(kept_), {});
        if (const Finding again = pairs.finding();
            again.verdict == Verdict::distinct && spectrum.at(again.count - 1) < along_borders &&
            (found.verdict == Verdict::continuum || again.count < found.count)) {
            take_count(pairs);
        } else {
            weights_ = all;
            keep_features(0);
        }
    }

    /// As much as the verdict, the size of the patches and the noise ask for. It also makes the
    /// weights final, but for the features' deviations.
    void choose_smoothing() {
        const auto lasting = [&](std::size_t place) {
            return std::clamp(
                correlation_in(distant_, place) / std::max(map_.coherence[place], 0.01), 0.0, 1.0);
        };
        const auto mean_of = [&](const auto& value, const auto& weight) {
            double sum = 0;
            double total = 0;
            for (const std::size_t place : kept_) {
                sum += weight(place) * value(place);
                total += weight(place);
            }
            return sum / total;
        };
        const double patches =
            mean_of(lasting, [&](std::size_t place) { return strengths_[place]; });
        const double voxels =
            std::min(is_distinct_ ? 100 : std::max(5000 * patches * patches, 400.0),
                     static_cast<double>(typical_voxels_) / 12);
        // More would be steadier, and lose the foci of large lesions.
        const double for_level =
            filters::deviation_averaging(typical_grid_, std::min(voxels, 400.0));
        const double for_texture =
            filters::deviation_averaging(typical_grid_, std::min(voxels, 1600.0));
        std::array<double, 3> spacing = typical_grid_.spacing;
        std::ranges::sort(spacing);
        const double least = std::min(for_texture, 1.5 * (spacing[0] + spacing[1]) / 2);

        Adaptation& own = map_.adaptation;
        for (std::size_t place = 0; place < columns_.size(); ++place) {
            const bool level = is_level(columns_[place]);
            own.smoothing_mm.push_back(level ? for_level * noisiness_[place]
                                             : std::max(for_texture * noisiness_[place], least));
            // A scanner's noise drifts slowly across a body, so texture that lasts counts less.
            weights_[place] *=
                is_distinct_
                    ? std::sqrt(strengths_[place])
                    : strengths_[place] * (level ? 1 : std::clamp(1.25 - lasting(place), 0.5, 1.0));
        }
        own.reach_mm =
            mean_of([&](std::size_t place) { return own.smoothing_mm[place]; },
                    [&](std::size_t place) { return weights_[place] * weights_[place]; });
    }

    void draw_smoothed() {
        if (is_distinct_) {
            // Across a sharp border, that blur would leave a line of the habitat in between.
            std::ranges::for_each(map_.adaptation.blur_pixels, [](double& pixels) { pixels /= 2; });
            std::ranges::fill(held_, nullptr);
        }
        coarse_ = fine_ = {kept_.size()};
        each_case(
            [&](const CaseRows& subject, std::size_t /*index*/, const Context& own) {
                return std::pair(subject.sample(each_, coarse_margin(subject, map_), own,
                                                [&](const Slab& slab) {
                                                    return coarse_features(slab, map_, own);
                                                }),
                                 subject.sample(each_, 0, own).columns(kept_));
            },
            [&](const auto& found) {
                coarse_.append(found.first.values);
                fine_.append(found.second.values);
            });

        const som::Scaling spread = som::fit_scaling(coarse_.view(), som::ScalingMethod::zscore, 1);
        for (std::size_t column = 0; column < kept_.size(); ++column) {
            map_.divisors[kept_[column]] =
                std::max(spread.spread[column], 1e-6) / weights_[kept_[column]];
        }
        for (Table* table : {&coarse_, &fine_}) {
            table->transform([&](float value, std::size_t column) {
                return value / map_.divisors[kept_[column]];
            });
        }
    }

    Partition partition_into(int count) const {
        if (is_distinct_) {
            return {clustered_centres(coarse_, count, settings_.som), {}, 1};
        }
        if (count > 1 && is_clean_) {
            std::vector<std::size_t> levels(kept_.size());
            std::iota(levels.begin(), levels.end(), 0);
            std::erase_if(levels,
                          [&](std::size_t column) { return !is_level(columns_[kept_[column]]); });
            // A component can end up the likeliest nowhere.
            if (Partition mixture = fitted_mixture(coarse_, count, levels, context_.threads());
                std::ranges::min(hits_of(mixture, count)) > 0) {
                return mixture;
            }
        }
        return {cut_centres(coarse_, count), {}, 0.5};
    }

    /// By their levels and roughness, from low to high, so that they keep their numbers in another
    /// training.
    void number_habitats(Partition& partition) const {
        std::vector<std::size_t> order(partition.centres.count());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [&](std::size_t habitat) {
            std::array<double, 2> sums{};
            for (std::size_t column = 0; column < kept_.size(); ++column) {
                const Column& own = columns_[kept_[column]];
                sums[is_level(own) || is_roughness(own) ? 0 : 1] +=
                    partition.centres.at(habitat, column);
            }
            return sums;
        });
        partition.reorder(order);
    }

    std::vector<std::int64_t> hits_of(const Partition& partition, int count) const {
        std::vector<std::int64_t> hits(count);
        std::ranges::for_each(partition.labels(coarse_),
                              [&](std::int32_t label) { ++hits[label]; });
        return hits;
    }

    /// A sample of all cases, less each one's offset.
    Table without(const Table& offsets, Table rows) const {
        std::size_t at = 0;
        rows.transform([&](float value, std::size_t column) {
            return value - offsets.at(at++ / (each_ * kept_.size()), column);
        });
        return rows;
    }

    void cluster(int count) {
        Partition partition = partition_into(count);
        while (std::ranges::min(hits_of(partition, count)) == 0) {
            if (settings_.clustering.habitats) {
                throw Error(fmt::format(
                    R"(the features have too few distinct values for {} habitats; lower clustering.habitats, or set it to "auto")",
                    count));
            }
            partition = partition_into(--count);
        }
        partition.offset_share = cases_ > 1 ? partition.offset_share : 0;
        if (partition.offset_share > 0) {
            const Table offsets = settle_offsets(partition, coarse_, cases_);
            Table settled = without(offsets, fine_);
            // A tissue that two scanners show at two levels counts twice, until the offsets are
            // gone.
            if (is_distinct_ && count > 2) {
                const CellPairs again = count_pairs(settled, offsets);
                if (const Finding found = again.finding();
                    found.verdict == Verdict::distinct && found.count < count) {
                    take_count(again);
                    if (!settings_.clustering.habitats) {
                        cluster(found.count);
                        return;
                    }
                }
            }
            fine_ = std::move(settled);
            coarse_ = without(offsets, std::move(coarse_));
        }
        number_habitats(partition);

        Adaptation& own = map_.adaptation;
        own.offset_share = partition.offset_share;
        own.coarse = partition.mixture;
        own.fine = shrunk(gaussians_of(fine_, partition.labels(coarse_), count), 0.3);
        // Neighbors take the place of priors, which would pull every case to the cohort's shares.
        std::ranges::fill(own.fine.shares, 1.0 / count);
        map_.rows = 1;
        map_.columns = count;
        map_.trained = {std::vector<float>(count * columns_.size()),
                        hits_of(partition, count),
                        std::vector<float>(count),
                        {partition.mean_distance(coarse_)}};
        for (std::size_t at = 0; at < partition.centres.values.size(); ++at) {
            map_.trained.weights[at / kept_.size() * columns_.size() + kept_[at % kept_.size()]] =
                partition.centres.values[at];
        }
    }

    CohortFeatures& cohort_;
    const Settings& settings_;
    const Context& context_;
    std::vector<Column> columns_;
    std::vector<std::shared_ptr<CaseRows>> held_;
    /// Each case's place among those that have rows.
    std::vector<std::size_t> places_;
    /// The samples of each case.
    std::int64_t each_;
    Map map_;

    /// Of all cases' rows.
    std::int64_t bytes_ = 0;
    /// Those that have rows, and the median one's region.
    std::size_t cases_ = 0;
    std::size_t typical_voxels_ = 0;
    Grid typical_grid_;
    PairMoments close_;
    PairMoments distant_;
    /// For each feature. Its channel's noisiness runs from 0 for a clean image to 1.
    std::vector<double> noisiness_;
    std::vector<double> weights_;
    std::vector<double> strengths_;
    std::vector<std::size_t> kept_;
    /// Whether all channels in use have little noise, as MR has.
    bool is_clean_ = true;
    /// Whether the habitats are the distinct tissues that were counted.
    bool is_distinct_ = false;
    Table sample_;
    Table coarse_;
    Table fine_;
};

}  // namespace

Map train(CohortFeatures& cohort, const Settings& settings, const Context& context) {
    require_samples(static_cast<std::int64_t>(cohort.size()));
    return Trainer(cohort, settings, context).run();
}

}  // namespace chasm::habitat::adaptive
