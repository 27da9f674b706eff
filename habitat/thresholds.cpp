#include "habitat/thresholds.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>
#include "habitat/features.hpp"
#include "som/quantiles.hpp"
#include "som/reference/distance.hpp"

namespace chasm::habitat {
namespace {

std::string cut_channel_words(const Channel& channel) {
    return channel.name.empty() ? "the image" : "the channel " + channel.name;
}

/// The place of a channel's intensity among the features; -1 if it is none.
int intensity_column(const Settings& settings, std::size_t channel) {
    const std::vector<Column> columns = columns_of(settings);
    const auto found = std::ranges::find_if(columns, [&](const Column& own) {
        return own.channel == channel && own.facts().name == "intensity";
    });
    return found == columns.end() ? -1 : static_cast<int>(found - columns.begin());
}

std::string level_word(int level, int levels) {
    const std::vector<std::vector<std::string>> words{
        {"low", "high"},
        {"low", "middle", "high"},
        {"lowest", "low", "high", "highest"},
        {"lowest", "low", "middle", "high", "highest"}};
    return levels <= 5 ? words.at(levels - 2).at(level) : fmt::format("level {}", level + 1);
}

/// Otsu's (1979) cut, with the greatest variance between the two sides. It lies midway between
/// their nearest values, which 65,536 bins tell apart exactly in images of 16 bits.
double otsu_cut(const som::SampleSource& samples, int column, double low, double high) {
    struct Bin {
        double count = 0;
        double sum = 0;
        double least = INFINITY;
        double most = -INFINITY;
    };
    std::vector<Bin> bins(1 << 16);
    Bin all;
    const std::size_t width = samples.features();
    som::for_each_chunk(
        samples, som::piece_samples(samples.features()), [&](std::span<const float> rows) {
            for (std::size_t at = column; at < rows.size(); at += width) {
                const double value = rows[at];
                Bin& own = bins[static_cast<std::size_t>((value - low) / (high - low) * 65535)];
                own = {own.count + 1, own.sum + (value - low), std::min(own.least, value),
                       std::max(own.most, value)};
                all = {all.count + 1, all.sum + (value - low)};
            }
        });
    std::erase_if(bins, [](const Bin& own) { return own.count == 0; });
    Bin below;
    double best = -1;
    double cut = high;
    for (std::size_t bin = 0; bin + 1 < bins.size(); ++bin) {
        below = {below.count + bins[bin].count, below.sum + bins[bin].sum};
        const double above = all.count - below.count;
        const double apart = (all.sum - below.sum) / above - below.sum / below.count;
        if (const double between = below.count * above * apart * apart; between > best) {
            best = between;
            cut = (bins[bin].most + bins[bin + 1].least) / 2;
        }
    }
    return cut;
}

/// ADC comes as 0.001, 1 and 1,000, and a cut in the wrong one would give one habitat.
void require_cuts_in_unit(const Channel& channel, double low, double high) {
    const double size = std::max(std::abs(low), std::abs(high));
    const double cut =
        std::max(std::abs(channel.cuts.values.front()), std::abs(channel.cuts.values.back()));
    if (size > 0 && (cut > 100 * size || (channel.modality == Modality::adc && cut < size / 200))) {
        throw Error(fmt::format(
            R"("clustering.cuts" has {} for {}, whose values run from {:.4g} to {:.4g}; give the cut in the images' own unit)",
            fmt::join(channel.cuts.values, " and "), cut_channel_words(channel), low, high));
    }
}

/// From 0.
int habitat_by_cuts(std::span<const Cut> cuts, const float* row) {
    int habitat = 0;
    for (std::size_t first = 0, end = 0; first < cuts.size(); first = end) {
        int level = 0;
        for (; end < cuts.size() && cuts[end].feature == cuts[first].feature; ++end) {
            // In single precision, as the features are, so that a voxel of 0.7 is at a cut of 0.7.
            level += row[cuts[end].feature] >= static_cast<float>(cuts[end].value) ? 1 : 0;
        }
        habitat = habitat * static_cast<int>(end - first + 1) + level;
    }
    return habitat;
}

/// Its map has a unit for each habitat, at the mean of its samples.
class Thresholds final : public SampleClusterer {
public:
    void train(const som::SampleSource& samples, const Settings& settings, const Context& context,
               Map& map) const override {
        const som::FeatureSummary summary = som::summarize(samples, context.threads());
        map.cuts.clear();
        for (const Channel& channel : settings.channels) {
            if (channel.cuts.levels() == 1) {
                continue;
            }
            context.check();
            const int column = intensity_column(settings, &channel - settings.channels.data());
            const double low = summary.low.at(column);
            const double high = summary.high.at(column);
            if (channel.cuts.rule == Cuts::Rule::given) {
                require_cuts_in_unit(channel, low, high);
                std::ranges::transform(channel.cuts.values, std::back_inserter(map.cuts),
                                       [=](double value) { return Cut{column, value}; });
            } else if (low == high) {
                throw Error(fmt::format(
                    R"({} is {:g} throughout the regions, so there is nothing to cut; check the image, or give "clustering.cuts" a number)",
                    cut_channel_words(channel), low));
            } else {
                map.cuts.push_back(
                    {column, channel.cuts.rule == Cuts::Rule::otsu
                                 ? otsu_cut(samples, column, low, high)
                                 : som::quartiles(samples, context.threads()).at(column).median});
            }
        }
        map.rows = 1;
        map.columns = static_cast<int>(threshold_names(settings).size());
        place_units(samples, summary.mean, context.threads(), map);
    }

    std::pair<double, double> training_seconds(double /*values*/,
                                               const Settings& /*settings*/) const override {
        return {0, 1};
    }

    bool trains_for_count() const override { return false; }
    bool compares_levels() const override { return true; }
    bool assigns_by_centroid() const override { return false; }

    std::string summary(const Map& map) const override {
        return fmt::format("{} cut{}", map.cuts.size(), map.cuts.size() == 1 ? "" : "s");
    }

    std::vector<OtherCount> other_counts(const Model& /*model*/,
                                         const Context& /*context*/) const override {
        return {};
    }

    som::Settings search(int units, const Settings& /*settings*/) const override {
        return som::row_of_centres(units);
    }

    std::vector<som::Nearest> assign(const Model& model, std::span<const float> rows,
                                     int /*threads*/) const override {
        const std::size_t width = model.map.feature_names.size();
        std::vector<som::Nearest> habitats(rows.size() / width);
        for (std::size_t row = 0; row < habitats.size(); ++row) {
            habitats[row].index = habitat_by_cuts(model.map.cuts, &rows[row * width]);
        }
        return habitats;
    }

private:
    /// A habitat without samples lies at the mean of all.
    static void place_units(const som::SampleSource& samples, const std::vector<double>& mean,
                            int threads, Map& map) {
        const std::size_t width = mean.size();
        const std::size_t units = map.columns;
        // For each unit, the features' sums and then the count.
        const std::vector<double> sums = som::ordered_sums(
            samples, units * (width + 1), threads,
            [&](std::span<const float> rows, std::span<double> terms) {
                for (std::size_t at = 0; at < rows.size(); at += width) {
                    double* own = &terms[habitat_by_cuts(map.cuts, &rows[at]) * (width + 1)];
                    std::transform(own, own + width, &rows[at], own, std::plus{});
                    ++own[width];
                }
            });
        som::TrainedMap& trained = map.trained = {};
        for (std::size_t unit = 0; unit < units; ++unit) {
            const double* own = &sums[unit * (width + 1)];
            trained.hits.push_back(static_cast<std::int64_t>(own[width]));
            for (std::size_t feature = 0; feature < width; ++feature) {
                trained.weights.push_back(
                    static_cast<float>(own[width] > 0 ? own[feature] / own[width] : mean[feature]));
            }
        }
        trained.u_matrix.resize(units);
        const std::vector<double> error = som::ordered_sums(
            samples, 1, threads, [&](std::span<const float> rows, std::span<double> terms) {
                for (std::size_t at = 0; at < rows.size(); at += width) {
                    terms[0] += som::reference::distance_between(
                        rows.subspan(at, width),
                        std::span<const float>(trained.weights)
                            .subspan(habitat_by_cuts(map.cuts, &rows[at]) * width, width),
                        som::Distance::euclidean);
                }
            });
        trained.quantization_error = {error[0] / static_cast<double>(samples.count())};
    }
};

}  // namespace

const Clusterer& thresholds_clusterer() {
    static const Thresholds thresholds;
    return thresholds;
}

void validate_cuts(const Settings& settings) {
    double habitats = 1;
    bool is_unscaled = settings.scaling.method == som::ScalingMethod::none &&
                       settings.scaling.smooth_mm == 0 && !settings.scaling.per_case &&
                       !settings.supervoxels;
    for (const Channel& channel : settings.channels) {
        const std::vector<double>& values = channel.cuts.values;
        if (std::ranges::adjacent_find(values, std::greater_equal{}) != values.end()) {
            throw UsageError(
                fmt::format(R"("clustering.cuts" has {}; list a channel's cuts rising)",
                            fmt::join(values, ", ")));
        }
        if (channel.cuts.levels() > 1 &&
            intensity_column(settings, &channel - settings.channels.data()) < 0) {
            throw UsageError(fmt::format(
                R"("clustering.cuts" divides {}, but its "features" lack "intensity"; add that, or take the recipe "thresholds")",
                cut_channel_words(channel)));
        }
        habitats *= channel.cuts.levels();
        is_unscaled = is_unscaled && !channel.center_cases && channel.weight == 1;
    }
    if (habitats < 2 || habitats > clustering::max_habitats) {
        throw UsageError(fmt::format(
            R"("clustering.cuts" must give from 2 to 250 habitats, and gives {:g}; cut a channel, as in {{"pet": "otsu"}}, but not too finely)",
            habitats));
    }
    if (!is_unscaled) {
        throw UsageError(
            "cuts are in the channels' own units, so the method thresholds takes no scaling, "
            "weights or supervoxels; start from thresholds_recipe()");
    }
}

std::vector<std::string> threshold_names(const Settings& settings) {
    std::vector<std::string> names{""};
    for (const Channel& channel : settings.channels) {
        const int levels = channel.cuts.levels();
        for (const std::string& start :
             levels > 1 ? std::exchange(names, {}) : std::vector<std::string>{}) {
            for (int level = 0; level < levels; ++level) {
                names.push_back(fmt::format("{}{}{}{}{}", start, start.empty() ? "" : ", ",
                                            level_word(level, levels),
                                            channel.name.empty() ? "" : " ", channel.name));
            }
        }
    }
    return names;
}

std::vector<std::vector<double>> cuts_of(const Model& model) {
    const std::vector<Column> columns = columns_of(model.settings);
    std::vector<std::vector<double>> cuts(model.settings.channels.size());
    for (const Cut& cut : model.map.cuts) {
        cuts.at(columns.at(cut.feature).channel).push_back(cut.value);
    }
    return cuts;
}

void judge_levels(const Model& model, std::span<const double> voxels, const Context& context) {
    std::size_t stride = voxels.size();
    for (const Channel& channel : model.settings.channels) {
        const int levels = channel.cuts.levels();
        stride /= levels;
        std::vector<double> of_level(levels);
        for (std::size_t habitat = 0; habitat < voxels.size(); ++habitat) {
            of_level[habitat / stride % levels] += voxels[habitat];
        }
        if (const auto empty = std::ranges::find(of_level, 0);
            levels > 1 && empty != of_level.end()) {
            context.warn(fmt::format(
                R"(no voxel is "{}" in {}, so some habitats are empty; check that its cuts are in the images' unit)",
                level_word(static_cast<int>(empty - of_level.begin()), levels),
                cut_channel_words(channel)));
        }
    }
}

}  // namespace chasm::habitat
