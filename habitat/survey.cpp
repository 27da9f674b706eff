#include "habitat/survey.hpp"

#include <map>

#include <utility>
#include "habitat/features.hpp"
#include "habitat/upright.hpp"

namespace chasm::habitat {
namespace {

/// Closer spacings change texture less than interpolation does.
constexpr double harmless_spacing_ratio = 1.05;

/// Mixing slices would change the texture that 2D windows see.
int windowed_axes(const Settings& settings) {
    return first_textured(settings).texture.shape == windowing::WindowShape::cube ? 3 : 2;
}

std::optional<Modality> modality_with_code(const std::string& code) {
    const std::map<std::string, Modality> known{
        {"CT", Modality::ct}, {"PT", Modality::pet}, {"MR", Modality::mr}, {"ADC", Modality::adc}};
    return known.contains(code) ? std::optional(known.at(code)) : std::nullopt;
}

void follow_modality(Channel& channel, bool is_filtered) {
    Preprocess& steps = channel.preprocess;
    // A channel that only feeds a formula does so with its values as they come.
    if (std::exchange(steps.normalizes_mr, false) && channel.modality == Modality::mr &&
        !steps.normalize && (is_filtered || !channel.features.empty())) {
        steps.normalize = true;
        // A tumor inflates the foreground's deviation far more than its mean.
        steps.by_mean = true;
        steps.baseline = steps.baseline == Baseline::region ? Baseline::foreground : steps.baseline;
        steps.from_background = steps.baseline == Baseline::foreground;
    }
    steps.drops_foreign_tissue = steps.drops_foreign_tissue && channel.modality == Modality::ct;
}

}  // namespace

std::array<double, 3> upright_spacing(const Grid& grid, const Settings& settings) {
    return Upright(grid, first_textured(settings)).grid().spacing;
}

double spacing_ratio(const std::array<double, 3>& one, const std::array<double, 3>& other,
                     const Settings& settings) {
    double ratio = 1;
    for (int axis = 0; axis < windowed_axes(settings) && one[0] > 0 && other[0] > 0; ++axis) {
        ratio = std::max({ratio, one.at(axis) / other.at(axis), other.at(axis) / one.at(axis)});
    }
    return ratio;
}

CommonGrid common_grid_of(std::vector<std::array<double, 3>> spacings, const Settings& settings) {
    std::erase_if(spacings, [](const std::array<double, 3>& own) { return own[0] == 0; });
    CommonGrid grid;
    for (int axis = 0; axis < 3 && !spacings.empty(); ++axis) {
        std::ranges::sort(spacings, {}, [=](const auto& own) { return own.at(axis); });
        grid.mm.at(axis) = spacings[spacings.size() / 2].at(axis);
    }
    grid.is_exact = std::ranges::any_of(spacings, [&](const std::array<double, 3>& own) {
        const double ratio = spacing_ratio(own, grid.mm, settings);
        return ratio > harmless_spacing_ratio && ratio <= most_spacing_ratio;
    });
    return grid;
}

Resampling Settings::resampling_for(const Grid& grid) const {
    if (resample_mm || common_grid.mm[0] == 0) {
        return resample_mm;
    }
    const Upright upright(grid, first_textured(*this));
    const double ratio = spacing_ratio(upright.grid().spacing, common_grid.mm, *this);
    // Spacings are often stored in single precision, or with few digits.
    if (ratio <= (common_grid.is_exact ? 1.001 : harmless_spacing_ratio) ||
        ratio > most_spacing_ratio) {
        return std::nullopt;
    }
    Resampling wanted(std::in_place);
    for (int axis = 0; axis < windowed_axes(*this); ++axis) {
        wanted->at(upright.stored_axis(axis)) = common_grid.mm.at(axis);
    }
    return wanted;
}

std::string commonest(const std::vector<ChannelKind>& kinds, std::string ChannelKind::* field) {
    std::map<std::string, int> counts;
    std::string best;
    for (const ChannelKind& kind : kinds) {
        if (const std::string& own = kind.*field; !own.empty() && ++counts[own] > counts[best]) {
            best = own;
        }
    }
    return best;
}

void settle(Settings& settings, const std::vector<std::vector<ChannelKind>>& cases,
            bool share_a_model) {
    for (std::size_t place = 0; place < settings.channels.size(); ++place) {
        std::vector<ChannelKind> kinds;
        std::vector<std::array<double, 3>> spacings;
        for (const std::vector<ChannelKind>& own : cases) {
            if (place < own.size()) {
                spacings.push_back(kinds.emplace_back(own[place]).spacing);
            }
        }
        Channel& channel = settings.channels[place];
        // One file that is named like a sequence does not make a cohort MR.
        if (const std::string code = commonest(kinds, &ChannelKind::modality);
            !channel.modality &&
            2 * std::ranges::count(kinds, "", &ChannelKind::modality) <= std::ssize(kinds)) {
            channel.modality = modality_with_code(code);
        }
        follow_modality(channel,
                        !channel.described_filters.empty() ||
                            std::ranges::any_of(settings.channels, [&](const Channel& own) {
                                return own.derivation && own.derivation->follows_preprocessing &&
                                       std::ranges::count(own.derivation->sources, place) > 0;
                            }));
        if (place == 0 && share_a_model && settings.seeks_common_grid && !settings.resample_mm) {
            settings.common_grid = common_grid_of(std::move(spacings), settings);
        }
    }
    validate(settings);
}

}  // namespace chasm::habitat
