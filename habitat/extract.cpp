#include "habitat/extract.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <utility>

#include "core/portable_math.hpp"
#include "gpu/rows.hpp"
#include "habitat/cards.hpp"
#include "habitat/columns.hpp"
#include "habitat/filtered.hpp"
#include "habitat/scaled_case.hpp"

namespace chasm::habitat {
namespace {

/// Warns where a channel's windows are far from cubes, or see few of its own voxels.
void warn_about_windows(const PreparedCase& subject, const Settings& settings,
                        const Context& context) {
    for (std::size_t channel = 0; channel < subject.channels.size(); ++channel) {
        const Channel& wanted = settings.channels[channel];
        // Coherence gives texture that comes from interpolation little weight.
        const bool weighed = settings.weighs_by_coherence();
        const windowing::Window scale =
            std::ranges::min(wanted.texture.scales_on(subject.grid), {}, &windowing::Window::side);
        const std::array<double, 9>& steps = subject.channels[channel].to_source.matrix;
        std::vector<double> millimetres;
        std::vector<double> voxels;
        for (int axis = 0; axis < 3 && has_texture(wanted); ++axis) {
            if (scale.reach()[axis] > 0 && subject.grid.size[axis] > 1) {
                millimetres.push_back(scale.side * subject.grid.spacing.at(axis));
                voxels.push_back(scale.side * portable::length(steps.at(axis), steps.at(3 + axis),
                                                               steps.at(6 + axis)));
            }
        }
        const std::string span =
            fmt::format("{}window {} spans {:.3g} mm, or {:.2g} original voxels",
                        wanted.name.empty() ? "" : "in channel " + wanted.name + ", ", scale.side,
                        fmt::join(millimetres, " x "), fmt::join(voxels, " x "));
        if (!weighed && !voxels.empty() && 2 * std::ranges::min(voxels) < scale.side) {
            context.warn(
                span +
                ", so much of its texture comes from interpolation; use a wider window or a "
                "coarser grid");
        } else if (millimetres.size() == 3 &&
                   std::ranges::max(millimetres) > 1.5 * std::ranges::min(millimetres)) {
            context.warn(
                span +
                ", so its directions see different scales; use 2D windows on thick slices, or set "
                "preprocess.resample_mm");
        }
    }
}

std::vector<double> source_steps_of(const PreparedCase& subject, const Settings& settings) {
    const windowing::WindowShape plane = first_textured(settings).texture.plane_on(subject.grid);
    const Index3 reach = windowing::Window{.side = 3, .shape = plane}.reach();
    std::vector<double> steps;
    for (const PreparedChannel& channel : subject.channels) {
        const std::array<double, 9>& matrix = channel.to_source.matrix;
        double least = 1;
        for (int axis = 0; axis < 3; ++axis) {
            const double squares = matrix.at(axis) * matrix.at(axis) +
                                   matrix.at(3 + axis) * matrix.at(3 + axis) +
                                   matrix.at(6 + axis) * matrix.at(6 + axis);
            least = reach[axis] > 0 ? std::min(least, squares) : least;
        }
        steps.push_back(least < 0.9 ? std::min(1 / std::sqrt(least), 100.0) : 1);
    }
    return std::ranges::max(steps) > 1 ? steps : std::vector<double>{};
}

void write_picture(const PreparedCase& subject, const Box& box, FeatureSink& sink) {
    Volume<float> slice({box.size.x, box.size.y, 1}, NAN);
    const Index3 start = box.start - subject.box.start;
    const auto for_each_line = [&](int z, const auto& visit) {
        for (const Mosaic::Part& part : subject.mosaic.parts()) {
            const Box own =
                clipped({part.box.start - start - Index3{0, 0, z}, part.box.size}, slice.size());
            for (int y = 0; y < own.size.y && own.size.x > 0 && own.size.z > 0; ++y) {
                const Index3 at = own.start + Index3{0, y, 0};
                visit(at, start + at + Index3{0, 0, z} + part.shift(), own.size.x);
            }
        }
    };
    for (int channel = 0; channel < std::ssize(subject.channels); ++channel) {
        const Volume<double>& values = subject.channels[channel].values;
        // Rings must leave these out.
        const Mask& hidden = subject.channels[channel].out_of_range;
        for (int z = 0; z < box.size.z; ++z) {
            for_each_line(z, [&](Index3 at, Index3 from, int length) {
                std::copy_n(&values[from], length, &slice[at]);
                for (Index3 step; step.x < length && !hidden.values().empty(); ++step.x) {
                    slice[at + step] = hidden[from + step] != 0 ? NAN : slice[at + step];
                }
            });
            sink.write_picture_slice(channel, z, slice.values());
            for_each_line(z, [&](Index3 at, Index3 /*from*/, int length) {
                std::fill_n(&slice[at], subject.mosaic.moves() ? length : 0, NAN);
            });
        }
    }
}

/// Of a voxel: the faces of its windows, for each direction.
std::int64_t voxel_cost(const Settings& settings, const Grid& grid) {
    std::int64_t cost = 0;
    for (const Channel& channel : settings.channels) {
        for (const windowing::Window& scale : channel.texture.scales_on(grid)) {
            cost += std::ssize(scale.steps) * scale.side *
                    (scale.shape == windowing::WindowShape::cube ? scale.side : 1);
        }
    }
    return cost;
}

/// As many voxels as fit a part of the memory and take about a second. On the CPU, few enough to
/// stay in the caches: fresh memory costs as much as small windows do, and large ones lose more at
/// a chunk's end.
std::int64_t chunk_voxels(std::int64_t cost, std::int64_t columns, const Context& context) {
    const Execution& execution = context.execution;
    std::int64_t by_time = (std::int64_t{1} << 26) *
                           (execution.backend == Backend::cuda ? 32 : execution.threads) / cost;
    by_time /= execution.backend == Backend::reference ? 1024 : 1;
    const std::int64_t cpu_megabytes =
        execution.threads * std::clamp<std::int64_t>(cost / 18, 1, 8);
    const std::int64_t bytes =
        std::min(context.memory_bytes / 8,
                 execution.backend == Backend::cuda ? 128 << 20 : cpu_megabytes << 20);
    return std::max<std::int64_t>(std::min(by_time, bytes / (4 * columns + 12)), 64);
}

template <class T, class Value>
std::vector<T> at_region_voxels(const Mask& region, const Box& box, const Value& value_at) {
    std::vector<T> values(count_region(region, box));
    T* next = values.data();
    for_each_in(region, box, [&](Index3 at, std::int64_t index) { *next++ = value_at(at, index); });
    return values;
}

std::vector<std::int64_t> voxels_in(const FeatureSources& sources, const Box& chunk,
                                    Index3 grid_size) {
    const bool moved = sources.mosaic.moves();
    std::size_t hint = 0;
    return at_region_voxels<std::int64_t>(
        sources.region, chunk, [&](Index3 at, std::int64_t /*index*/) {
            const Index3 place = sources.start_in_values + at;
            return linear_index(
                sources.prepared_start + (moved ? sources.mosaic.source_of(place, hint) : place),
                grid_size);
        });
}

/// Puts rows that come in the order of a mosaic into that of the grid.
class RowOrder {
public:
    RowOrder(const FeatureSources& sources, Index3 grid_size) {
        if (sources.mosaic.moves()) {
            rows_ = voxels_in(sources, sources.region.box(), grid_size);
            std::vector<std::int64_t> sorted = rows_;
            std::ranges::sort(sorted);
            for (std::int64_t& row : rows_) {
                row = std::ranges::lower_bound(sorted, row) - sorted.begin();
            }
        }
    }

    bool is_same() const { return rows_.empty(); }

    /// Calls `write(first row, values)` for each run of them.
    template <class T, class Write>
    void put(std::int64_t first, std::span<const T> values, std::size_t width,
             const Write& write) const {
        const std::size_t count = values.size() / width;
        for (std::size_t start = 0, end = is_same() ? count : 1; start < count; start = end++) {
            while (end < count && rows_[first + end] == rows_[first + end - 1] + 1) {
                ++end;
            }
            write(is_same() ? first : rows_[first + start],
                  values.subspan(start * width, (end - start) * width));
        }
    }

private:
    std::vector<std::int64_t> rows_;
};

void write_voxels(const FeatureSources& sources, const RowOrder& order, Index3 grid_size,
                  FeatureSink& sink) {
    std::int64_t first = 0;
    for (const Box& chunk : raster_chunks(sources.region.box(), 1 << 18)) {
        const std::vector<std::int64_t> indices = voxels_in(sources, chunk, grid_size);
        order.put<std::int64_t>(first, indices, 1,
                                [&](std::int64_t row, auto run) { sink.write_voxels(row, run); });
        for (int channel = 0; channel < std::ssize(sources.channels); ++channel) {
            const windowing::LevelImage& image = sources.channels[channel].levels;
            // A rounded level has another value in each case, so region features would not compare.
            order.put<std::int32_t>(
                first,
                image.rounded || image.levels.values().empty()
                    ? std::vector(indices.size(), windowing::no_level)
                    : at_region_voxels<std::int32_t>(sources.region, chunk,
                                                     [&](Index3 /*at*/, std::int64_t index) {
                                                         return image.levels.values()[index];
                                                     }),
                1, [&](std::int64_t row, auto run) { sink.write_levels(channel, row, run); });
        }
        first += std::ssize(indices);
    }
}

/// The rows of a few voxels amid the region.
std::vector<float> sample_rows(const FeatureSources& sources, const std::vector<Column>& columns,
                               const Execution& execution) {
    const Mask& region = sources.region;
    const auto middle = region.values().begin() + std::ssize(region.values()) / 2;
    auto voxel = std::find(middle, region.values().end(), 1);
    voxel = voxel == region.values().end() ? std::ranges::max_element(region.values()) : voxel;
    const Box box = clipped(
        {position_of(voxel - region.values().begin(), region.size()), {40, 4, 1}}, region.size());
    ColumnMapper mapper(sources, columns, std::nullopt, execution);
    const std::span<const float> rows = mapper.compute(box);
    return {rows.begin(), rows.end()};
}

/// Sets the layout's steps and fused columns, and returns those columns.
std::vector<Column> set_directions(const std::vector<Column>& columns, const Settings& settings,
                                   FeatureLayout& layout) {
    std::vector<Column> fused;
    for (std::size_t place = 0; place < columns.size(); ++place) {
        const Column& column = columns[place];
        if (!column.facts().averages_exactly || settings.channels[column.channel].texture.merged) {
            layout.fused_columns.push_back(static_cast<std::int32_t>(place));
            fused.push_back(column);
        }
        if (column.facts().input != windowing::Input::values) {
            const auto steps =
                settings.channels[column.channel].texture.widest_on(layout.grid).steps;
            expect(layout.steps.empty() || layout.steps == steps,
                   "all channels have the same directions");
            layout.steps = steps;
        }
    }
    expect(!layout.steps.empty(), "some feature has directions");
    return fused;
}

/// Computes the averaged rows into a table on the card, and hands that to the sink. Returns false
/// if there is no room for it, and the rows must be streamed.
bool compute_on_card(const FeatureSources& sources, const std::vector<Column>& columns,
                     const std::vector<Box>& chunks, std::int64_t voxels, const Context& context,
                     FeatureSink& sink) {
    const std::shared_ptr<gpu::Rows> card =
        sink.keeps() == Keep::on_host || !has_one_card(context)
            ? nullptr
            : gpu::make_rows(context.execution, voxels, static_cast<int>(columns.size()),
                             gpu::Stay::for_later);
    return card && gpu::if_it_fits([&] {
               ColumnMapper mapper(sources, columns, std::nullopt, context.execution);
               const bool to_host = sink.keeps() == Keep::on_both;
               const Progress progress = context.progress("features");
               std::int64_t first = 0;
               for (const Box& chunk : chunks) {
                   const std::span<const float> rows =
                       mapper.compute(chunk, sink.place_of_rows(0, first), *card, first, to_host);
                   if (to_host) {
                       sink.write_rows(0, first, rows);
                   }
                   first += count_region(sources.region, chunk);
                   progress(static_cast<double>(first) / static_cast<double>(voxels));
               }
               sink.write_card_rows(card);
               return true;
           });
}

}  // namespace

void extract(PreparedCase subject, const Settings& settings, const Context& context,
             FeatureSink& sink, Directions directions) {
    require_prepared_for(subject, settings);
    warn_about_windows(subject, settings, context);
    const std::vector<Column> columns = columns_of(settings);
    FeatureLayout layout{subject.grid,
                         subject.input_grid,
                         feature_names(settings),
                         count_region(subject.region, subject.region.box()),
                         subject.picture(),
                         static_cast<int>(subject.channels.size())};
    const std::int64_t cost = voxel_cost(settings, subject.grid);
    const bool has_windows = std::ranges::any_of(settings.channels, has_texture);
    layout.source_steps = source_steps_of(subject, settings);
    layout.lost_share = subject.lost_share;
    layout.has_spacing = subject.has_spacing;
    std::ranges::transform(subject.channels, std::back_inserter(layout.usual_bin_widths),
                           &PreparedChannel::usual_bin_width);
    layout.further_pictures = further_pictures(settings);
    const bool apart = directions == Directions::apart;
    const std::vector<Column> averaged =
        apart ? set_directions(columns, settings, layout) : columns;
    sink.begin(layout);
    write_picture(subject, layout.picture, sink);
    write_further_pictures(subject, layout.picture, settings, context, sink);
    sink.write_courses(std::exchange(subject.courses, {}));
    if (!subject.input_region.empty()) {
        sink.write_input_region(std::exchange(subject.input_region, {}));
    }

    const FeatureSources sources(subject, settings, context);
    const RowOrder order(sources, layout.grid.size);
    write_voxels(sources, order, layout.grid.size, sink);
    const LargeStep step{
        LargeStep::Kind::features,
        has_windows ? 8e-9 * static_cast<double>(cost * layout.voxels) : 0,
        [&](const Execution& where) { return sample_rows(sources, columns, where); }};
    run_step(step, context, [&](const Context& there) {
        const std::vector<Box> chunks =
            raster_chunks(sources.region.box(), chunk_voxels(cost, std::ssize(columns), there));
        if (!apart && order.is_same() &&
            compute_on_card(sources, columns, chunks, layout.voxels, there, sink)) {
            return;
        }
        const auto passes = static_cast<int>(layout.steps.size()) + (averaged.empty() ? 0 : 1);
        const Progress progress = there.progress("features");
        for (int pass = 0; pass < passes; ++pass) {
            const auto direction =
                pass < std::ssize(layout.steps) ? std::optional(pass) : std::nullopt;
            const std::vector<Column>& own = direction ? columns : averaged;
            const bool fused = apart && !direction;
            ColumnMapper mapper(sources, own, direction, there.execution);
            std::int64_t first = 0;
            for (const Box& chunk : chunks) {
                const std::span<const float> rows = mapper.compute(
                    chunk, fused || !order.is_same() ? std::span<float>()
                                                     : sink.place_of_rows(pass, first));
                order.put(first, rows, own.size(),
                          [&](std::int64_t row, std::span<const float> run) {
                              fused ? sink.write_fused(row, run) : sink.write_rows(pass, row, run);
                          });
                first += std::ssize(rows) / std::ssize(own);
                progress((pass + static_cast<double>(first) / static_cast<double>(layout.voxels)) /
                         passes);
            }
        }
    });
}

FeatureMaps extract(PreparedCase subject, const Settings& settings, const Context& context) {
    return extract(std::move(subject), settings, context, Keep::on_host);
}

FeatureMaps extract(PreparedCase subject, const Settings& settings, const Context& context,
                    Keep keep) {
    FeatureMaps maps(keep);
    extract(std::move(subject), settings, context, maps);
    return maps;
}

void average_directions(const CaseFeatures& apart, FeatureSink& sink, const Context& context) {
    FeatureLayout layout = apart.layout();
    const auto directions = static_cast<int>(std::exchange(layout.steps, {}).size());
    const std::vector<std::int32_t> columns = std::exchange(layout.fused_columns, {});
    expect(directions > 0, "the directions are apart");
    sink.begin(layout);
    sink.write_input_picture(apart.read_input_picture());
    sink.write_courses(apart.read_courses());
    if (const InputRegion region = apart.read_input_region(); !region.empty()) {
        sink.write_input_region(region);
    }
    for_each_voxel({{}, {1, layout.picture.size.z, layout.channels + layout.further_pictures}},
                   [&](Index3 at) {
                       sink.write_picture_slice(at.z, at.y, apart.read_picture_slice(at.z, at.y));
                   });
    const Progress progress = context.progress("features");
    apart.for_each_run([&](std::int64_t first, std::span<const std::int64_t> voxels) {
        const std::int64_t count = std::ssize(voxels);
        std::vector<float> mean(count * layout.names.size());
        std::vector<float> each(mean.size() * directions);
        for (int direction = 0; direction < directions; ++direction) {
            apart.read_rows(direction, first,
                            std::span(each).subspan(direction * mean.size(), mean.size()));
        }
        windowing::average_directions(each, mean, context.execution.backend);
        const std::vector<float> fused = apart.read_fused(first, count);
        for (std::size_t at = 0; at < fused.size(); ++at) {
            mean[at / columns.size() * layout.names.size() + columns[at % columns.size()]] =
                fused[at];
        }
        sink.write_rows(0, first, mean);
        sink.write_voxels(first, voxels);
        for (int channel = 0; channel < layout.channels; ++channel) {
            sink.write_levels(channel, first, apart.read_levels(channel, first, count));
        }
        progress(static_cast<double>(first + count) / static_cast<double>(layout.voxels));
    });
}

void require_room_to_smooth(const PreparedCase& subject, const Settings& settings,
                            const Context& context) {
    if (settings.scaling.smooth_mm > 0) {
        const Box box = subject.mosaic.moves() ? subject.region.box() : subject.picture();
        Mask footprint({subject.region.size().x, subject.region.size().y, 1});
        for_each_voxel(subject.region.box(),
                       [&](Index3 at) { footprint[{at.x, at.y, 0}] |= subject.region[at]; });
        require_room_to_smooth(
            filters::SliceSmoother(subject.grid, box, footprint, columns_of(settings).size(),
                                   settings.scaling.smooth_mm, context.threads())
                .bytes(),
            context);
    }
}

bool try_extract(PreparedCase subject, const Settings& settings, const Context& context) {
    require_prepared_for(subject, settings);
    warn_about_windows(subject, settings, context);
    const FeatureSources sources(subject, settings, context);
    const std::vector<Column> columns = columns_of(settings);
    ColumnMapper mapper(sources, columns, std::nullopt, context.execution);
    // The first chunk with a region voxel nearly always settles it.
    return std::ranges::any_of(raster_chunks(sources.region.box(), 1024), [&](const Box& chunk) {
        context.check();
        std::span<const float> rows = mapper.compute(chunk);
        while (!rows.empty() && !has_features(rows.first(columns.size()))) {
            rows = rows.subspan(columns.size());
        }
        return !rows.empty();
    });
}

}  // namespace chasm::habitat
