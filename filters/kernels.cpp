#include "filters/kernels.hpp"

#include <fmt/format.h>

#include <map>
#include <numbers>
#include <numeric>

#include "core/error.hpp"
#include "core/portable_math.hpp"
#include "filters/wavelets.hpp"

namespace chasm::filters {
namespace {

/// Beyond this a recursive Gaussian has a millionth of its weight, which its last taps then get.
constexpr double recursive_deviations = 10;

Kernel folded_to(Kernel kernel, int half) {
    const auto tail = std::ssize(kernel) / 2 - half;
    kernel[tail] = kernel[kernel.size() - 1 - tail] =
        std::accumulate(kernel.begin(), kernel.begin() + tail + 1, 0.0);
    return {kernel.begin() + tail, kernel.end() - tail};
}

/// Deriche's two damped waves, as Farnebäck and Westin (2006) fitted them to a Gaussian and to its
/// second derivative.
double damped_waves(double deviations, bool is_derivative) {
    const auto wave = [=](double frequency, double damping, double even, double odd) {
        const double turns = frequency * deviations / (2 * std::numbers::pi);
        return (even * portable::cos_of_turns(turns) + odd * portable::cos_of_turns(turns - 0.25)) *
               portable::exp(std::max(-damping * deviations, -700.0));
    };
    return is_derivative
               ? wave(0.6681, 1.3932, -1.3563, 5.2318) + wave(2.0787, 1.3732, 0.3446, -2.2355)
               : wave(0.6681, 1.3932, 1.3530, 1.8151) + wave(2.0787, 1.3732, -0.3531, 0.0902);
}

Kernel laws_kernel(const std::string& name) {
    static const std::map<std::string, Kernel> table{
        {"L3", {1, 2, 1}},         {"E3", {-1, 0, 1}},        {"S3", {-1, 2, -1}},
        {"L5", {1, 4, 6, 4, 1}},   {"E5", {-1, -2, 0, 2, 1}}, {"S5", {-1, 0, 2, 0, -1}},
        {"W5", {-1, 2, 0, -2, 1}}, {"R5", {1, -4, 6, -4, 1}}};
    if (!table.contains(name)) {
        throw UsageError(fmt::format(
            "Laws has no kernel {}; choose from L3, E3, S3, L5, E5, S5, W5 and R5", name));
    }
    Kernel kernel = table.at(name);
    const double length =
        std::sqrt(std::inner_product(kernel.begin(), kernel.end(), kernel.begin(), 0.0));
    std::ranges::for_each(kernel, [=](double& weight) { weight /= length; });
    return kernel;
}

/// Undecimated: each level has twice the gaps between its taps. Zeros at the end give it a centre.
KernelChain wavelet_kernels(const ImageFilter& filter, bool high) {
    KernelChain chain;
    for (int level = 0; level < filter.level; ++level) {
        const std::vector<double> taps =
            wavelet_taps(filter.family, high && level + 1 == filter.level);
        const std::size_t step = filter.as_pyradiomics ? 1 : std::size_t{1} << level;
        Kernel& kernel = chain.emplace_back(taps.size() * step + 1);
        for (std::size_t tap = 0; tap < taps.size(); ++tap) {
            kernel[tap * step] = taps[tap];
        }
    }
    // PyRadiomics evens an axis once, and not again between the levels.
    for (; filter.as_pyradiomics && chain.size() > 1; chain.pop_back()) {
        Kernel both(chain.front().size() + chain.back().size() - 1);
        for_each_voxel(
            {{},
             {static_cast<int>(chain.front().size()), static_cast<int>(chain.back().size()), 1}},
            [&](Index3 at) { both[at.x + at.y] += chain.front()[at.x] * chain.back()[at.y]; });
        chain.front() = both;
    }
    return chain;
}

}  // namespace

int kernel_half(double voxels) {
    if (!(voxels < 4096)) {
        throw Error(
            fmt::format("a filter would reach {:.3g} voxels, past the limit of 4,096; lower its "
                        "sigma_mm, or check the image's spacing",
                        voxels));
    }
    return std::max(static_cast<int>(std::lround(voxels)), 1);
}

int gaussian_half(const ImageFilter& filter, double spacing) {
    const double sigma = filter.sigma_mm / spacing;
    return kernel_half(filter.as_pyradiomics ? recursive_deviations * sigma + 1
                                             : filter.truncate * sigma);
}

std::array<Kernel, 2> gaussian_kernels(const ImageFilter& filter, double spacing) {
    const double sigma = filter.sigma_mm / spacing;
    const int kept = gaussian_half(filter, spacing);
    const int half = filter.as_pyradiomics ? 2 * kept : kept;
    Kernel smooth;
    Kernel second;
    for (int x = -half; x <= half; ++x) {
        const double deviations = std::abs(x) / sigma;
        const double square = deviations * deviations;
        smooth.push_back(filter.as_pyradiomics ? damped_waves(deviations, false)
                                               : portable::exp(std::max(-square / 2, -700.0)));
        second.push_back(filter.as_pyradiomics ? damped_waves(deviations, true)
                                               : smooth.back() * (square - 1) / (sigma * sigma));
    }
    // Across thick slices the samples are far from these sums, and a flat image would respond.
    const double total = std::accumulate(smooth.begin(), smooth.end(), 0.0);
    const double excess = std::accumulate(second.begin(), second.end(), 0.0);
    double moment = 0;
    for (int x = -half; x <= half; ++x) {
        smooth[half + x] /= total;
        second[half + x] -= excess * smooth[half + x];
        moment += second[half + x] * x * x / 2;
    }
    // So does a parabola's second derivative come out right.
    const double scale = filter.as_pyradiomics ? moment : total;
    std::ranges::for_each(second,
                          [=](double& weight) { weight = scale != 0 ? weight / scale : 0; });
    return {folded_to(smooth, kept), folded_to(second, kept)};
}

KernelChain kernels_along(int axis, const ImageFilter& filter) {
    switch (filter.type) {
        case FilterType::laws:
            return {laws_kernel(filter.kernels.substr(2 * static_cast<std::size_t>(axis), 2))};
        case FilterType::wavelet:
            return wavelet_kernels(filter, filter.band.at(axis) == 'H');
        case FilterType::gradient:
            return {{0.5, 0, -0.5}};
        default:
            return {Kernel(filter.size, 1.0 / filter.size)};
    }
}

}  // namespace chasm::filters
