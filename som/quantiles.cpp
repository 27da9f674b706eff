#include "som/quantiles.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "core/parallel.hpp"
#include "som/arithmetic.hpp"
#include "som/on_card.hpp"

namespace chasm::som {
namespace {

float from_sortable(std::uint32_t key) {
    return std::bit_cast<float>((key >> 31) != 0 ? key ^ 0x80000000U : ~key);
}

/// Finds the values of given ranks in one feature by radix selection, a digit for each pass.
class Selection {
public:
    static constexpr int ranks = 6;
    static constexpr int digit_bits = 11;
    static constexpr int digits = 1 << digit_bits;

    explicit Selection(const std::array<std::int64_t, ranks>& wanted) : rank_(wanted) {}

    void count(std::span<const float> rows, std::size_t column, std::size_t features) {
        // Ranks with one prefix share the histogram of the first of them.
        const int shift = shift_;
        counts_.resize(std::size_t{digits} * (shift == 2 * digit_bits ? 1 : ranks + 1));
        // By a prefix's last digit, the first rank that has it. Another may have it too.
        std::array<std::uint8_t, digits> first{};
        first.fill(ranks);
        for (int target = ranks - 1; target >= 0; --target) {
            first[prefix_[target] % digits] = target;
        }
        std::int64_t* counts = counts_.data();
        const auto key_at = [&](std::size_t at) { return std::uint64_t{sortable(rows[at])} << 1; };
        if (shift == 0) {
            for (std::size_t at = column; at < rows.size(); at += features) {
                const std::uint64_t key = key_at(at);
                for (int target = first[key / digits % digits]; target < ranks; ++target) {
                    if (prefix_[target] == key / digits) {
                        ++counts[std::size_t{digits} * target + key % digits];
                        break;
                    }
                }
            }
            return;
        }
        // The last histogram takes the rest, since a branch could not be predicted.
        const auto add = [&](std::size_t at) {
            const std::uint64_t key = key_at(at) >> shift;
            ++counts[std::size_t{digits} * first[key / digits] + key % digits];
        };
        // Four distant places at a time, since neighbors often wait for one counter.
        const std::size_t quarter = rows.size() / features / 4 * features;
        for (std::size_t at = column; at < quarter; at += features) {
            CHASM_UNROLL
            for (std::size_t part = 0; part < 4; ++part) {
                add(at + part * quarter);
            }
        }
        for (std::size_t at = 4 * quarter + column; at < rows.size(); at += features) {
            add(at);
        }
    }

    void take_digit() {
        const std::array prefixes = prefix_;
        for (int target = 0; target < ranks; ++target) {
            const auto shared = std::ranges::find(prefixes, prefixes[target]) - prefixes.begin();
            int digit = 0;
            for (; rank_[target] >= counts_[shared * digits + digit]; ++digit) {
                rank_[target] -= counts_[shared * digits + digit];
            }
            prefix_[target] = prefixes[target] * digits + digit;
        }
        counts_ = {};
        shift_ -= digit_bits;
    }

    std::uint32_t key(int target) const {
        return static_cast<std::uint32_t>(prefix_.at(target) >> 1);
    }

private:
    /// Among the values with the prefix found so far.
    std::array<std::int64_t, ranks> rank_;
    /// Keys get a 33rd bit, so that three digits cover them.
    std::array<std::uint64_t, ranks> prefix_{};
    int shift_ = 2 * digit_bits;
    std::vector<std::int64_t> counts_;
};

/// For each feature, the keys that have those ranks.
std::vector<std::uint32_t> ranked(const SampleSource& source,
                                  const std::array<std::int64_t, Selection::ranks>& ranks,
                                  int threads) {
    std::vector<std::uint32_t> keys = ranked_on_card(source, ranks);
    if (!keys.empty()) {
        return keys;
    }
    std::vector selections(source.features(), Selection(ranks));
    for (int pass = 0; pass < 3; ++pass) {
        for_each_chunk(source, piece_samples(source.features()), [&](std::span<const float> rows) {
            parallel_for(source.features(), threads, [&](std::int64_t feature, int /*worker*/) {
                selections[feature].count(rows, feature, source.features());
            });
        });
        std::ranges::for_each(selections, &Selection::take_digit);
    }
    for (const Selection& selection : selections) {
        for (int target = 0; target < Selection::ranks; ++target) {
            keys.push_back(selection.key(target));
        }
    }
    return keys;
}

}  // namespace

std::vector<Quartiles> quartiles(const SampleSource& source, int threads, int parts) {
    const std::array cuts{1, parts / 2, parts - 1};
    const std::int64_t last = source.count() - 1;
    std::array<std::int64_t, Selection::ranks> ranks{};
    for (int target = 0; target < Selection::ranks; ++target) {
        ranks.at(target) = std::min(last * cuts.at(target / 2) / parts + target % 2, last);
    }
    const std::vector<std::uint32_t> keys = ranked(source, ranks, threads);

    std::vector<Quartiles> result;
    for (std::size_t first = 0; first < keys.size(); first += ranks.size()) {
        const auto value = [&](int target) -> double {
            return from_sortable(keys[first + target]);
        };
        const auto quartile = [&](int number) {
            const double below = value(2 * number - 2);
            return below + (value(2 * number - 1) - below) *
                               static_cast<double>(last * cuts.at(number - 1) % parts) / parts;
        };
        result.push_back({quartile(1), quartile(2), quartile(3)});
    }
    return result;
}

}  // namespace chasm::som
