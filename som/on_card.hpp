#pragma once

// Statistics and scaling of samples that lie on the card, with the host's bits. Each function
// returns nothing if the source has no rows there, or the card no room.

#include <utility>

#include "gpu/rows.hpp"
#include "som/nearest.hpp"
#include "som/scaling.hpp"

namespace chasm::som {

class CardSamples final : public SampleSource {
public:
    explicit CardSamples(gpu::SharedRows rows) : rows_(std::move(rows)) {}

    std::int64_t count() const override { return rows_->count(); }
    int features() const override { return rows_->columns(); }
    std::span<const float> read(std::int64_t first, std::int64_t count,
                                std::vector<float>& scratch) const override {
        scratch.resize(count * features());
        rows_->download(first, scratch);
        return scratch;
    }
    gpu::SharedRows on_card() const override { return rows_; }

private:
    gpu::SharedRows rows_;
};

/// One number that is gathered over all samples.
struct Term {
    enum class Kind : std::uint8_t { sum, products, least, most };

    Kind kind;
    int feature;
    /// For `products`, which is the sum of (feature - centre) * (other - its centre).
    int other = feature;
};

/// For each kind in turn, a term for each feature.
std::vector<Term> each_feature(int features, std::initializer_list<Term::Kind> kinds);

/// Sums are taken in the order of ordered_sums(). An empty `centre` is 0.
std::vector<double> terms_on_card(const SampleSource& source, std::span<const Term> terms,
                                  std::span<const double> centre = {});

/// terms_on_card(), or else ordered_sums() with `add`, which sums the same terms.
template <class Add>
std::vector<double> sum_terms(const SampleSource& source, std::span<const Term> terms,
                              std::span<const double> centre, int threads, const Add& add) {
    std::vector<double> sums = terms_on_card(source, terms, centre);
    return sums.empty() ? ordered_sums(source, terms.size(), threads, add) : sums;
}

/// For each feature, the sortable() keys that have those ranks.
std::vector<std::uint32_t> ranked_on_card(const SampleSource& source,
                                          std::span<const std::int64_t> ranks);

/// A scaled copy.
std::shared_ptr<gpu::Rows> scaled_on_card(const gpu::SharedRows& rows, const Scaling& scaling);

/// For each row. Throws OutOfMemory.
std::vector<Nearest> nearest_on_card(const gpu::Rows& rows, std::span<const double> centroids);

}  // namespace chasm::som
