#pragma once

// Maps samples onto a trained map:
//
//     const std::vector<std::int32_t> units = WinnerSearch(map.weights, settings, execution)(rows);

#include <memory>
#include <span>
#include <vector>

#include "core/execution.hpp"
#include "som/settings.hpp"

namespace chasm::som {

class Engine;

/// Finds the best matching units of a trained map; the lowest index wins a tie.
class WinnerSearch {
public:
    /// Uses the settings' lattice and distance.
    WinnerSearch(std::span<const float> weights, const Settings& settings,
                 const Execution& execution);
    ~WinnerSearch();
    WinnerSearch(const WinnerSearch&) = delete;
    WinnerSearch& operator=(const WinnerSearch&) = delete;

    /// A unit for each row of scaled samples.
    std::vector<std::int32_t> operator()(std::span<const float> rows);
    std::vector<std::int32_t> on_card(const gpu::Rows& rows);

private:
    int features_;
    double divisor_;
    std::unique_ptr<Engine> engine_;
};

}  // namespace chasm::som
