#include "windowing/levels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <optional>

#include "core/error.hpp"
#include "core/morphology.hpp"
#include "core/parallel.hpp"

namespace chasm::windowing {
namespace {

struct Range {
    double low = std::numeric_limits<double>::infinity();
    double high = -std::numeric_limits<double>::infinity();

    void include(double value) {
        low = std::min(low, value);
        high = std::max(high, value);
    }
    void include(const Range& other) {
        low = std::min(low, other.low);
        high = std::max(high, other.high);
    }
    double width() const { return high - low; }
};

/// Maps a value to its level. The mapping never falls as the value rises.
class LevelMap {
public:
    LevelMap(const LevelSettings& settings, const Volume<double>& image, Range region,
             std::optional<double> step)
        : settings_(settings), range_(region), step_(step) {
        if (settings.origin_from_region) {
            settings_.origin = settings.width * std::floor(region.low / settings.width);
        }
        if (settings.mode == LevelMode::linear) {
            for (const double value : image.values()) {
                if (std::isfinite(value)) {
                    range_.include(value);
                }
            }
        }
    }

    double operator()(double value) const {
        const double count = settings_.count;
        const double above = value - range_.low;
        const bool flat = range_.width() == 0;
        switch (settings_.mode) {
            case LevelMode::bin_width:
                return std::floor((value - settings_.origin) / settings_.width) + 1;
            case LevelMode::bin_count:
                return flat
                           ? 1
                           : std::clamp(std::floor(count * above / range_.width()) + 1, 1.0, count);
            case LevelMode::linear:
                return flat ? 0 : std::floor((count - 1) * above / range_.width() + 0.5);
            default:
                return step_ ? std::floor(value / *step_ + 0.5) : value;
        }
    }

private:
    LevelSettings settings_;
    Range range_;
    std::optional<double> step_;
};

/// Calls `visit(start of a line, range)` for each line of the box, and joins the ranges.
template <class Visit>
Range over_lines(Index3 size, int threads, const Visit& visit) {
    std::vector<Range> ranges(threads);
    parallel_ranges(std::int64_t{size.y} * size.z, divide_up(1 << 15, std::max(size.x, 1)), threads,
                    [&](std::int64_t begin, std::int64_t end, int worker) {
                        for (std::int64_t line = begin; line < end; ++line) {
                            ranges[worker].include(visit(position_of(line * size.x, size)));
                        }
                    });
    for (const Range& range : ranges) {
        ranges.front().include(range);
    }
    return ranges.front();
}

/// Nothing if the values, which lie in `box` of the image, are levels as they are.
std::optional<double> rounding_step(const Volume<double>& image, const Box& box,
                                    const Mask& reached, Range region, int threads) {
    std::atomic<bool> whole = true;
    const Range all = over_lines(box.size, threads, [&](Index3 at) {
        Range range;
        bool whole_line = true;
        for (; at.x < box.size.x; ++at.x) {
            if (const double value = image[box.start + at];
                reached[at] != 0 && std::isfinite(value)) {
                range.include(value);
                whole_line = whole_line && value == std::floor(value);
            }
        }
        if (!whole_line) {
            whole = false;
        }
        return range;
    });
    const double largest = std::max(-all.low, all.high);
    const auto fits = [&](double step) {
        return std::floor(all.high / step + 0.5) - std::floor(all.low / step + 0.5) <=
                   max_level_span &&
               largest / step < 2e9;
    };
    if (whole && fits(1)) {
        return std::nullopt;
    }
    const double width = region.width() > 0 ? region.width() : largest;
    double step = std::ldexp(1.0, std::clamp(std::ilogb(width), -1000, 1000) - 10);
    // Something far brighter beside the region costs it levels.
    while (!fits(step)) {
        step *= 2;
    }
    return step;
}

[[noreturn]] void refuse_fraction(double value, Range region, std::string_view key) {
    throw Error(fmt::format(
        R"("full" gray levels need whole numbers, but the image has {}; set {} to )"
        R"({{"mode": "bin_width", "width": {:.1g}}}, or its mode to "bin_count" or "linear")",
        value, key, region.width() > 0 ? region.width() / 64 : 1));
}

void check_span(Range levels, std::string_view key) {
    if (!(levels.width() <= max_level_span)) {
        throw Error(
            fmt::format("gray levels run from {} to {}, past the limit of 65,536 levels; set {} "
                        "to \"bin_count\", or to \"bin_width\" with a larger width",
                        levels.low, levels.high, key));
    }
    if (std::max(-levels.low, levels.high) > 2e9) {
        throw Error(
            fmt::format("gray levels near {} are past the limit of 2,000,000,000; set {} to "
                        "\"bin_width\" with \"origin\": \"region\"",
                        levels.high, key));
    }
}

}  // namespace

LevelImage assign_levels(const Volume<double>& image, const Mask& region,
                         const LevelSettings& settings, Index3 reach, int threads) {
    expect(image.size() == region.size(), "image and region have one size");
    expect(settings.mode != LevelMode::bin_width || settings.width > 0, "bins have a width");
    const Box occupied = bounding_box(region);
    const Box box =
        voxel_count(occupied.size) == 0 ? occupied : clipped(grown(occupied, reach), image.size());
    LevelImage result{Volume<std::int32_t>(box.size), region.cropped(box), box.start};
    const int width = box.size.x;

    const Range region_values = over_lines(box.size, threads, [&](Index3 at) {
        const double* values = &image[box.start + at];
        std::uint8_t* inside = &result.region[at];
        Range range;
        for (int x = 0, end = width; x < end; ++x) {
            if (!std::isfinite(values[x])) {
                inside[x] = 0;
            } else if (inside[x] != 0) {
                range.include(values[x]);
            }
        }
        return range;
    });
    if (region_values.width() < 0) {
        throw Error("the region has no voxel with a finite value; check the image and the mask");
    }

    const Mask reached = dilated(result.region, reach);
    const std::optional<double> step =
        settings.mode == LevelMode::full && settings.may_round
            ? rounding_step(image, box, reached, region_values, threads)
            : std::nullopt;
    result.step = step.value_or(1);
    result.rounded = step.has_value();
    const LevelMap level_of(settings, image, region_values, step);
    const Range levels = over_lines(box.size, threads, [&](Index3 at) {
        const double* values = &image[box.start + at];
        const std::uint8_t* wanted = &reached[at];
        std::int32_t* line = &result.levels[at];
        const LevelMap map = level_of;
        Range range;
        for (int x = 0, end = width; x < end; ++x) {
            if (wanted[x] == 0 || !std::isfinite(values[x])) {
                line[x] = no_level;
                continue;
            }
            const double level = map(values[x]);
            range.include(level);
            // check_span() refuses the levels that do not fit.
            const bool fits = std::abs(level) <= 2e9;
            line[x] = fits ? static_cast<std::int32_t>(level) : 0;
            if (fits && line[x] != level) {
                refuse_fraction(values[x], region_values, settings.key);
            }
        }
        return range;
    });
    check_span(levels, settings.key);
    result.lowest = static_cast<std::int32_t>(levels.low);
    result.highest = static_cast<std::int32_t>(levels.high);
    result.level_count = static_cast<std::int64_t>(level_of(region_values.high) -
                                                   std::min(level_of(region_values.low), 1.0) + 1);
    return result;
}

}  // namespace chasm::windowing
