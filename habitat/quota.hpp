#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace chasm::habitat {

/// How many of its `available` samples each case gives toward at most `limit`: equal shares, with
/// what small cases cannot fill going to the others, and the last few to the first of those.
inline std::vector<std::int64_t> equal_quotas(const std::vector<std::int64_t>& available,
                                              std::int64_t limit) {
    const auto taken_at = [&](std::int64_t share) {
        return std::accumulate(
            available.begin(), available.end(), std::int64_t{0},
            [=](std::int64_t sum, std::int64_t count) { return sum + std::min(count, share); });
    };
    std::int64_t share = 0;
    for (std::int64_t step = std::int64_t{1} << 40; step > 0; step /= 2) {
        share += taken_at(share + step) <= limit ? step : 0;
    }
    std::int64_t left = limit - taken_at(share);
    std::vector<std::int64_t> quotas;
    quotas.reserve(available.size());
    for (const std::int64_t count : available) {
        const std::int64_t extra = count > share && left > 0 ? 1 : 0;
        quotas.push_back(std::min(count, share) + extra);
        left -= extra;
    }
    return quotas;
}

/// The same number from each case that has any: as many as the smallest has. One tiny case must not
/// starve the training, so it is at least 1,000, or what the median case has.
inline std::vector<std::int64_t> balanced_quotas(std::vector<std::int64_t> available,
                                                 std::int64_t limit) {
    std::vector<std::int64_t> sizes = available;
    std::erase(sizes, 0);
    std::ranges::sort(sizes);
    if (!sizes.empty()) {
        const std::int64_t share = std::min(
            std::max(sizes.front(), std::min<std::int64_t>(sizes[(sizes.size() - 1) / 2], 1000)),
            std::max<std::int64_t>(limit / std::ssize(sizes), 1));
        std::ranges::replace_if(available, [](std::int64_t count) { return count > 0; }, share);
    }
    return available;
}

}  // namespace chasm::habitat
