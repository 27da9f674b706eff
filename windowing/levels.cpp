#include "windowing/levels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/error.hpp"
#include "core/morphology.hpp"
#include "core/parallel.hpp"
#include "windowing/level_passes.hpp"

namespace chasm::windowing {
namespace {

class HostPasses final : public LevelPasses {
public:
    HostPasses(const Volume<double>& image, Index3 reach, LevelImage& result, int threads)
        : image_(image), reach_(reach), result_(result), threads_(threads) {}

    Survey survey() override {
        over_lines([&](Index3 at, std::span<const double> values, int /*worker*/) {
            std::uint8_t* inside = &result_.region[at];
            for (std::size_t x = 0; x < values.size(); ++x) {
                if (!std::isfinite(values[x])) {
                    inside[x] = 0;
                }
            }
        });
        reached_ = dilated(result_.region, reach_);
        std::vector<Survey> surveys(threads_);
        over_lines([&](Index3 at, std::span<const double> values, int worker) {
            const std::uint8_t* inside = &result_.region[at];
            const std::uint8_t* wanted = &reached_[at];
            Survey own;
            for (std::size_t x = 0; x < values.size(); ++x) {
                if (wanted[x] != 0 && std::isfinite(values[x])) {
                    own.include(values[x], inside[x] != 0);
                }
            }
            surveys[worker].include(own);
        });
        Survey all;
        std::ranges::for_each(surveys, [&](const Survey& own) { all.include(own); });
        return all;
    }

    void assign(const LevelMap& map) override {
        over_lines([&](Index3 at, std::span<const double> values, int /*worker*/) {
            const LevelMap level_of = map;
            const std::uint8_t* wanted = &reached_[at];
            std::int32_t* line = &result_.levels[at];
            for (std::size_t x = 0; x < values.size(); ++x) {
                line[x] = wanted[x] != 0 && std::isfinite(values[x])
                              ? static_cast<std::int32_t>(level_of(values[x]))
                              : no_level;
            }
        });
    }

private:
    /// Calls `visit(start of a line, its values, worker)` for each line.
    template <class Visit>
    void over_lines(const Visit& visit) const {
        const Index3 size = result_.region.size();
        parallel_ranges(std::int64_t{size.y} * size.z, divide_up(1 << 13, std::max(size.x, 1)),
                        threads_, [&](std::int64_t begin, std::int64_t end, int worker) {
                            for (std::int64_t line = begin; line < end; ++line) {
                                const Index3 at = position_of(line * size.x, size);
                                visit(at, std::span(&image_[result_.start + at], size.x), worker);
                            }
                        });
    }

    const Volume<double>& image_;
    Index3 reach_;
    LevelImage& result_;
    int threads_;
    Mask reached_;
};

LevelMap level_map(const LevelSettings& settings, const Volume<double>& image, Range region,
                   std::optional<double> step) {
    LevelMap map{settings.mode,
                 settings.origin_from_region
                     ? settings.width * std::floor(region.low / settings.width)
                     : settings.origin,
                 settings.mode == LevelMode::full ? step.value_or(0) : settings.width,
                 static_cast<double>(settings.count), region};
    if (settings.mode == LevelMode::linear) {
        for (const double value : image.values()) {
            if (std::isfinite(value)) {
                map.range.include(value);
            }
        }
    }
    return map;
}

/// Nothing if the values are levels as they are.
std::optional<double> rounding_step(const Survey& survey) {
    const Range all = survey.reached;
    const double largest = std::max(-all.low, all.high);
    const auto fits = [&](double step) {
        return std::floor(all.high / step + 0.5) - std::floor(all.low / step + 0.5) <=
                   max_level_span &&
               largest / step < 2e9;
    };
    if (survey.fractions.width() < 0 && fits(1)) {
        return std::nullopt;
    }
    const double width = survey.region.width() > 0 ? survey.region.width() : largest;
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
        throw Error(fmt::format(
            "gray levels run from {} to {}, past the limit of 65,536 levels; set {} to {}",
            levels.low, levels.high, key,
            key.ends_with("width") ? "a larger number"
                                   : R"("bin_count", or to "bin_width" with a larger width)"));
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
    return assign_levels_on(image, region, settings, reach, Execution{Backend::cpu, threads});
}

LevelImage assign_levels_on(const Volume<double>& image, const Mask& region,
                            const LevelSettings& settings, Index3 reach,
                            const Execution& execution) {
    expect(image.size() == region.size(), "image and region have one size");
    expect(settings.mode != LevelMode::bin_width || settings.width > 0, "bins have a width");
    const Box occupied = bounding_box(region);
    const Box box =
        voxel_count(occupied.size) == 0 ? occupied : clipped(grown(occupied, reach), image.size());
    LevelImage result{Volume<std::int32_t>(box.size), region.cropped(box), box.start};
    std::unique_ptr<LevelPasses> passes =
        execution.backend == Backend::cuda && voxel_count(box.size) > 0
            ? passes_on_card(image, reach, result, execution)
            : nullptr;
    if (!passes) {
        passes = std::make_unique<HostPasses>(image, reach, result, execution.threads);
    }

    const Survey survey = passes->survey();
    if (survey.region.width() < 0) {
        throw Error("the region has no voxel with a finite value; check the image and the mask");
    }
    const bool full = settings.mode == LevelMode::full;
    const std::optional<double> step =
        full && settings.may_round ? rounding_step(survey) : std::nullopt;
    if (full && !step && survey.fractions.width() >= 0) {
        refuse_fraction(survey.fractions.low, survey.region, settings.key);
    }
    const LevelMap level_of = level_map(settings, image, survey.region, step);
    const Range levels{level_of(survey.reached.low), level_of(survey.reached.high)};
    check_span(levels, settings.key);
    passes->assign(level_of);
    result.step = step.value_or(1);
    result.rounded = step.has_value();
    result.lowest = static_cast<std::int32_t>(levels.low);
    result.highest = static_cast<std::int32_t>(levels.high);
    result.level_count = static_cast<std::int64_t>(level_of(survey.region.high) -
                                                   std::min(level_of(survey.region.low), 1.0) + 1);
    return result;
}

}  // namespace chasm::windowing
