#include "habitat/training_set.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "gpu/rows.hpp"
#include "habitat/quota.hpp"

namespace chasm::habitat {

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

RowFile rows_of(const std::function<const CaseFeatures&()>& features) {
    return {
        {},
        features().layout().voxels,
        [=](std::int64_t first, std::span<float> rows) { features().read_rows(0, first, rows); },
        [=](const Context& context) { return rows_on_card(features(), context); },
        features().card_rows()};
}

TrainingSet::TrainingSet(std::size_t files, const std::function<RowFile(std::size_t)>& open,
                         int features, std::int64_t max_samples, std::uint64_t seed,
                         const Context& context, bool equal)
    : context_(context), features_(features), usable_(files) {
    const std::int64_t block_rows = std::max((1 << 17) / features, 1);
    for (std::size_t file = 0; file < files; ++file) {
        files_.push_back(open(file));
        const gpu::SharedRows kept = std::exchange(files_[file].kept, nullptr);
        const auto gaps = gpu::if_it_fits(
            [&] { return kept ? std::optional(kept->rows_with_gaps()) : std::nullopt; });
        for (std::int64_t first = 0; first < files_[file].rows; first += block_rows) {
            Block block{file, first, std::min(block_rows, files_[file].rows - first),
                        usable_[file]};
            block.usable = gaps
                               ? block.rows - (std::ranges::lower_bound(*gaps, first + block.rows) -
                                               std::ranges::lower_bound(*gaps, first))
                               : std::ssize(read_usable(block)) / features;
            usable_[file] += block.usable;
            blocks_.push_back(block);
        }
    }
    quotas_ = equal ? balanced_quotas(usable_, max_samples) : equal_quotas(usable_, max_samples);
    for (std::size_t file = 0; file < files; ++file) {
        // A name covers where the image lies, which an array does not say.
        const auto stream = [&] {
            const Random samples = Random(seed).stream("samples");
            return equal ? samples.stream(usable_[file]) : samples.stream(files_[file].name());
        };
        draws_.push_back(quotas_[file] == usable_[file] ? Shuffle::identity(usable_[file])
                                                        : Shuffle(usable_[file], stream()));
    }
    for (Block& block : blocks_) {
        block.first_sample = count_;
        for (std::int64_t row = 0; row < block.usable; ++row) {
            block.samples += times_drawn(block.file, block.first_usable + row);
        }
        count_ += block.samples;
    }
    std::erase_if(blocks_, [](const Block& block) { return block.samples == 0; });
}

std::int64_t TrainingSet::times_drawn(std::size_t file, std::int64_t usable_row) const {
    if (quotas_[file] == usable_[file]) {
        return 1;
    }
    return quotas_[file] / usable_[file] +
           (draws_[file](usable_row) < quotas_[file] % usable_[file] ? 1 : 0);
}

std::vector<std::int64_t> TrainingSet::drawn_rows(std::size_t file, const gpu::Rows& rows) const {
    std::vector<std::int64_t> drawn;
    if (quotas_[file] == rows.count() && usable_[file] == rows.count()) {
        return drawn;
    }
    const std::vector<std::int64_t> gaps = rows.rows_with_gaps();
    auto gap = gaps.begin();
    for (std::int64_t row = 0; row < rows.count(); ++row) {
        if (gap != gaps.end() && *gap == row) {
            ++gap;
        } else {
            drawn.insert(drawn.end(), times_drawn(file, row - (gap - gaps.begin())), row);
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

std::vector<float> TrainingSet::read_usable(const Block& block) const {
    context_.check();
    std::vector<float> rows(block.rows * features_);
    files_[block.file].read(block.first_row, rows);
    if (!has_features(rows)) {
        auto kept = rows.begin();
        for (auto row = rows.begin(); row != rows.end(); row += features_) {
            if (has_features({row, row + features_})) {
                kept = kept == row ? row + features_ : std::copy_n(row, features_, kept);
            }
        }
        rows.erase(kept, rows.end());
    }
    return rows;
}

std::span<const float> TrainingSet::read(std::int64_t first, std::int64_t count,
                                         std::vector<float>& scratch) const {
    scratch.clear();
    scratch.reserve(count * features_);
    const std::int64_t end = first + count;
    auto block = std::ranges::upper_bound(blocks_, first, {}, &Block::first_sample) - 1;
    for (; block != blocks_.end() && block->first_sample < end; ++block) {
        const std::vector<float> rows = read_usable(*block);
        std::int64_t sample = block->first_sample;
        for (std::int64_t row = 0; row < std::ssize(rows) / features_ && sample < end; ++row) {
            for (std::int64_t times = times_drawn(block->file, block->first_usable + row);
                 times > 0 && sample < end; --times) {
                if (sample++ >= first) {
                    scratch.insert(scratch.end(), rows.begin() + row * features_,
                                   rows.begin() + (row + 1) * features_);
                }
            }
        }
    }
    return scratch;
}

}  // namespace chasm::habitat
