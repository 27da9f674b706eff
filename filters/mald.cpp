#include "filters/mald.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/error.hpp"
#include "filters/backends.hpp"

namespace chasm::filters {
namespace {

/// The power of two that makes an image's values whole numbers of at most 30 bits.
double scale_for(const Volume<double>& image) {
    double largest = 0;
    bool whole = true;
    for (const double value : image.values()) {
        if (std::isfinite(value)) {
            largest = std::max(largest, std::abs(value));
            whole = whole && value == std::floor(value);
        }
    }
    return whole && largest <= INT32_MAX
               ? 1
               : std::ldexp(1.0, std::min(29 - std::ilogb(largest), 1000));
}

MaldRows rows_for(Index3 size, const MaldSettings& settings, double scale, double bound) {
    if (settings.width < 1 || settings.gap < 0 || settings.width > 65536 || settings.gap > 65536 ||
        std::isnan(settings.edge + settings.threshold)) {
        throw UsageError(
            "the width must be from 1 to 65,536, the gap from 0 to 65,536, and the thresholds "
            "numbers");
    }
    // For whole sums, < and >= a number are < and >= its ceiling. The allowance undoes the
    // rounding of a decimal threshold.
    const auto limit = [&](double value) {
        return static_cast<std::int64_t>(
            std::clamp(std::ceil(value * (1 - std::copysign(0x1p-51, value))), -bound, bound));
    };
    return {std::int64_t{size.y} * size.z,
            size.x,
            settings.width,
            settings.gap,
            settings.method,
            limit(settings.edge * settings.width * scale),
            limit(2 * settings.threshold * settings.width * scale)};
}

template <class Pixel, class Output>
void run(const MaldRows& job, const Pixel* pixels, Output* output, const Execution& execution) {
    if (job.length <= 2 * job.margin()) {
        std::fill_n(output, job.rows * job.length, Output{});
    } else if (execution.backend == Backend::reference) {
        mald_reference(job, pixels, output);
    } else if (execution.backend == Backend::cuda) {
        mald_cuda(job, pixels, output, execution);
    } else {
        mald_cpu(job, pixels, output, execution.threads);
    }
}

/// Runs on some rows at a time, each with `padding` mirrored pixels at both ends, and calls
/// `visit(index in the image, output, scale)` for each pixel.
template <class Output, class Visit>
void scan(const Volume<double>& image, const MaldSettings& settings, const Execution& execution,
          std::int64_t padding, const Visit& visit) {
    const double scale = scale_for(image);
    MaldRows job = rows_for(image.size(), settings, scale, 0x1p62);
    const std::int64_t rows = job.rows;
    const std::int64_t length = job.length;
    job.length += 2 * padding;
    std::vector<std::int64_t> sources(job.length);
    for (std::int64_t x = 0; x < job.length; ++x) {
        const std::int64_t phase = ((x - padding) % (2 * length) + 2 * length) % (2 * length);
        sources[x] = phase < length ? phase : 2 * length - 1 - phase;
    }
    std::vector<std::int32_t> pixels;
    std::vector<Output> output;
    for (std::int64_t first = 0; first < rows; first += job.rows) {
        job.rows = std::min(divide_up(std::int64_t{1} << 21, job.length), rows - first);
        pixels.clear();
        for (std::int64_t row = first; row < first + job.rows; ++row) {
            for (const std::int64_t x : sources) {
                const double value = image.values()[row * length + x];
                pixels.push_back(std::isfinite(value)
                                     ? static_cast<std::int32_t>(std::floor(value * scale + 0.5))
                                     : 0);
            }
        }
        output.resize(pixels.size());
        run(job, pixels.data(), output.data(), execution);
        for (std::int64_t row = 0; row < job.rows; ++row) {
            for (std::int64_t x = 0; x < length; ++x) {
                visit((first + row) * length + x, output[row * job.length + padding + x], scale);
            }
        }
    }
}

/// Calls `visit(|L - R|, local difference, the step between values)` for each pixel with both
/// sides.
template <class Visit>
void for_each_response(std::span<const Volume<double>> images, const MaldSettings& settings,
                       const Execution& execution, const Visit& visit) {
    const int margin = settings.width + settings.gap;
    for (const Volume<double>& image : images) {
        const int length = image.size().x;
        if (length <= 2 * margin) {
            throw Error(
                "a defect-free sample is narrower than both sides of a pixel; use a wider one, or "
                "lower --width");
        }
        scan<MaldResponse>(
            image, settings, execution, 0,
            [&](std::int64_t at, MaldResponse response, double scale) {
                if (at % length >= margin && at % length < length - margin) {
                    visit(static_cast<double>(response.imbalance) / (settings.width * scale),
                          static_cast<double>(response.depth) / (2 * settings.width * scale),
                          1 / scale);
                }
            });
    }
}

}  // namespace

void find_defects(const Volume<std::uint8_t>& image, const MaldSettings& settings,
                  const Execution& execution, Mask& defects) {
    expect(defects.size() == image.size(), "the mask has the image's size");
    run(rows_for(image.size(), settings, 1, INT32_MAX), image.values().data(),
        defects.values().data(), execution);
}

void find_defects(const Volume<double>& image, const MaldSettings& settings,
                  const Execution& execution, Mask& defects) {
    expect(defects.size() == image.size(), "the mask has the image's size");
    scan<std::uint8_t>(image, settings, execution, 0,
                       [&](std::int64_t at, std::uint8_t defect, double /*scale*/) {
                           defects.values()[at] = std::isfinite(image.values()[at]) ? defect : 0;
                       });
}

Volume<float> local_difference(const Volume<double>& image, const MaldSettings& settings,
                               const Execution& execution) {
    Volume<float> result(image.size());
    scan<MaldResponse>(image, settings, execution, settings.width + settings.gap,
                       [&](std::int64_t at, MaldResponse response, double scale) {
                           result.values()[at] = static_cast<float>(
                               static_cast<double>(response.depth) / (2 * settings.width * scale));
                       });
    return result;
}

double edge_for(std::span<const Volume<double>> clean, const MaldSettings& settings,
                const Execution& execution) {
    std::vector<float> imbalances;
    double least = 0;
    for_each_response(clean, settings, execution,
                      [&](double imbalance, double /*depth*/, double step) {
                          imbalances.push_back(static_cast<float>(imbalance));
                          least = std::max(least, step);
                      });
    expect(!imbalances.empty(), "there is a defect-free sample");
    const auto middle = imbalances.begin() + std::ssize(imbalances) / 2;
    std::ranges::nth_element(imbalances, middle);
    // The median of a normal variable's size is 0.6745 deviations.
    return std::max(3 * *middle / 0.6745, least);
}

double threshold_for(std::span<const Volume<double>> clean, const MaldSettings& settings,
                     const Execution& execution) {
    double threshold = 0;
    for_each_response(clean, settings, execution, [&](double imbalance, double depth, double step) {
        threshold = std::max({threshold, step, imbalance < settings.edge ? 1.25 * depth : 0});
    });
    return threshold;
}

}  // namespace chasm::filters
