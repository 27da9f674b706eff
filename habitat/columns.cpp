#include "habitat/columns.hpp"

#include <map>
#include <tuple>

#include "core/problems.hpp"
#include "gpu/rows.hpp"

namespace chasm::habitat {
namespace {

void warn_about_caveats(const FeatureSources::OfChannel& source, const std::string& image,
                        const Settings& settings, std::size_t channel,
                        const std::vector<Column>& columns, const Context& context) {
    for (const windowing::Family& family : families()) {
        std::vector<int> features;
        for (const Column& column : columns) {
            if (column.channel == channel && column.family == &family) {
                features.push_back(column.feature);
            }
        }
        if (family.caveats != nullptr && !source.levels.levels.values().empty()) {
            for (const windowing::Caveat& caveat :
                 family.caveats(source.levels, source.scales.front().shape, features)) {
                context.warn(
                    caveat.text(image, key_in(settings.channels[channel], "haralick.levels")));
            }
        }
    }
}

}  // namespace

FeatureSources::FeatureSources(PreparedCase& subject, const Settings& settings,
                               const Context& context) {
    Index3 reach;
    std::vector<bool> needs_values(settings.channels.size());
    const std::vector<Column> columns = columns_of(settings);
    subject.outline = {};
    for (const Column& column : columns) {
        const Texture& texture = settings.channels[column.channel].texture;
        const windowing::Window window = texture.widest_on(subject.grid);
        const Index3 own = column.family->reach(window).voxels;

        const bool plain = column.facts().input == windowing::Input::values;
        needs_values[column.channel] =
            needs_values[column.channel] || plain || column.facts().takes_values;
        reach = plain ? reach : max_each(reach, own);
    }
    mosaic = subject.mosaic;
    const Box box = clipped(grown(bounding_box(subject.region), reach), subject.region.size());
    region = subject.region.cropped(box);
    start_in_values = box.start;
    prepared_start = subject.box.start;
    voxel_mm3 = voxel_volume(subject.grid);
    Problems problems;
    for (std::size_t channel = 0; channel < settings.channels.size(); ++channel) {
        context.check();
        OfChannel& own = channels.emplace_back();
        own.scales = settings.channels[channel].texture.scales_on(subject.grid);
        problems.attempt(
            [&] { own.levels = level_channel(subject, channel, settings, reach, context); });
        if (!own.levels.levels.values().empty() && own.levels.lowest == own.levels.highest) {
            context.warn(subject.channels[channel].name +
                         " is constant around the region, so it shows no habitats");
        }
        warn_about_caveats(own, subject.channels[channel].name, settings, channel, columns,
                           context);
        own.energy_shift = settings.channels[channel].texture.energy_shift;
        Volume<double> values = std::move(subject.channels[channel].values);
        own.values = needs_values[channel] ? std::move(values) : Volume<double>();
    }
    subject.region = {};
    problems.throw_if_any<Error>();
}

ColumnMapper::ColumnMapper(const FeatureSources& sources, const std::vector<Column>& columns,
                           std::optional<int> direction, const Execution& execution)
    : region_(sources.region), columns_(columns.size()) {
    std::map<std::tuple<std::size_t, const windowing::Family*, std::size_t>, Block> blocks;
    for (std::size_t place = 0; place < columns.size(); ++place) {
        const Column& column = columns[place];
        Block& block = blocks[{column.channel, column.family, column.scale}];
        block.features.push_back(column.feature);
        block.columns.push_back(place);
    }
    for (auto& [key, block] : blocks) {
        const Column& column = columns[block.columns.front()];
        const FeatureSources::OfChannel& channel = sources.channels[column.channel];
        windowing::Window window = channel.scales[column.scale];
        if (direction && column.facts().input != windowing::Input::values) {
            window.steps = {window.steps.at(*direction)};
        }
        block.mapper = column.family->make_mapper(
            {sources.region, channel.levels, channel.values, sources.start_in_values,
             sources.voxel_mm3, channel.energy_shift},
            window, block.features, execution);
        blocks_.push_back(std::move(block));
    }
}

std::span<float> ColumnMapper::room_for(std::size_t voxels, std::span<float> place) {
    if (place.empty()) {
        rows_.resize(voxels * columns_);
        place = rows_;
    }
    return place.first(voxels * columns_);
}

void ColumnMapper::spread(const Block& block, std::span<float> rows) const {
    auto next = part_.begin();
    for (std::size_t row = 0; row < rows.size(); row += columns_) {
        for (const std::size_t column : block.columns) {
            rows[row + column] = *next++;
        }
    }
}

std::span<const float> ColumnMapper::compute(const Box& box, std::span<float> place) {
    const std::size_t voxels = count_region(region_, box);
    const std::span<float> rows = room_for(voxels, place);
    if (blocks_.size() == 1) {
        blocks_.front().mapper->compute(box, rows);
        return rows;
    }
    for (const Block& block : blocks_) {
        part_.resize(voxels * block.columns.size());
        block.mapper->compute(box, part_);
        spread(block, rows);
    }
    return rows;
}

std::span<const float> ColumnMapper::compute(const Box& box, std::span<float> place,
                                             gpu::Rows& card, std::int64_t first, bool to_host) {
    const std::int64_t voxels = count_region(region_, box);
    const std::span<float> rows = room_for(to_host ? voxels : 0, place);
    if (voxels == 0 ||
        (blocks_.size() == 1 && blocks_.front().mapper->compute_on_card(box, card, first, rows))) {
        return rows;
    }
    for (const Block& block : blocks_) {
        gpu::Rows part(card.resources(), voxels, static_cast<int>(block.columns.size()));
        part_.resize(voxels * block.columns.size());
        if (!block.mapper->compute_on_card(box, part, 0, to_host ? part_ : std::span<float>())) {
            block.mapper->compute(box, part_);
            part.upload(0, part_);
        }
        card.copy(first, part, {}, block.columns);
        spread(block, rows);
    }
    return rows;
}

}  // namespace chasm::habitat
