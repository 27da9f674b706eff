#include "pipeline/corrections/bias.hpp"

#include <numeric>

#include "core/portable_math.hpp"
#include "core/quantile.hpp"
#include "habitat/normalization.hpp"
#include "io/fitting/jobs.hpp"

namespace chasm::pipeline {
namespace {

/// Every nth voxel of an image, and empty ones after them.
class BiasSampling {
public:
    explicit BiasSampling(const Grid& image) : size_(image.size) {
        const auto extent = [&](int axis) { return image.size[axis] * image.spacing.at(axis); };
        const double longest = std::max({extent(0), extent(1), extent(2)});
        // Spans of under 45 mm would follow the anatomy, but one span cannot follow a coil.
        while (levels < 5 && longest >= 45 << levels) {
            ++levels;
        }
        for (double mm = std::ranges::min(image.spacing);; mm *= 1.05) {
            const auto along = [&](int axis) {
                return static_cast<int>(
                    std::clamp<double>(mm / image.spacing.at(axis), 1, size_[axis]));
            };
            step = {along(0), along(1), along(2)};
            filled = {divide_up(size_.x, step.x), divide_up(size_.y, step.y),
                      divide_up(size_.z, step.z)};
            if (voxel_count(filled) <= 20000) {
                break;
            }
        }
        // Each axis has as many spans, so those across a thin slab would be far too short.
        const auto padded = [&](int axis) {
            return std::max(2, static_cast<int>(filled[axis] *
                                                std::clamp(longest / 2 / extent(axis), 1.0, 4.0)));
        };
        all = {padded(0), padded(1), padded(2)};
    }

    int spans() const { return 1 << (levels - 1); }
    int side() const { return spans() + 3; }

    Index3 voxel_of(Index3 sample) const {
        return {first(0) + step.x * sample.x, first(1) + step.y * sample.y,
                first(2) + step.z * sample.z};
    }

    /// The weight of each control point along an axis, at each voxel along it.
    std::vector<double> weights(int axis) const {
        std::vector<double> weights(static_cast<std::size_t>(size_[axis]) * side());
        for (int voxel = 0; voxel < size_[axis]; ++voxel) {
            const double place =
                spans() * (voxel - first(axis)) / (1.0 * step[axis] * (all[axis] - 1));
            const int span = std::clamp(static_cast<int>(place), 0, spans() - 1);
            const double t = place - span;
            const double u = 1 - t;
            std::ranges::copy(std::array{u * u * u / 6, 2.0 / 3 - t * t * (1 - t / 2),
                                         2.0 / 3 - u * u * (1 - u / 2), t * t * t / 6},
                              &weights[static_cast<std::size_t>(voxel) * side() + span]);
        }
        return weights;
    }

    int levels = 2;
    Index3 step, filled, all;

private:
    int first(int axis) const { return (size_[axis] - 1) % step[axis] / 2; }

    Index3 size_;
};

/// Evaluates a field one axis after another.
class FieldLines {
public:
    FieldLines(const BiasField& field, const BiasSampling& sampling)
        : field_(field.begin(), field.end()),
          side_(sampling.side()),
          weights_{sampling.weights(0), sampling.weights(1), sampling.weights(2)} {}

    std::vector<double> line_at(int y, int z) const {
        return collapsed(collapsed(field_, 2, z), 1, y);
    }
    double on_line(const std::vector<double>& line, int x) const {
        return std::inner_product(line.begin(), line.end(), &weights_[0][x * side_], 0.0);
    }

private:
    std::vector<double> collapsed(const std::vector<double>& points, int axis, int voxel) const {
        std::vector<double> rest(points.size() / side_);
        for (std::size_t layer = 0; layer < side_; ++layer) {
            const double weight = weights_.at(axis)[voxel * side_ + layer];
            for (std::size_t at = 0; weight != 0 && at < rest.size(); ++at) {
                rest[at] += weight * points[layer * rest.size() + at];
            }
        }
        return rest;
    }

    std::vector<double> field_;
    std::size_t side_;
    std::array<std::vector<double>, 3> weights_;
};

/// With 0 for all that is not to be fitted.
Volume<float> tissue_samples(const habitat::PlacedCase& subject, std::size_t channel,
                             const BiasSampling& sampling) {
    const habitat::Image& image = subject.channels[channel];
    std::vector<double> samples;
    for_each_voxel({{}, sampling.filled},
                   [&](Index3 at) { samples.push_back(image.values[sampling.voxel_of(at)]); });
    const habitat::Foreground foreground(samples);
    std::erase_if(samples, [](double value) { return !std::isnormal(value); });
    if (!samples.empty() && quantile_of(samples, 0.02) < -quantile_of(samples, 0.98) / 4) {
        throw Error(
            "bias correction needs tissue above 0, but much of it is negative, as after a z-score; "
            "give the scan as it came, or switch preprocess.bias_correction off");
    }
    const filters::IndexMap to_region =
        habitat::map_onto(subject.channels.front(), image).inverse().into(subject.region_box);
    const auto in_region = [&](Index3 voxel) {
        const std::array<double, 3> at = to_region(voxel);
        const auto nearest = [&](int axis) {
            return static_cast<int>(
                std::clamp<double>(at.at(axis) + 0.5, 0, subject.region_box.size[axis] - 1));
        };
        return filters::covers(subject.region_box.size, at) &&
               subject.region[{nearest(0), nearest(1), nearest(2)}] != 0;
    };
    Volume<float> tissue(sampling.all);
    Volume<float> around(sampling.all);
    for_each_voxel({{}, sampling.filled}, [&](Index3 at) {
        if (const double value = image.values[sampling.voxel_of(at)];
            foreground(value) && value > 0 && value < 1e30) {
            tissue[at] = static_cast<float>(value);
            around[at] = in_region(sampling.voxel_of(at)) ? 0 : tissue[at];
        }
    });
    const auto count = [](const Volume<float>& some) {
        return std::ranges::count_if(some.values(), [](float value) { return value > 0; });
    };
    if (count(tissue) < 100) {
        throw Error(
            "it has too little foreground above 0 to fit a bias field to; switch "
            "preprocess.bias_correction off");
    }
    // N4 would take a lesion for bias, and level it. But a region may be all that there is.
    return 3 * count(around) >= count(tissue) ? std::move(around) : std::move(tissue);
}

}  // namespace

BiasField estimate_bias(const habitat::PlacedCase& subject, std::size_t channel) {
    const BiasSampling sampling(subject.channels[channel].grid);
    io::BiasJob job;
    job.image = {{sampling.all}, tissue_samples(subject, channel, sampling)};
    job.levels = sampling.levels;
    const std::span<const float> samples = job.image.values.values();
    // N4 divides by the values' range.
    if (const float most = std::ranges::max(samples); std::ranges::none_of(
            samples, [=](float value) { return value > 0 && value < 0.9999F * most; })) {
        return BiasField(voxel_count(sampling.side() * Index3{1, 1, 1}));
    }
    io::run_in_reader(job, 0);
    BiasField field(job.lattice.values.values().begin(), job.lattice.values.values().end());
    if (!fits_grid(field, subject.channels[channel].grid)) {
        throw Error("N4 found no bias field in it; switch preprocess.bias_correction off");
    }
    const FieldLines lines(field, sampling);
    double sum = 0;
    double count = 0;
    for_each_voxel({{}, sampling.filled}, [&](Index3 at) {
        if (const Index3 voxel = sampling.voxel_of(at); job.image.values[at] > 0) {
            sum += lines.on_line(lines.line_at(voxel.y, voxel.z), voxel.x);
            ++count;
        }
    });
    for (float& point : field) {
        point -= static_cast<float>(sum / count);
    }
    return field;
}

bool fits_grid(const BiasField& field, const Grid& grid) {
    return std::ssize(field) == voxel_count(BiasSampling(grid).side() * Index3{1, 1, 1}) &&
           std::ranges::all_of(field, [](float point) { return std::abs(point) < 50; });
}

io::Voxels without_bias(const habitat::Image& image, const BiasField& field, bool rounds) {
    const FieldLines lines(field, BiasSampling(image.grid));
    const Index3 size = image.grid.size;
    io::Voxels corrected;
    corrected.begin(image.grid, image.has_geometry);
    for_each_voxel({{}, {1, size.y, size.z}}, [&](Index3 start) {
        Volume<double> row = image.values.cropped({start, {size.x, 1, 1}});
        const std::vector<double> line = lines.line_at(start.y, start.z);
        for (int x = 0; x < size.x; ++x) {
            const double value = row.values()[x] * portable::exp(-lines.on_line(line, x));
            row.values()[x] = rounds ? std::floor(value + 0.5) : value;
        }
        corrected.write(linear_index(start, size), std::as_const(row).values());
    });
    return corrected;
}

}  // namespace chasm::pipeline
