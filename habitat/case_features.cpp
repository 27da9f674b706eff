#include "habitat/case_features.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

#include <ranges>
#include "core/error.hpp"
#include "core/mosaic.hpp"
#include "gpu/rows.hpp"
#include "habitat/box_walker.hpp"

namespace chasm::habitat {
namespace {

template <class T>
std::span<const T> part_of(const Buffer<T>& values, std::int64_t first, std::int64_t count) {
    expect(first >= 0 && count >= 0 && first + count <= std::ssize(values),
           "the features have these rows");
    return std::span(values).subspan(first, count);
}

template <class T>
std::vector<T> copy_of(std::span<const T> values) {
    return {values.begin(), values.end()};
}

}  // namespace

bool FeatureLayout::is_sparse() const {
    return voxel_count(picture.size) >= std::max(Mosaic::least_voxels, 4 * voxels);
}

bool is_blank(std::span<const float> picture) {
    return !picture.empty() &&
           std::bit_cast<std::uint32_t>(picture[0]) == std::bit_cast<std::uint32_t>(NAN) &&
           std::memcmp(std::as_bytes(picture).data(), std::as_bytes(picture.subspan(1)).data(),
                       picture.size_bytes() - sizeof(float)) == 0;
}

std::vector<Volume<float>> CaseFeatures::read_maps(int direction, const Box& box,
                                                   const std::vector<int>& columns) const {
    std::vector maps(columns.size(), Volume<float>(box.size, NAN));
    const std::int64_t run = divide_up(std::int64_t{1} << 18, std::ssize(layout().names));
    BoxWalker walker(layout().grid.size, box);
    const bool whole_slices =
        box.size.x == layout().picture.size.x && box.size.y == layout().picture.size.y;
    std::vector<float> rows;
    for (std::int64_t first = first_row_of(box.start.z),
                      end = first_row_of(box.start.z + box.size.z);
         first < end; first += run) {
        const std::vector<std::int64_t> voxels = read_voxels(first, std::min(run, end - first));
        rows.resize(voxels.size() * layout().names.size());
        read_rows(direction, first, rows);
        for (std::size_t row = 0; row < voxels.size(); ++row) {
            if (whole_slices ||
                is_inside(position_of(voxels[row], layout().grid.size) - box.start, box.size)) {
                const std::int64_t place = walker.place_of(voxels[row]);
                for (std::size_t map = 0; map < maps.size(); ++map) {
                    maps[map].values()[place] = rows[row * layout().names.size() + columns[map]];
                }
            }
        }
    }
    return maps;
}

Volume<float> CaseFeatures::read_picture(int channel, const Box& box) const {
    Volume<float> part(box.size);
    const Index3 start = box.start - layout().picture.start;
    for (int z = 0; z < box.size.z; ++z) {
        const std::vector<float> slice = read_picture_slice(channel, start.z + z);
        for (int y = 0; y < box.size.y; ++y) {
            std::copy_n(&slice[linear_index({start.x, start.y + y, 0}, layout().picture.size)],
                        box.size.x, &part[{0, y, z}]);
        }
    }
    return part;
}

Overlay CaseFeatures::overlay() const {
    Overlay result{layout().input_grid, layout().grid, layout().picture,
                   Mask(layout().picture.size), read_input_region()};
    BoxWalker walker(layout().grid.size, layout().picture);
    for_each_run([&](std::int64_t /*first*/, std::span<const std::int64_t> voxels) {
        for (const std::int64_t voxel : voxels) {
            result.region.values()[walker.place_of(voxel)] = 1;
        }
    });
    return result;
}

std::int64_t CaseFeatures::first_row_of(int slice) const {
    const std::int64_t first_voxel = linear_index({0, 0, slice}, layout().grid.size);
    std::int64_t low = 0;
    for (std::int64_t high = layout().voxels; low < high;) {
        const std::int64_t middle = (low + high) / 2;
        if (read_voxels(middle, 1).front() < first_voxel) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void CaseFeatures::for_each_run(
    const std::function<void(std::int64_t, std::span<const std::int64_t>)>& visit) const {
    const std::int64_t run =
        divide_up(std::int64_t{1} << 20, std::ssize(layout().names) *
                                             std::max<std::int64_t>(std::ssize(layout().steps), 1));
    for (std::int64_t first = 0; first < layout().voxels; first += run) {
        visit(first, read_voxels(first, std::min(run, layout().voxels - first)));
    }
}

bool has_features(std::span<const float> row) {
    int missing = 0;
    for (const float value : row) {
        missing |= std::isfinite(value) ? 0 : 1;
    }
    return missing == 0;
}

Volume<float> FeatureMaps::map(const std::string& name, int direction) const {
    const auto found = std::ranges::find(layout_.names, name);
    if (found == layout_.names.end()) {
        throw UsageError("there is no feature \"" + name + "\"; choose one of the layout's names");
    }
    const int column = static_cast<int>(found - layout_.names.begin());
    return overlay().of(read_maps(direction, layout_.picture, {column}).front(), NAN);
}

std::int64_t FeatureMaps::bytes() const {
    std::int64_t words = std::ssize(values_) + std::ssize(fused_) + 2 * std::ssize(voxels_) +
                         std::ssize(levels_) +
                         voxel_count(input_picture_.box.size) * std::ssize(input_picture_.channels);
    for (const auto& [start, run] : picture_ | std::views::join) {
        words += std::ssize(run);
    }
    for (const TimeCourse& course : courses_) {
        words += 2 * std::ssize(course.voxels) + std::ssize(course.signal);
    }
    return 4 * words + std::ssize(input_region_.mask.values());
}

std::int64_t FeatureMaps::row_start(int direction, std::int64_t row) const {
    return (direction * layout_.voxels + row) * std::ssize(layout_.names);
}

void FeatureMaps::read_rows(int direction, std::int64_t first, std::span<float> rows) const {
    if (card_rows_ && keep_ == Keep::on_card) {
        card_rows_->download(first, rows);
        return;
    }
    std::ranges::copy(part_of(values_, row_start(direction, first), std::ssize(rows)),
                      rows.begin());
}

std::vector<float> FeatureMaps::read_fused(std::int64_t first, std::int64_t count) const {
    const std::int64_t columns = std::ssize(layout_.fused_columns);
    return copy_of(part_of(fused_, first * columns, count * columns));
}

std::vector<std::int64_t> FeatureMaps::read_voxels(std::int64_t first, std::int64_t count) const {
    return copy_of(part_of(voxels_, first, count));
}

std::vector<std::int32_t> FeatureMaps::read_levels(int channel, std::int64_t first,
                                                   std::int64_t count) const {
    return copy_of(part_of(levels_, channel * layout_.voxels + first, count));
}

std::vector<float> FeatureMaps::read_picture_slice(int channel, int slice) const {
    const Index3 size = layout_.picture.size;
    std::vector values(voxel_count({size.x, size.y, 1}), NAN);
    for (const auto& [start, run] : picture_.at(channel * size.z + slice)) {
        std::ranges::copy(run, &values[start]);
    }
    return values;
}

Volume<float> FeatureMaps::read_picture(int channel, const Box& box) const {
    Volume<float> part(box.size, NAN);
    const Index3 size = layout_.picture.size;
    for_each_voxel({{}, {1, box.size.y, box.size.z}}, [&](Index3 line) {
        const Index3 at = box.start - layout_.picture.start + line;
        const auto& runs = picture_.at(channel * size.z + at.z);
        const std::size_t first = linear_index({at.x, at.y, 0}, size);
        for (auto run = runs.lower_bound(first + box.size.x); run != runs.begin();) {
            const auto& [start, values] = *--run;
            const std::size_t low = std::max(first, start);
            const std::size_t high = std::min(first + box.size.x, start + values.size());
            if (high <= low) {
                break;
            }
            std::copy_n(&values[low - start], high - low, &part[line] + (low - first));
        }
    });
    return part;
}

void FeatureMaps::begin(const FeatureLayout& layout) {
    layout_ = layout;
    values_.resize(row_start(std::max(static_cast<int>(layout.steps.size()), 1), 0));
    fused_.resize(layout.voxels * layout.fused_columns.size());
    voxels_.resize(layout.voxels);
    levels_.resize(layout.channels * layout.voxels);
    picture_.assign(std::int64_t{layout.channels + layout.further_pictures} * layout.picture.size.z,
                    {});
}

std::span<float> FeatureMaps::place_of_rows(int direction, std::int64_t first) {
    return std::span(values_).subspan(row_start(direction, first));
}

void FeatureMaps::write_rows(int direction, std::int64_t first, std::span<const float> rows) {
    if (float* place = place_of_rows(direction, first).data(); place != rows.data()) {
        std::ranges::copy(rows, place);
    }
}

void FeatureMaps::write_fused(std::int64_t first, std::span<const float> rows) {
    std::ranges::copy(rows, fused_.begin() + first * std::ssize(layout_.fused_columns));
}

void FeatureMaps::write_voxels(std::int64_t first, std::span<const std::int64_t> indices) {
    std::ranges::copy(indices, voxels_.begin() + first);
}

void FeatureMaps::write_levels(int channel, std::int64_t first,
                               std::span<const std::int32_t> levels) {
    std::ranges::copy(levels, levels_.begin() + channel * layout_.voxels + first);
}

void FeatureMaps::write_picture_slice(int channel, int slice, std::span<const float> values) {
    const auto is_gap = [sparse = layout_.is_sparse() || channel >= layout_.channels](float value) {
        return sparse && std::isnan(value);
    };
    for (auto end = values.begin(); end != values.end();) {
        const auto start = std::find_if_not(end, values.end(), is_gap);
        end = std::find_if(start, values.end(), is_gap);
        if (start != end) {
            picture_.at(channel * layout_.picture.size.z + slice)[start - values.begin()].assign(
                start, end);
        }
    }
}

}  // namespace chasm::habitat
