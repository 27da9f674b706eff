#include "windowing/family.hpp"

#include <cmath>

#include "windowing/direction_mean.hpp"

namespace chasm::windowing {
namespace {

template <class Real>
void average(std::span<const float> directions, std::span<float> mean) {
    for (std::size_t index = 0; index < mean.size(); ++index) {
        Real total = 0;
        Real count = 0;
        for (std::size_t at = index; at < directions.size(); at += mean.size()) {
            if (!std::isnan(directions[at])) {
                total += directions[at];
                count += 1;
            }
        }
        mean[index] = direction_mean(total, count);
    }
}

}  // namespace

void average_directions(std::span<const float> directions, std::span<float> mean, Backend backend) {
    if (backend == Backend::reference) {
        average<double>(directions, mean);
    } else {
        average<float>(directions, mean);
    }
}

}  // namespace chasm::windowing
