#pragma once

// The passes over the voxels that assign_levels() decides from, on the host or on a card.

#include <cmath>
#include <memory>

#include "core/host_device.hpp"
#include "windowing/levels.hpp"

namespace chasm::windowing {

struct Range {
    double low = INFINITY;
    double high = -INFINITY;

    CHASM_SHARED void include(double value) { include({value, value}); }
    CHASM_SHARED void include(const Range& other) {
        low = lesser(low, other.low);
        high = greater(high, other.high);
    }
    /// Negative without a value.
    CHASM_SHARED double width() const { return high - low; }
};

/// Maps a value to its level. The mapping never falls as the value rises.
struct LevelMap {
    LevelMode mode;
    double origin;
    /// Of a bin; with `full`, of the step that values are rounded to, or 0.
    double width;
    double count;
    Range range;

    CHASM_SHARED double operator()(double value) const {
        const double above = value - range.low;
        const bool flat = range.width() == 0;
        switch (mode) {
            case LevelMode::bin_width:
                return std::floor((value - origin) / width) + 1;
            case LevelMode::bin_count:
                return flat ? 1
                            : lesser(greater(std::floor(count * above / range.width()) + 1, 1.0),
                                     count);
            case LevelMode::linear:
                return flat ? 0 : std::floor((count - 1) * above / range.width() + 0.5);
            default:
                return width > 0 ? std::floor(value / width + 0.5) : value;
        }
    }
};

/// Of the finite values.
struct Survey {
    Range region;
    /// Within reach of the region.
    Range reached;
    /// Those of them that are not whole.
    Range fractions;

    CHASM_SHARED void include(double value, bool in_region) {
        reached.include(value);
        if (in_region) {
            region.include(value);
        }
        if (value != std::floor(value)) {
            fractions.include(value);
        }
    }
    CHASM_SHARED void include(const Survey& other) {
        region.include(other.region);
        reached.include(other.reached);
        fractions.include(other.fractions);
    }
};

/// Works on the part of the image that `result` has the start and the region of.
class LevelPasses {
public:
    virtual ~LevelPasses() = default;

    /// Voxels that are not finite leave the region.
    virtual Survey survey() = 0;
    /// Completes the result's levels and region. The levels are known to fit.
    virtual void assign(const LevelMap& map) = 0;
};

/// Null if the card has no room.
std::unique_ptr<LevelPasses> passes_on_card(const Volume<double>& image, Index3 reach,
                                            LevelImage& result, const Execution& execution);

}  // namespace chasm::windowing
