#include "pipeline/artifacts/feature_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace chasm::pipeline {
namespace {

io::Shape features_shape(const FeatureLayout& layout) {
    io::Shape shape{layout.voxels, std::ssize(layout.names)};
    if (!layout.steps.empty()) {
        shape.insert(shape.begin(), std::ssize(layout.steps));
    }
    return shape;
}

io::Shape row_start(const FeatureLayout& layout, int direction, std::int64_t first) {
    return layout.steps.empty() ? io::Shape{first} : io::Shape{direction, first};
}

/// A picture's dataset, and its place in that.
std::pair<const char*, int> picture_place(const FeatureLayout& layout, int picture) {
    return picture < layout.channels ? std::pair("/image", picture)
                                     : std::pair("/filtered", picture - layout.channels);
}

}  // namespace

void FeatureWriter::begin(const FeatureLayout& layout) {
    layout_ = layout;
    io::Hdf5File& file = artifact_.file();
    const std::int64_t bytes = 4 * io::product(features_shape(layout));
    std::error_code unknown;
    if (const std::uintmax_t free =
            std::filesystem::space(file.path().parent_path(), unknown).available;
        bytes >> 24 > 0 && std::cmp_greater(bytes, free)) {
        throw Error(
            fmt::format("{} would take {} MB, and its disk has {} MB free; choose another output, "
                        "or fewer voxels or features",
                        file.path().string(), bytes >> 20, free >> 20));
    }
    artifact_.write_grid("/grid", layout.grid);
    artifact_.write_grid("/input_grid", layout.input_grid);
    file.write_texts("/feature_names", layout.names);
    if (!layout.steps.empty()) {
        std::vector<std::int32_t> steps;
        for (const Index3 step : layout.steps) {
            steps.insert(steps.end(), {step.x, step.y, step.z});
        }
        file.write("/steps", {std::ssize(layout.steps), 3}, steps);
        file.write("/fused_columns", {std::ssize(layout.fused_columns)}, layout.fused_columns);
        file.create_dataset<float>("/fused", {layout.voxels, std::ssize(layout.fused_columns)});
    }
    const auto [start, size] = layout.picture;
    file.create_dataset<float>(
        "/image", {layout.channels, size.z, size.y, size.x},
        layout.is_sparse() ? io::Compression::sparse : io::Compression::none);
    if (layout.further_pictures > 0) {
        file.create_dataset<float>("/filtered", {layout.further_pictures, size.z, size.y, size.x},
                                   io::Compression::sparse);
    }
    file.create_dataset<std::int32_t>("/levels", {layout.channels, layout.voxels});
    file.set_numbers("/image", "start", std::array<std::int64_t, 3>{start.x, start.y, start.z});
    if (!std::isnan(layout.lost_share)) {
        file.set_numbers("/image", "lost_share", std::array{layout.lost_share});
        file.set_number("/image", "has_spacing", layout.has_spacing ? 1 : 0);
        file.set_numbers("/image", "usual_bin_widths", layout.usual_bin_widths);
    }
    if (!layout.source_steps.empty()) {
        file.set_numbers("/image", "source_steps", layout.source_steps);
    }
    file.create_dataset<std::int64_t>("/voxel_index", {layout.voxels});
    file.create_dataset<float>("/features", features_shape(layout));
}

void FeatureWriter::write_rows(int direction, std::int64_t first, std::span<const float> rows) {
    write("/features", row_start(layout_, direction, first), rows);
}

void FeatureWriter::write_voxels(std::int64_t first, std::span<const std::int64_t> indices) {
    write("/voxel_index", {first}, indices);
}

void FeatureWriter::write_fused(std::int64_t first, std::span<const float> rows) {
    write("/fused", {first}, rows);
}

void FeatureWriter::write_levels(int channel, std::int64_t first,
                                 std::span<const std::int32_t> levels) {
    write("/levels", {channel, first}, levels);
}

void FeatureWriter::write_picture_slice(int channel, int slice, std::span<const float> values) {
    const auto [name, place] = picture_place(layout_, channel);
    if (!layout_.is_sparse() && place == channel) {
        write("/image", {channel, slice}, values);
        return;
    }
    if (habitat::is_blank(values)) {
        return;
    }
    const Index3 size{layout_.picture.size.x, layout_.picture.size.y, 1};
    std::vector<float> pixels;
    for (const Box& tile : tiled({{}, size}, {io::sparse_tile, io::sparse_tile, 1})) {
        pixels.clear();
        for (int y = 0; y < tile.size.y; ++y) {
            const auto line =
                values.subspan(linear_index(tile.start + Index3{0, y, 0}, size), tile.size.x);
            pixels.insert(pixels.end(), line.begin(), line.end());
        }
        if (!habitat::is_blank(pixels)) {
            artifact_.file().write_block(name, {place, slice, tile.start.y, tile.start.x},
                                         {1, 1, tile.size.y, tile.size.x}, pixels.data());
        }
    }
}

void FeatureWriter::write_input_picture(const InputPicture& picture) {
    if (picture.channels.empty()) {
        return;
    }
    const auto [start, size] = picture.box;
    io::Hdf5File& file = artifact_.file();
    file.create_dataset<float>("/input_image",
                               {std::ssize(picture.channels), size.z, size.y, size.x});
    file.set_numbers("/input_image", "start",
                     std::array<std::int64_t, 3>{start.x, start.y, start.z});
    for (std::int64_t channel = 0; const Volume<float>& values : picture.channels) {
        write("/input_image", {channel++}, values.values());
    }
}

void FeatureWriter::write_courses(const std::vector<habitat::TimeCourse>& courses) {
    io::Hdf5File& file = artifact_.file();
    for (const habitat::TimeCourse& own : courses) {
        const std::string group = fmt::format("/series_{}", own.channel);
        if (!own.voxels.empty()) {
            file.create_group(group);
            file.write(group + "/times_s", {std::ssize(own.times_s)}, own.times_s);
            file.write(group + "/voxel_index", {std::ssize(own.voxels)}, own.voxels);
            file.write(group + "/signal", {std::ssize(own.voxels), std::ssize(own.times_s)},
                       own.signal);
        }
    }
}

std::vector<habitat::TimeCourse> FeatureReader::read_courses() const {
    const io::Hdf5File& file = artifact_.file();
    std::vector<habitat::TimeCourse> courses;
    for (int channel = 0; channel < layout_.channels; ++channel) {
        if (const std::string group = fmt::format("/series_{}", channel); file.has(group)) {
            const habitat::TimeCourse& own =
                courses.emplace_back(channel, file.read<double>(group + "/times_s"),
                                     file.read<std::int64_t>(group + "/voxel_index"),
                                     file.read<float>(group + "/signal"));
            artifact_.require(own.signal.size() == own.voxels.size() * own.times_s.size(), group);
        }
    }
    return courses;
}

FeatureReader::FeatureReader(const std::filesystem::path& path, Kind kind, gpu::SharedRows on_card)
    : artifact_(path, kind), card_rows_(std::move(on_card)) {
    const io::Hdf5File& file = artifact_.file();
    layout_.grid = artifact_.read_grid("/grid");
    layout_.input_grid = artifact_.read_grid("/input_grid");
    layout_.names = file.read_texts("/feature_names");
    const io::Shape voxels = file.shape("/voxel_index");
    artifact_.require(
        voxels.size() == 1 && voxels[0] > 0 && voxels[0] <= voxel_count(layout_.grid.size),
        "/voxel_index");
    layout_.voxels = voxels[0];
    if (kind == Kind::directions) {
        const std::vector<std::int32_t> steps = file.read<std::int32_t>("/steps");
        for (std::size_t at = 0; at + 2 < steps.size(); at += 3) {
            layout_.steps.push_back({steps[at], steps[at + 1], steps[at + 2]});
        }
        layout_.fused_columns = file.read<std::int32_t>("/fused_columns");
        const auto is_column = [&](std::int32_t column) {
            return column >= 0 && column < std::ssize(layout_.names);
        };
        artifact_.require(
            !layout_.steps.empty() && std::ranges::all_of(layout_.fused_columns, is_column),
            "/steps");
    }
    artifact_.require(!layout_.names.empty() && file.shape("/features") == features_shape(layout_),
                      "/features");

    const io::Shape picture = file.shape("/image");
    artifact_.require(picture.size() == 4 && picture[0] >= 1 && picture[0] <= 64, "/image");
    layout_.channels = static_cast<int>(picture[0]);
    if (file.has_attribute("/image", "lost_share")) {
        std::array<double, 1> lost{};
        std::array<double, 1> spaced{};
        layout_.usual_bin_widths.resize(layout_.channels);
        file.read_numbers("/image", "lost_share", lost);
        file.read_numbers("/image", "has_spacing", spaced);
        file.read_numbers("/image", "usual_bin_widths", layout_.usual_bin_widths);
        layout_.lost_share = lost.front();
        layout_.has_spacing = spaced.front() != 0;
    }
    if (file.has_attribute("/image", "source_steps")) {
        layout_.source_steps.resize(layout_.channels);
        file.read_numbers("/image", "source_steps", layout_.source_steps);
        artifact_.require(std::ranges::all_of(layout_.source_steps,
                                              [](double step) { return step >= 1 && step <= 100; }),
                          "/image");
    }
    layout_.picture = artifact_.read_box("/image", layout_.grid);
    if (file.has("/filtered")) {
        const io::Shape further = file.shape("/filtered");
        artifact_.require(further.size() == 4 && further[0] <= 1 << 16 &&
                              std::equal(further.begin() + 1, further.end(), picture.begin() + 1),
                          "/filtered");
        layout_.further_pictures = static_cast<int>(further[0]);
    }
}

void FeatureReader::read_rows(int direction, std::int64_t first, std::span<float> rows) const {
    read("/features", row_start(layout_, direction, first), rows);
}

std::vector<std::int64_t> FeatureReader::read_voxels(std::int64_t first, std::int64_t count) const {
    std::vector<std::int64_t> indices(count);
    read("/voxel_index", {first}, std::span(indices));
    const Index3 size = layout_.grid.size;
    const Box& picture = layout_.picture;
    bool sound = std::ranges::is_sorted(indices) &&
                 (count == 0 || (indices.front() >= 0 && indices.back() < voxel_count(size)));
    // The first and the last voxel of each line decide whether all lie in the picture.
    for (auto line = indices.begin(); sound && line != indices.end();) {
        const auto next = std::lower_bound(line, indices.end(), *line - *line % size.x + size.x);
        sound = is_inside(position_of(*line, size) - picture.start, picture.size) &&
                is_inside(position_of(*(next - 1), size) - picture.start, picture.size);
        line = next;
    }
    artifact_.require(sound, "/voxel_index");
    return indices;
}

std::vector<float> FeatureReader::read_fused(std::int64_t first, std::int64_t count) const {
    std::vector<float> rows(count * layout_.fused_columns.size());
    read("/fused", {first}, std::span(rows));
    return rows;
}

std::vector<std::int32_t> FeatureReader::read_levels(int channel, std::int64_t first,
                                                     std::int64_t count) const {
    std::vector<std::int32_t> levels(count);
    read("/levels", {channel, first}, std::span(levels));
    return levels;
}

Volume<float> FeatureReader::read_picture(int channel, const Box& box) const {
    Volume<float> values(box.size);
    const Index3 start = box.start - layout_.picture.start;
    const auto [name, place] = picture_place(layout_, channel);
    artifact_.file().read_block(name, {place, start.z, start.y, start.x},
                                {1, box.size.z, box.size.y, box.size.x}, values.values().data());
    return values;
}

InputPicture FeatureReader::read_input_picture() const {
    if (!artifact_.file().has("/input_image")) {
        return {};
    }
    const io::Shape shape = artifact_.file().shape("/input_image");
    artifact_.require(shape.size() == 4 && shape[0] == layout_.channels, "/input_image");
    InputPicture picture{artifact_.read_box("/input_image", layout_.input_grid), {}};
    artifact_.require(voxel_count(picture.box.size) <= InputPicture::most_values / shape[0],
                      "/input_image");
    for (int channel = 0; channel < layout_.channels; ++channel) {
        read("/input_image", {channel}, picture.channels.emplace_back(picture.box.size).values());
    }
    return picture;
}

std::vector<float> FeatureReader::read_picture_slice(int channel, int slice) const {
    std::vector<float> values(std::int64_t{layout_.picture.size.x} * layout_.picture.size.y);
    const auto [name, place] = picture_place(layout_, channel);
    read(name, {place, slice}, std::span(values));
    return values;
}

}  // namespace chasm::pipeline
