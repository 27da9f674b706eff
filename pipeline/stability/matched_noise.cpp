#include "pipeline/stability/matched_noise.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/portable_math.hpp"
#include "core/quantile.hpp"

namespace chasm::pipeline {
namespace {

Index3 step_along(int axis) {
    return {axis == 0 ? 1 : 0, axis == 1 ? 1 : 0, axis == 2 ? 1 : 0};
}

/// Differences along one axis, with those at edges cut down to what noise gives.
class Differences {
public:
    Differences(const Volume<double>& values, const Mask& region, int axis)
        : values_(values), region_(region), step_(step_along(axis)) {
        // The mean of the lower three quarters of the squares is 0.37 of a normal variance.
        std::vector<double> squares;
        for_each_voxel(region.box(), [&](Index3 at) {
            if (const double own = (*this)[at]; !std::isnan(own)) {
                squares.push_back(own * own);
            }
        });
        std::ranges::sort(squares);
        squares.resize((3 * squares.size() + 3) / 4);
        for (const double square : squares) {
            variance_ += square / 0.3685 / static_cast<double>(squares.size());
        }
        limit_ = 3 * std::sqrt(variance_);
    }

    double variance() const { return variance_; }

    /// In a separable field, it is also that of the values along this other axis.
    double correlation(int axis) const {
        double shared = 0;
        double total = 0;
        for_each_voxel({{}, region_.size() - step_along(axis)}, [&](Index3 at) {
            if (const double a = (*this)[at], b = (*this)[at + step_along(axis)];
                !std::isnan(a + b)) {
                shared += a * b;
                total += (a * a + b * b) / 2;
            }
        });
        return total > 0 ? std::clamp(shared / total, 0.0, 0.98) : 0;
    }

private:
    double operator[](Index3 at) const {
        const Index3 next = at + step_;
        return is_inside(next, region_.size()) && region_[at] != 0 && region_[next] != 0 &&
                       std::isfinite(values_[next] - values_[at])
                   ? std::clamp(values_[next] - values_[at], -limit_, limit_)
                   : NAN;
    }

    const Volume<double>& values_;
    const Mask& region_;
    Index3 step_;
    double variance_ = 0;
    double limit_ = INFINITY;
};

/// A Gaussian that keeps white noise's variance, and gives its neighbors that correlation.
std::vector<double> kernel_with(double correlation) {
    std::vector<double> kernel;
    double low = 0.1;
    double high = 4;
    for (int round = 0; round < 16; ++round) {
        const double width = (low + high) / 2;
        const int reach = static_cast<int>(3 * width) + 1;
        kernel.clear();
        double squares = 0;
        double shared = 0;
        for (int at = -reach; at <= reach; ++at) {
            const double weight = portable::exp(-at * at / (2 * width * width));
            shared += kernel.empty() ? 0 : weight * kernel.back();
            squares += weight * weight;
            kernel.push_back(weight);
        }
        std::ranges::for_each(kernel, [&](double& weight) { weight /= std::sqrt(squares); });
        (shared < correlation * squares ? low : high) = width;
    }
    return kernel;
}

}  // namespace

NoiseModel estimate_noise(const Volume<double>& values, const Mask& region, int across) {
    const int first = (across + 1) % 3;
    const int second = (across + 2) % 3;
    const Differences along_first(values, region, first);
    NoiseModel model;
    model.correlation.at(first) = Differences(values, region, second).correlation(first);
    model.correlation.at(second) = along_first.correlation(second);
    model.correlation.at(across) = along_first.correlation(across);
    model.deviation = std::sqrt(along_first.variance() / (2 - 2 * model.correlation.at(first)));
    std::vector<double> inside;
    for_each_voxel(region.box(), [&](Index3 at) {
        if (region[at] != 0 && std::isfinite(values[at])) {
            inside.push_back(values[at]);
        }
    });
    model.level = inside.empty() ? 0 : median_of(std::move(inside));
    return model;
}

Volume<double> stationary_noise(const NoiseModel& model, Index3 size, Random random) {
    std::array<std::vector<double>, 3> kernels;
    std::ranges::transform(model.correlation, kernels.begin(), kernel_with);
    const auto margin = [&](int axis) {
        return (static_cast<int>(kernels.at(axis).size()) - 1) * step_along(axis);
    };
    Volume<double> noise(size + margin(0) + margin(1) + margin(2));
    std::uint64_t draw = 0;
    std::ranges::generate(noise.values(), [&] { return random.quick_bell(draw++); });
    for (int axis = 0; axis < 3; ++axis) {
        Volume<double> blurred(noise.size() - margin(axis));
        const std::int64_t stride = linear_index(step_along(axis), noise.size());
        for_each_voxel(blurred.box(), [&](Index3 at) {
            std::int64_t place = linear_index(at, noise.size());
            for (const double weight : kernels.at(axis)) {
                blurred[at] += weight * noise.values()[std::exchange(place, place + stride)];
            }
        });
        noise = std::move(blurred);
    }
    for (double& value : noise.values()) {
        value = model.level + model.deviation * value;
    }
    return noise;
}

}  // namespace chasm::pipeline
