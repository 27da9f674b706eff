#include "habitat/coherence.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/morphology.hpp"
#include "core/quantile.hpp"
#include "core/random.hpp"
#include "gpu/rows.hpp"
#include "habitat/box_walker.hpp"
#include "habitat/features.hpp"
#include "habitat/normalization.hpp"
#include "habitat/packed_features.hpp"
#include "habitat/upright.hpp"

namespace chasm::habitat {
namespace {

/// Fewer pairs give correlations of 0.1 by chance.
constexpr std::size_t least_pairs = 50;
/// A region of fewer cannot tell structure from chance.
constexpr double least_windows = 12;
/// From so many on, the allowance for chance hides no plain structure.
constexpr double ample_windows = 225;

/// Places in a mask, two for each pair.
using Ends = std::vector<std::int64_t>;

/// Finds pairs of region voxels that lie some steps apart along an axis of the plane.
class PairFinder {
public:
    /// It starts from about `most` seeded voxels of the region, whose grid gives the axes.
    PairFinder(const Mask& region, const Grid& grid, const Channel& channel, std::int64_t most)
        : region_(region) {
        const Upright upright(grid, channel);
        axes_ = {upright.stored_step(0), upright.stored_step(1)};
        const std::int64_t voxels = count_region(region, region.box());
        const Random random = Random(0).stream("pairs");
        const double chance = static_cast<double>(most) / static_cast<double>(voxels);
        // Numbered within the region's upright box, so that the file's order and size change
        // nothing.
        const Box box = upright.of(bounding_box(region));
        const auto number_of = [&](Index3 at) {
            return linear_index(upright.of(at) - box.start, box.size);
        };
        const std::int64_t origin = number_of({});
        const std::array steps{number_of({1, 0, 0}) - origin, number_of({0, 1, 0}) - origin,
                               number_of({0, 0, 1}) - origin};
        for_each_in(region, region.box(), [&](Index3 at, std::int64_t /*index*/) {
            if (chance >= 1 || random.uniform(origin + at.x * steps[0] + at.y * steps[1] +
                                              at.z * steps[2]) < chance) {
                starts_.push_back(at);
            }
        });
    }

    Ends at(int lag) const {
        Ends ends;
        ends.reserve(4 * starts_.size());
        for_each_pair(lag, [&](Index3 start, Index3 end) {
            ends.push_back(linear_index(start, region_.size()));
            ends.push_back(linear_index(end, region_.size()));
        });
        return ends;
    }

    /// In a narrow region, pairs join its opposite edges. This shortens the lag until `percent` of
    /// them fit.
    int fitting_lag(int wanted, std::size_t percent) const {
        for (; wanted > 2; --wanted) {
            std::size_t pairs = 0;
            for_each_pair(wanted, [&](Index3 /*start*/, Index3 /*end*/) { ++pairs; });
            if (50 * pairs >= percent * starts_.size()) {
                break;
            }
        }
        return wanted;
    }

private:
    template <class Visit>
    void for_each_pair(int lag, const Visit& visit) const {
        for (const Index3 start : starts_) {
            for (const Index3 axis : axes_) {
                if (const Index3 end = start + lag * axis;
                    is_inside(end, region_.size()) && region_[end] != 0) {
                    visit(start, end);
                }
            }
        }
    }

    const Mask& region_;
    std::array<Index3, 2> axes_;
    std::vector<Index3> starts_;
};

/// A row of some columns for each end, from one pass over the features.
std::vector<float> rows_at(const CaseFeatures& features, const Ends& ends,
                           const std::vector<std::size_t>& columns, const Context& context) {
    const FeatureLayout& layout = features.layout();
    // The starts rise, and so do the ends along each axis.
    std::array<std::vector<std::pair<std::int64_t, std::size_t>>, 3> rising;
    for (std::size_t at = 0; at < ends.size(); ++at) {
        const bool is_like_first = at % 2 != 0 && ends[at] - ends[at - 1] == ends[1] - ends[0];
        rising[at % 2 + (is_like_first ? 1 : 0)].emplace_back(ends[at], at);
    }
    std::vector<std::pair<std::int64_t, std::size_t>> wanted;
    wanted.reserve(ends.size());
    for (const auto& own : rising) {
        const auto middle = wanted.insert(wanted.end(), own.begin(), own.end());
        std::ranges::inplace_merge(wanted, middle, {}, [](const auto& end) { return end.first; });
    }
    // The grid is a box around the picture.
    BoxWalker walker(layout.picture.size, {Index3{} - layout.picture.start, layout.grid.size});
    for (auto& end : wanted) {
        end.first = walker.place_of(end.first);
    }
    std::vector<float> result(ends.size() * columns.size(), NAN);
    const std::size_t length = layout.names.size();
    const gpu::SharedRows card = features.card_rows();
    std::vector<float> rows;
    auto next = wanted.begin();
    features.for_each_run([&](std::int64_t first, std::span<const std::int64_t> voxels) {
        context.check();
        const auto run_start = next;
        std::vector<std::int64_t> chosen;
        for (std::int64_t row = 0; row < std::ssize(voxels); ++row) {
            for (; next != wanted.end() && next->first <= voxels[row]; ++next) {
                chosen.push_back(first + row);
            }
        }
        if (card) {
            rows = card->download(chosen);
        } else {
            rows.resize(voxels.size() * length);
            features.read_rows(0, first, rows);
        }
        for (std::int64_t at = 0; at < std::ssize(chosen); ++at) {
            const float* row = &rows[(card ? at : chosen[at] - first) * length];
            std::ranges::transform(columns, &result[run_start[at].second * columns.size()],
                                   [row](std::size_t column) { return row[column]; });
        }
    });
    return result;
}

/// `rows` has two for each pair. It drops the pairs with a gap, and compresses the rest.
PairMoments moments_of(std::vector<float> rows, std::size_t columns,
                       std::optional<som::Scaling> scaling, int threads) {
    std::size_t kept = 0;
    for (std::size_t at = 0; at < rows.size(); at += 2 * columns) {
        if (has_features(std::span(rows).subspan(at, 2 * columns))) {
            std::memmove(&rows[kept], &rows[at], 2 * columns * sizeof(float));
            kept += 2 * columns;
        }
    }
    rows.resize(kept);
    if (kept < least_pairs * 2 * columns) {
        return {};
    }
    if (!scaling) {
        scaling = som::fit_scaling(som::SampleView(rows, static_cast<int>(columns)),
                                   som::ScalingMethod::coherence, threads);
    }
    scaling->apply(rows, threads);
    const std::vector<double> mean =
        som::summarize(som::SampleView(rows, static_cast<int>(columns)), threads).mean;
    const double pairs = static_cast<double>(kept) / static_cast<double>(2 * columns);
    PairMoments moments{std::vector<double>(columns), std::vector<double>(columns)};
    for (std::size_t at = 0; at < kept; at += 2 * columns) {
        for (std::size_t column = 0; column < columns; ++column) {
            const double a = rows[at + column] - mean[column];
            const double b = rows[at + columns + column] - mean[column];
            moments.shared[column] += a * b;
            moments.total[column] += a * a + b * b;
        }
    }
    for (std::size_t column = 0; column < columns; ++column) {
        moments.shared[column] /= pairs;
        moments.total[column] /= 2 * pairs;
    }
    return moments;
}

som::Scaling part_of(const som::Scaling& whole, const std::vector<std::size_t>& columns) {
    som::Scaling part{whole.method, {}, {}, {}, {}};
    for (const std::size_t column : columns) {
        part.center.push_back(whole.center[column]);
        part.spread.push_back(whole.spread[column]);
        part.mean.push_back(whole.mean[column]);
        part.sd.push_back(whole.sd[column]);
        if (!whole.low.empty()) {
            part.low.push_back(whole.low[column]);
            part.high.push_back(whole.high[column]);
        }
    }
    return part;
}

/// The voxels whose features cannot show the outline. Unmasked windows at the rim see what lies
/// outside, and masked ones hold fewer pairs, which only the `pair` features do not mind.
Mask without_outline(Mask region, const Channel& channel, const Grid& grid) {
    if (!has_texture(channel) ||
        (channel.texture.masked && input_of(channel) == windowing::Input::any_levels)) {
        return region;
    }
    const auto invert = [](Mask mask) {
        std::ranges::transform(mask.values(), mask.values().begin(), std::logical_not{});
        return mask;
    };
    return invert(dilated(invert(std::move(region)), channel.texture.widest_on(grid).reach()));
}

struct Measured {
    PairMoments moments;
    /// For each feature, about how many of the region's pairs share no noise; 0 without pairs.
    std::vector<double> independent;
};

/// How far one source voxel's noise reaches into a feature.
double blur_of(const FeatureLayout& layout, std::size_t channel) {
    return 2 * (layout.source_step(channel) - 1);
}

int wanted_lag(const FeatureLayout& layout, const Settings& settings, std::size_t index) {
    const Channel& channel = settings.channels[index];
    const int side = has_texture(channel) ? channel.texture.widest_on(layout.grid).side : 1;
    return static_cast<int>(std::min(std::max(side + 1, 6) + blur_of(layout, index) + 0.5, 200.0));
}

Measured measure_pairs(const CaseFeatures& whole, const Settings& settings,
                       const som::Scaling* scaling, std::size_t fitting_percent,
                       std::int64_t most_starts, const Context& context) {
    int margin = 0;
    for (std::size_t index = 0; index < settings.channels.size(); ++index) {
        margin = std::max(margin, wanted_lag(whole.layout(), settings, index) / 2 + 1);
    }
    const PackedFeatures features(whole, {margin, margin, margin});
    const FeatureLayout& layout = features.layout();
    const std::vector<Column> columns = columns_of(settings);
    const Mask region = features.overlay().region;
    PairMoments all{std::vector<double>(columns.size()), std::vector<double>(columns.size())};
    std::vector<double> independent(columns.size());
    for (std::size_t index = 0; index < settings.channels.size(); ++index) {
        const Channel& channel = settings.channels[index];
        std::vector<std::size_t> own(columns.size());
        std::iota(own.begin(), own.end(), 0);
        std::erase_if(own, [&](std::size_t place) { return columns[place].channel != index; });
        if (own.empty()) {
            continue;
        }
        const double blur = blur_of(layout, index);
        const std::vector<windowing::Window> scales = channel.texture.scales_on(layout.grid);
        const Mask inner = without_outline(region, channel, layout.grid);
        const PairFinder finder(
            inner, layout.grid, channel,
            std::clamp<std::int64_t>((1 << 17) / std::ssize(own), 500, most_starts));
        const int lag = finder.fitting_lag(wanted_lag(layout, settings, index), fitting_percent);
        const auto voxels = static_cast<double>(count_region(inner, inner.box()));
        const PairMoments moments =
            moments_of(rows_at(features, finder.at(lag), own, context), own.size(),
                       scaling != nullptr ? std::optional(part_of(*scaling, own)) : std::nullopt,
                       context.threads());
        for (std::size_t at = 0; at < moments.total.size(); ++at) {
            const Column& column = columns[own[at]];
            const bool plain = column.facts().input == windowing::Input::values;
            const double width = blur + (plain ? 1 : scales[column.scale].side);
            // At a shortened lag, noise alone would correlate by the windows' overlap.
            const double overlap = std::max(1 - lag / width, 0.0);
            independent[own[at]] = voxels / std::max(width * width, 9.0);
            all.total[own[at]] = moments.total[at];
            all.shared[own[at]] =
                (moments.shared[at] - overlap * moments.total[at]) / (1 - overlap);
        }
    }
    return {all, independent};
}

}  // namespace

PairMoments pair_moments(const CaseFeatures& features, const Settings& settings,
                         const som::Scaling* scaling, const Context& context) {
    return measure_pairs(features, settings, scaling, 60, 30000, context).moments;
}

double case_coherence(const CaseFeatures& features, const Settings& settings,
                      const Context& context) {
    // A shorter lag than the weights' keeps the core of a small lesion from going unseen.
    // So many pairs give a correlation within about 0.01, which is enough for a warning.
    const auto [moments, independent] =
        measure_pairs(features, settings, nullptr, 72, 6000, context);
    double largest = 0;
    bool may_be_chance = false;
    for (std::size_t column = 0; column < moments.total.size(); ++column) {
        if (moments.total[column] > 0) {
            // In a small region or a coarse channel, chance alone passes the limit.
            const double chance =
                std::clamp(3 / std::sqrt(independent[column]) - least_coherence, 0.0, 0.15);
            const double own = moments.shared[column] / moments.total[column];
            largest = std::max(largest, own - chance);
            may_be_chance = may_be_chance || own >= least_coherence;
        }
    }
    const bool is_too_small = std::ranges::max(independent) < least_windows ||
                              (largest < least_coherence && may_be_chance &&
                               std::ranges::max(independent) < ample_windows);
    return is_too_small ? NAN : largest;
}

std::vector<double> noise_shares(const CaseFeatures& whole, const Settings& settings,
                                 const Context& context, double tail) {
    const PackedFeatures features(whole, {1, 1, 1});
    const FeatureLayout& layout = features.layout();
    const Mask region = features.overlay().region;
    std::vector<double> shares;
    for (int index = 0; index < layout.channels; ++index) {
        context.check();
        const Volume<float> picture = features.read_picture(index, layout.picture);
        // Interpolation makes neighbors alike.
        const Ends ends = PairFinder(region, layout.grid, settings.channels.at(index), 30000)
                              .at(layout.source_step(index) < 1.5 ? 1 : 2);
        std::vector<float> values(ends.size());
        std::ranges::transform(ends, values.begin(),
                               [&](std::int64_t end) { return picture.values()[end]; });
        std::vector<double> known(values.begin(), values.end());
        std::erase_if(known, [](double value) { return std::isnan(value); });
        std::optional<std::array<double, 2>> limits;
        if (!known.empty()) {
            limits = tail > 0 ? std::array{quantile_of(known, tail), quantile_of(known, 1 - tail)}
                              : limits_of_wild(known);
        }
        if (limits) {
            std::ranges::for_each(values, [&](float& value) {
                value =
                    static_cast<float>(std::clamp<double>(value, limits->front(), limits->back()));
            });
        }
        const PairMoments moments = moments_of(std::move(values), 1, {}, context.threads());
        shares.push_back(moments.total.empty() ? NAN : 1 - moments.shared[0] / moments.total[0]);
    }
    return shares;
}

}  // namespace chasm::habitat
