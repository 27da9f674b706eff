#pragma once

// The table that a map is trained on. Wrap rows in memory in a SampleView, or implement
// SampleSource to stream them from elsewhere.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/execution.hpp"

namespace chasm::som {

/// A table of finite samples that need not fit in memory.
class SampleSource {
public:
    virtual ~SampleSource() = default;

    virtual std::int64_t count() const = 0;
    virtual int features() const = 0;

    /// Consecutive samples, a row each. The result may lie in `scratch`.
    virtual std::span<const float> read(std::int64_t first, std::int64_t count,
                                        std::vector<float>& scratch) const = 0;
    /// All samples, if they lie on a card. Statistics and training then read them there.
    virtual gpu::SharedRows on_card() const { return nullptr; }
};

/// Samples in memory, which must outlive it.
class SampleView final : public SampleSource {
public:
    SampleView(std::span<const float> rows, int features) : rows_(rows), features_(features) {}

    std::int64_t count() const override { return std::ssize(rows_) / features_; }
    int features() const override { return features_; }
    std::span<const float> read(std::int64_t first, std::int64_t count,
                                std::vector<float>& /*scratch*/) const override {
        return rows_.subspan(first * features_, count * features_);
    }

private:
    std::span<const float> rows_;
    int features_;
};

/// Calls `visit(rows)` for consecutive chunks of `chunk_samples`.
void for_each_chunk(const SampleSource& source, std::int64_t chunk_samples,
                    const std::function<void(std::span<const float>)>& visit);

/// The samples at `indices`, in that order, from one pass over the source.
std::vector<float> gather(const SampleSource& source, std::span<const std::int64_t> indices);

/// Samples in a piece of about 4 MB. It depends on nothing but the number of features.
std::int64_t piece_samples(int features);

inline constexpr std::int64_t ordered_block_samples = 1024;

/// Sums `terms` numbers over all samples. `add(rows, sums)` is called for blocks of fixed length,
/// whose sums are added in order, so threads and streaming change no bit.
std::vector<double> ordered_sums(
    const SampleSource& source, std::size_t terms, int threads,
    const std::function<void(std::span<const float>, std::span<double>)>& add);

struct FeatureSummary {
    std::vector<double> mean;
    std::vector<float> low;
    std::vector<float> high;
};

/// The mean of a constant feature is that constant exactly.
FeatureSummary summarize(const SampleSource& source, int threads);

}  // namespace chasm::som
