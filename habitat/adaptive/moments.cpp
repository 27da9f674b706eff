#include "habitat/adaptive/moments.hpp"

namespace chasm::habitat::adaptive {

PairMoments moments_over(const CaseRows& subject, const Pairs& pairs, const Context& context) {
    std::vector<float> origin;
    std::vector<std::array<double, 3>> sums;
    double count = 0;
    subject.for_each_slab(0, context, [&](const Slab& slab) {
        // About one of the values, so that a constant gives exactly 0.
        if (origin.empty()) {
            origin.assign(slab.rows.row(0).begin(), slab.rows.row(0).end());
            sums.resize(origin.size());
        }
        slab.for_each_pair(slab.own_among(pairs.starts), pairs.steps,
                           [&](std::size_t near, std::size_t far) {
                               for (std::size_t column = 0; column < sums.size(); ++column) {
                                   const double a = slab.rows.at(near, column) - origin[column];
                                   const double b = slab.rows.at(far, column) - origin[column];
                                   auto& [sum, products, squares] = sums[column];
                                   sum += a + b;
                                   products += a * b;
                                   squares += a * a + b * b;
                               }
                               ++count;
                           });
    });
    count = std::max(count, 1.0);
    PairMoments moments;
    for (const auto& [sum, products, squares] : sums) {
        const double mean = sum / (2 * count);
        moments.shared.push_back(products / count - mean * mean);
        moments.total.push_back(squares / (2 * count) - mean * mean);
    }
    return moments;
}

void add_to(PairMoments& sums, const PairMoments& own) {
    sums.shared.resize(own.shared.size());
    sums.total.resize(own.total.size());
    std::ranges::transform(sums.shared, own.shared, sums.shared.begin(), std::plus{});
    std::ranges::transform(sums.total, own.total, sums.total.begin(), std::plus{});
}

double correlation_in(const PairMoments& moments, std::size_t column) {
    return moments.total[column] > 0 ? moments.shared[column] / moments.total[column] : 0;
}

}  // namespace chasm::habitat::adaptive
