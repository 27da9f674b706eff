#include "pipeline/corrections/bias.hpp"

#include "core/quantile.hpp"
#include "habitat/normalization.hpp"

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

    Index3 voxel_of(Index3 sample) const {
        return {first(0) + step.x * sample.x, first(1) + step.y * sample.y,
                first(2) + step.z * sample.z};
    }

    filters::FieldPlace place() const {
        return {voxel_of({}), voxel_of(all - Index3{1, 1, 1}) - voxel_of({})};
    }

    int levels = 2;
    Index3 step, filled, all;

private:
    int first(int axis) const { return (size_[axis] - 1) % step[axis] / 2; }

    Index3 size_;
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
    BiasField field =
        filters::fit_bias_field(tissue_samples(subject, channel, sampling), sampling.levels);
    if (!fits_grid(field, subject.channels[channel].grid)) {
        throw Error("N4 found no bias field in it; switch preprocess.bias_correction off");
    }
    return field;
}

bool fits_grid(const BiasField& field, const Grid& grid) {
    const int side = filters::bias_field_side(BiasSampling(grid).levels);
    return std::ssize(field) == voxel_count({side, side, side}) &&
           std::ranges::all_of(field, [](float point) { return std::abs(point) < 50; });
}

io::Voxels without_bias(const habitat::Image& image, const BiasField& field, bool rounds) {
    io::Voxels corrected;
    corrected.begin(image.grid, image.has_geometry);
    filters::remove_bias(image.values, field, BiasSampling(image.grid).place(), rounds,
                         [&](Index3 start, std::span<const double> line) {
                             corrected.write(linear_index(start, image.grid.size), line);
                         });
    return corrected;
}

}  // namespace chasm::pipeline
