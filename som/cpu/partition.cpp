#include "som/cpu/partition.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/host_device.hpp"
#include "core/parallel.hpp"

namespace chasm::som::cpu {
namespace {

/// In four chains, which the compiler turns into one vector.
float dot(const float* a, const float* b, std::size_t count) {
    std::array<float, 4> parts{};
    std::size_t at = 0;
    for (; at + 4 <= count; at += 4) {
        for (std::size_t part = 0; part < 4; ++part) {
            parts[part] += a[at + part] * b[at + part];
        }
    }
    return std::inner_product(a + at, a + count, b + at, parts[0] + parts[1] + parts[2] + parts[3]);
}

/// Roughly the first principal axis, by a few power iterations on a subset.
std::vector<float> widest_direction(std::span<const float> rows, std::size_t features,
                                    std::span<const std::uint32_t> members) {
    const std::size_t count = std::min<std::size_t>(members.size(), 64);
    std::vector<float> centred(count * features);
    std::vector<float> mean(features);
    for (std::size_t at = 0; at < count; ++at) {
        const float* row = &rows[members[at * members.size() / count] * features];
        for (std::size_t feature = 0; feature < features; ++feature) {
            centred[at * features + feature] = row[feature];
            mean[feature] += row[feature] / static_cast<float>(count);
        }
    }
    std::vector<float> direction(features);
    float farthest = 0;
    for (float* row = centred.data(); row != centred.data() + centred.size(); row += features) {
        std::transform(row, row + features, mean.begin(), row, std::minus{});
        if (const float length = dot(row, row, features); length > farthest) {
            farthest = length;
            direction.assign(row, row + features);
        }
    }
    const auto normalize = [&] {
        const float largest = std::abs(std::ranges::max(direction, {}, magnitude<float>));
        for (float& part : direction) {
            part = largest > 0 ? part / largest : 0;
        }
    };
    normalize();
    for (int iteration = 0; iteration < 2; ++iteration) {
        std::vector<float> next(features);
        for (const float* row = centred.data(); row != centred.data() + centred.size();
             row += features) {
            const float along = dot(row, direction.data(), features);
            for (std::size_t feature = 0; feature < features; ++feature) {
                next[feature] += along * row[feature];
            }
        }
        direction = next;
        normalize();
    }
    return direction;
}

/// Cuts across the widest direction near the mean, which parts clusters and outliers better than
/// the median does. Returns the groups on the first side.
std::int64_t bisect(std::span<const float> rows, std::size_t features,
                    std::span<std::uint32_t> members) {
    const std::vector<float> direction = widest_direction(rows, features, members);
    struct Projected {
        float place;
        std::uint32_t sample;
    };
    std::vector<Projected> projected(members.size());
    double total = 0;
    for (std::size_t at = 0; at < members.size(); ++at) {
        __builtin_prefetch(&rows[members[std::min(at + 12, members.size() - 1)] * features]);
        projected[at] = {dot(&rows[members[at] * features], direction.data(), features),
                         members[at]};
        total += projected[at].place;
    }
    const auto mean = static_cast<float>(total / static_cast<double>(members.size()));
    // No branch depends on a sample's side.
    std::int64_t below = 0;
    for (Projected& own : projected) {
        const bool is_below = own.place < mean;
        std::swap(own, projected[below]);
        below += is_below ? 1 : 0;
    }
    const std::int64_t groups = divide_up(std::ssize(members), group_size);
    const std::int64_t least = divide_up(groups, 8);
    const std::int64_t first =
        std::clamp((below + group_size / 2) / group_size, least, groups - least);
    // The few that make the groups whole change sides.
    if (const std::int64_t lacking = first * group_size - below; lacking > 0) {
        const auto above = std::span(projected).subspan(below);
        std::ranges::partial_sort(above, above.begin() + lacking, {}, &Projected::place);
    } else {
        std::ranges::partial_sort(projected.rend() - below, projected.rend() - below - lacking,
                                  projected.rend(), std::greater{}, &Projected::place);
    }
    std::ranges::transform(projected, members.begin(), &Projected::sample);
    return first;
}

}  // namespace

std::vector<Node> partition(std::span<const float> rows, int features,
                            std::span<std::uint32_t> order, const Node& node,
                            std::int64_t max_groups, int threads) {
    std::vector<Node> done;
    std::vector<Node> open{{node.first_group, node.groups}};
    while (true) {
        const auto small =
            std::ranges::partition(open, [=](const Node& n) { return n.groups > max_groups; });
        done.insert(done.end(), small.begin(), small.end());
        open.erase(small.begin(), small.end());
        if (open.empty()) {
            std::ranges::sort(done, {}, &Node::first_group);
            return done;
        }
        std::vector<Node> halves(2 * open.size());
        parallel_for(std::ssize(open), threads, [&](std::int64_t index, int /*worker*/) {
            const Node& whole = open[index];
            const auto rest = order.subspan(whole.first_group * group_size);
            const std::int64_t first = bisect(
                rows, features, rest.first(std::min(std::ssize(rest), whole.groups * group_size)));
            halves[2 * index] = {whole.first_group, first};
            halves[2 * index + 1] = {whole.first_group + first, whole.groups - first};
        });
        open = std::move(halves);
    }
}

}  // namespace chasm::som::cpu
