#include "pipeline/compare/agreement.hpp"

#include <set>

#include "clustering/agreement.hpp"

namespace chasm::pipeline {
namespace {

using Counts = std::map<std::pair<int, int>, std::int64_t>;

/// Rising, without 0.
std::vector<int> labels_among(const Counts& counts, int std::pair<int, int>::* side) {
    std::set<int> labels;
    for (const auto& [between, voxels] : counts) {
        labels.insert(between.*side);
    }
    labels.erase(0);
    return {labels.begin(), labels.end()};
}

std::int64_t count_at(const Counts& counts, int first, int second) {
    const auto found = counts.find({first, second});
    return found == counts.end() ? 0 : found->second;
}

int matched(const LabelMatching& matching, int label) {
    return label == 0 ? 0 : matching.at(label);
}

}  // namespace

Transitions::Transitions(const LabelPair& pair) {
    const std::span first = pair.first.values();
    const std::span second = pair.second.values();
    for (std::size_t at = 0, end = 0; at < first.size(); at = end) {
        while (end < first.size() && first[end] == first[at] && second[end] == second[at]) {
            ++end;
        }
        counts_[{first[at], second[at]}] += static_cast<std::int64_t>(end - at);
    }
    for (const auto& [label, voxels] : pair.beyond) {
        counts_[{0, label}] += voxels;
    }
    counts_.erase({0, 0});
}

void Transitions::add(const Transitions& other) {
    for (const auto& [between, voxels] : other.counts_) {
        counts_[between] += voxels;
    }
}

std::int64_t Transitions::shared_voxels() const {
    std::int64_t shared = 0;
    for (const auto& [between, voxels] : counts_) {
        shared += between.first != 0 && between.second != 0 ? voxels : 0;
    }
    return shared;
}

LabelMatching Transitions::as_they_are() const {
    LabelMatching matching;
    for (const int label : labels_among(counts_, &std::pair<int, int>::second)) {
        matching[label] = label;
    }
    return matching;
}

LabelMatching Transitions::by_overlap() const {
    const std::vector<int> first = labels_among(counts_, &std::pair<int, int>::first);
    const std::vector<int> second = labels_among(counts_, &std::pair<int, int>::second);
    const std::vector<int> rows = clustering::heaviest_assignment(
        static_cast<int>(std::max(first.size(), second.size())), [&](int row, int column) {
            return row <= std::ssize(first) && column <= std::ssize(second)
                       ? count_at(counts_, first[row - 1], second[column - 1])
                       : 0;
        });
    LabelMatching matching;
    int highest = first.empty() ? 0 : first.back();
    for (std::size_t column = 0; column < second.size(); ++column) {
        const int row = rows[column + 1];
        matching[second[column]] = row <= std::ssize(first) ? first[row - 1] : ++highest;
    }
    return matching;
}

Transitions Transitions::renumbered(const LabelMatching& matching) const {
    Transitions result;
    for (const auto& [between, voxels] : counts_) {
        result.counts_[{between.first, matched(matching, between.second)}] += voxels;
    }
    return result;
}

Json Transitions::figures(const LabelMatching& matching) const {
    const Counts counts = renumbered(matching).counts_;
    std::map<int, std::array<std::int64_t, 2>> sizes;
    std::array<std::int64_t, 2> regions{};
    for (const auto& [between, voxels] : counts) {
        const std::array labels{between.first, between.second};
        for (std::size_t side = 0; side < 2; ++side) {
            sizes[labels.at(side)].at(side) += voxels;
            regions.at(side) += labels.at(side) != 0 ? voxels : 0;
        }
    }
    sizes.erase(0);
    const auto dice = [](std::int64_t both, const std::array<std::int64_t, 2>& each) {
        return 2.0 * static_cast<double>(both) / static_cast<double>(each[0] + each[1]);
    };
    Json figures{{"voxels", shared_voxels()}, {"region_dice", dice(shared_voxels(), regions)}};
    std::vector<std::int64_t> table;
    for (const auto& [label, each] : sizes) {
        figures["labels"].push_back(label);
        figures["dice"].push_back(dice(count_at(counts, label, label), each));
        figures["only_in_a"].push_back(count_at(counts, label, 0));
        figures["only_in_b"].push_back(count_at(counts, 0, label));
        Json& row = figures["transitions"].emplace_back();
        for (const auto& other : sizes) {
            row.push_back(table.emplace_back(count_at(counts, label, other.first)));
        }
    }
    for (const auto& [own, label] : matching) {
        figures["matching"][std::to_string(own)] = label;
    }
    figures["ari"] =
        shared_voxels() > 0 ? clustering::adjusted_rand_index(table, sizes.size()) : NAN;
    return figures;
}

Volume<std::int32_t> matched_labels(const LabelPair& pair, const LabelMatching& matching) {
    Volume<std::int32_t> labels(pair.second.size());
    std::ranges::transform(pair.second.values(), labels.values().begin(),
                           [&](int label) { return matched(matching, label); });
    return labels;
}

Volume<std::uint8_t> change_map(const LabelPair& pair, const LabelMatching& matching) {
    Volume<std::uint8_t> change(pair.first.size());
    std::ranges::transform(pair.first.values(), pair.second.values(), change.values().begin(),
                           [&](int first, int second) {
                               if (first == 0 || second == 0) {
                                   return first != 0 ? 3 : (second != 0 ? 4 : 0);
                               }
                               return first == matching.at(second) ? 1 : 2;
                           });
    return change;
}

}  // namespace chasm::pipeline
