#include "habitat/training_set.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "core/parallel.hpp"
#include "gpu/rows.hpp"
#include "habitat/pool.hpp"
#include "habitat/quota.hpp"

namespace chasm::habitat {
namespace {

std::int64_t block_rows(int features) {
    return std::max((1 << 17) / features, 1);
}

std::vector<float> read_usable(const ReadRows& read, std::int64_t first, std::int64_t count,
                               int features, const Context& context) {
    context.check();
    std::vector<float> rows(count * features);
    read(first, rows);
    if (!has_features(rows)) {
        auto kept = rows.begin();
        for (auto row = rows.begin(); row != rows.end(); row += features) {
            if (has_features({row, row + features})) {
                kept = kept == row ? row + features : std::copy_n(row, features, kept);
            }
        }
        rows.erase(kept, rows.end());
    }
    return rows;
}

}  // namespace

std::vector<std::int64_t> count_usable(const RowFile& file, int features,
                                       const gpu::SharedRows& kept, const Context& context) {
    const auto gaps = gpu::if_it_fits([&] {
        return kept && context.execution.backend == Backend::cuda
                   ? std::optional(kept->rows_with_gaps())
                   : std::nullopt;
    });
    const ReadRows read = file.open(context);
    std::vector<std::int64_t> usable;
    for (std::int64_t first = 0; first < file.rows; first += block_rows(features)) {
        const std::int64_t rows = std::min(block_rows(features), file.rows - first);
        usable.push_back(gaps ? rows - (std::ranges::lower_bound(*gaps, first + rows) -
                                        std::ranges::lower_bound(*gaps, first))
                              : std::ssize(read_usable(read, first, rows, features, context)) /
                                    features);
    }
    return usable;
}

gpu::SharedRows rows_on_card(const CaseFeatures& features, const Context& context) {
    if (gpu::SharedRows kept = features.card_rows();
        kept && context.execution.backend == Backend::cuda) {
        return kept;
    }
    const FeatureLayout& layout = features.layout();
    const auto columns = static_cast<int>(layout.names.size());
    const std::shared_ptr<gpu::Rows> rows =
        gpu::make_rows(context.execution, layout.voxels, columns);
    const std::int64_t run = som::piece_samples(columns);
    Buffer<float> values;
    for (std::int64_t first = 0; rows && first < layout.voxels; first += run) {
        context.check();
        values.resize(std::min(run, layout.voxels - first) * columns);
        features.read_rows(0, first, values);
        rows->upload(first, values);
    }
    return rows;
}

RowFile rows_of(const CaseFeatures& features, const Context& context) {
    RowFile file{features.layout().voxels,
                 [&features](const Context& /*any*/) -> ReadRows {
                     return [&features](std::int64_t first, std::span<float> rows) {
                         features.read_rows(0, first, rows);
                     };
                 },
                 [&features](const Context& there) { return rows_on_card(features, there); }};
    file.usable = count_usable(file, static_cast<int>(features.layout().names.size()),
                               features.card_rows(), context);
    return file;
}

TrainingSet::TrainingSet(std::vector<RowFile> files, int features, std::int64_t max_samples,
                         std::uint64_t seed, const Context& context, bool equal)
    : context_(context), files_(std::move(files)), features_(features), usable_(files_.size()) {
    for (std::size_t file = 0; file < files_.size(); ++file) {
        RowFile& own = files_[file];
        std::int64_t first = 0;
        for (const std::int64_t usable : own.usable.empty()
                                             ? count_usable(own, features, nullptr, context)
                                             : std::move(own.usable)) {
            blocks_.push_back({file, first, std::min(block_rows(features), own.rows - first),
                               usable_[file], usable});
            usable_[file] += usable;
            first += block_rows(features);
        }
    }
    quotas_ = equal ? balanced_quotas(usable_, max_samples) : equal_quotas(usable_, max_samples);
    for (std::size_t file = 0; file < files_.size(); ++file) {
        // Seeded by its size, a file's draw depends neither on the others nor on its name.
        draws_.push_back(
            quotas_[file] == usable_[file]
                ? Shuffle::identity(usable_[file])
                : Shuffle(usable_[file], Random(seed).stream("samples").stream(usable_[file])));
    }
    for (std::size_t file = 0; file < files_.size() && max_samples <= 1 << 20; ++file) {
        std::vector<std::int64_t>& rows =
            drawn_more_.emplace_back(usable_[file] > 0 ? quotas_[file] % usable_[file] : 0);
        for (std::int64_t at = 0; at < std::ssize(rows); ++at) {
            rows[at] = draws_[file].position_of(at);
        }
        std::ranges::sort(rows);
    }
    std::exclusive_scan(quotas_.begin(), quotas_.end(), std::back_inserter(first_samples_),
                        std::int64_t{0});
    parallel_ranges(std::ssize(blocks_), 16, context.threads(),
                    [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                        for (Block& block : std::span(blocks_).subspan(begin, end - begin)) {
                            // Only a file of several blocks needs its draw to tell how many each
                            // gives.
                            const bool only = block.usable == usable_[block.file];
                            const std::vector<std::int64_t> times =
                                only ? std::vector{quotas_[block.file]}
                                     : times_drawn(block.file, block.first_usable, block.usable);
                            block.samples = std::reduce(times.begin(), times.end());
                        }
                    });
    for (Block& block : blocks_) {
        block.first_sample = std::exchange(count_, count_ + block.samples);
    }
    std::erase_if(blocks_, [](const Block& block) { return block.samples == 0; });
}

std::vector<std::int64_t> TrainingSet::times_drawn(std::size_t file, std::int64_t first,
                                                   std::int64_t count) const {
    if (count == 0) {
        return {};
    }
    std::vector times(count, quotas_[file] / usable_[file]);
    if (!drawn_more_.empty()) {
        for (auto row = std::ranges::lower_bound(drawn_more_[file], first);
             row != drawn_more_[file].end() && *row < first + count; ++row) {
            ++times[*row - first];
        }
        return times;
    }
    // The rows that the shuffle puts first are drawn once more. It is asked the shorter way round.
    const std::int64_t more = quotas_[file] % usable_[file];
    for (std::int64_t at = 0; at < std::min(more, count); ++at) {
        if (more >= count) {
            times[at] += draws_[file](first + at) < more ? 1 : 0;
        } else if (const std::int64_t row = draws_[file].position_of(at) - first;
                   row >= 0 && row < count) {
            ++times[row];
        }
    }
    return times;
}

std::vector<std::int64_t> TrainingSet::drawn_rows(std::size_t file, const gpu::Rows& rows) const {
    std::vector<std::int64_t> drawn;
    if (quotas_[file] == rows.count() && usable_[file] == rows.count()) {
        return drawn;
    }
    const std::vector<std::int64_t> gaps = rows.rows_with_gaps();
    const std::vector<std::int64_t> times = times_drawn(file, 0, usable_[file]);
    auto gap = gaps.begin();
    for (std::int64_t row = 0; row < rows.count(); ++row) {
        if (gap != gaps.end() && *gap == row) {
            ++gap;
        } else {
            drawn.insert(drawn.end(), times.at(row - (gap - gaps.begin())), row);
        }
    }
    return drawn;
}

gpu::SharedRows TrainingSet::gather_on_card(const Context& context) const {
    return gpu::if_it_fits([&]() -> gpu::SharedRows {
        const std::shared_ptr<gpu::Rows> all = gpu::make_rows(context.execution, count_, features_);
        std::int64_t first = 0;
        for (std::size_t file = 0; all && file < files_.size(); first += quotas_[file++]) {
            context.check();
            if (quotas_[file] == 0) {
                continue;
            }
            const gpu::SharedRows rows =
                files_[file].on_card ? files_[file].on_card(context) : nullptr;
            if (!rows) {
                return nullptr;
            }
            all->copy(first, *rows, drawn_rows(file, *rows));
        }
        return all;
    });
}

std::vector<float> TrainingSet::gather(const Context& context) const {
    std::vector<float> all;
    all.reserve(count_ * features_);
    if (files_.size() == 1) {
        OpenFile open;
        read(0, count_, open, context, all);
        return all;
    }
    map_cases(
        context, files_.size(), "",
        [&](std::size_t file, const Context& own) {
            OpenFile open;
            std::vector<float> rows;
            read(first_samples_[file], quotas_[file], open, own, rows);
            return rows;
        },
        [&](std::size_t /*file*/, const std::vector<float>& rows) {
            all.insert(all.end(), rows.begin(), rows.end());
        });
    return all;
}

std::span<const float> TrainingSet::read(std::int64_t first, std::int64_t count,
                                         std::vector<float>& scratch) const {
    scratch.clear();
    read(first, count, open_, context_, scratch);
    return scratch;
}

void TrainingSet::read(std::int64_t first, std::int64_t count, OpenFile& open,
                       const Context& context, std::vector<float>& samples) const {
    if (count == 0) {
        return;
    }
    samples.reserve(count * features_);
    const std::int64_t end = first + count;
    auto block = std::ranges::upper_bound(blocks_, first, {}, &Block::first_sample) - 1;
    for (; block != blocks_.end() && block->first_sample < end; ++block) {
        if (!open.read || open.file != block->file) {
            open = {};
            open = {block->file, files_[block->file].open(context)};
        }
        const std::vector<float> rows =
            read_usable(open.read, block->first_row, block->rows, features_, context);
        const std::vector<std::int64_t> drawn =
            times_drawn(block->file, block->first_usable, std::ssize(rows) / features_);
        std::int64_t sample = block->first_sample;
        for (std::int64_t row = 0; row < std::ssize(drawn) && sample < end; ++row) {
            for (std::int64_t times = drawn[row]; times > 0 && sample < end; --times) {
                if (sample++ >= first) {
                    samples.insert(samples.end(), rows.begin() + row * features_,
                                   rows.begin() + (row + 1) * features_);
                }
            }
        }
    }
}

}  // namespace chasm::habitat
