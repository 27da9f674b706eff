#pragma once

#include <functional>
#include <memory>

#include "core/random.hpp"
#include "habitat/case_features.hpp"
#include "habitat/context.hpp"
#include "som/samples.hpp"

namespace chasm::habitat {

using ReadRows = std::function<void(std::int64_t first, std::span<float> rows)>;

/// Rows that training may draw from, such as one case's features. NaN rows never train.
struct RowFile {
    std::int64_t rows = 0;
    /// Threads may call it at once. What it returns serves one of them.
    std::function<ReadRows(const Context&)> open;
    /// All rows on the context's card, or null. May be empty.
    std::function<gpu::SharedRows(const Context&)> on_card = {};
    /// From count_usable(). If it is empty, TrainingSet counts.
    std::vector<std::int64_t> usable = {};
};

/// For each block of a file's rows, how many have features. `kept` has the rows if they lie on a
/// card already.
std::vector<std::int64_t> count_usable(const RowFile& file, int features,
                                       const gpu::SharedRows& kept, const Context& context);

/// On the context's card: those that stayed there, or else uploaded ones. Null without `cuda` or
/// room.
gpu::SharedRows rows_on_card(const CaseFeatures& features, const Context& context);

/// The features must outlive it.
RowFile rows_of(const CaseFeatures& features, const Context& context);

/// The training samples of some files, read on demand in the files' order. It keeps two numbers
/// for each block of rows, and for a row only if it is one of a small draw.
class TrainingSet final : public som::SampleSource {
public:
    /// Beyond `max_samples`, each file gives a seeded draw of an equal quota. With `equal`, all
    /// give the same number, and a small one repeats its rows.
    TrainingSet(std::vector<RowFile> files, int features, std::int64_t max_samples,
                std::uint64_t seed, const Context& context, bool equal = false);

    /// Forgets the file that read() has open, whose rows are about to change.
    void close() { open_ = {}; }

    std::int64_t count() const override { return count_; }
    int features() const override { return features_; }
    std::span<const float> read(std::int64_t first, std::int64_t count,
                                std::vector<float>& scratch) const override;

    /// All samples, from several files at once.
    std::vector<float> gather(const Context& context) const;
    /// All samples in one table on the context's card; null if there is none, or it has no room.
    gpu::SharedRows gather_on_card(const Context& context) const;

private:
    struct Block {
        std::size_t file;
        std::int64_t first_row;
        std::int64_t rows;
        /// Among the file's rows with features: the block's first, and how many it has.
        std::int64_t first_usable = 0;
        std::int64_t usable = 0;
        /// Among all samples, likewise.
        std::int64_t first_sample = 0;
        std::int64_t samples = 0;
    };

    struct OpenFile {
        std::size_t file = 0;
        ReadRows read;
    };

    void read(std::int64_t first, std::int64_t count, OpenFile& open, const Context& context,
              std::vector<float>& samples) const;
    /// Those that are drawn, each as often as it is; none if that is all of them once.
    std::vector<std::int64_t> drawn_rows(std::size_t file, const gpu::Rows& rows) const;
    /// For each of a run of a file's usable rows.
    std::vector<std::int64_t> times_drawn(std::size_t file, std::int64_t first,
                                          std::int64_t count) const;

    Context context_;
    std::vector<RowFile> files_;
    int features_;
    std::vector<std::int64_t> usable_;
    std::vector<std::int64_t> quotas_;
    std::vector<std::int64_t> first_samples_;
    std::vector<Shuffle> draws_;
    /// Where few samples are wanted: each file's rows that its shuffle puts first, rising.
    std::vector<std::vector<std::int64_t>> drawn_more_;
    std::vector<Block> blocks_;
    std::int64_t count_ = 0;
    mutable OpenFile open_;
};

}  // namespace chasm::habitat
