#pragma once

// The input of clustering/ward.hpp: `Points{rows, weights}`, with a weight of 1 for plain Ward.

#include <cstdint>
#include <span>

namespace chasm::clustering {

/// Weighted points, a row of coordinates each. A view: the arrays must outlive it.
struct Points {
    std::span<const float> rows;
    std::span<const double> weights;

    int count() const { return static_cast<int>(weights.size()); }
    int features() const { return static_cast<int>(rows.size() / weights.size()); }
    std::span<const float> row(std::int64_t point) const {
        return rows.subspan(point * features(), features());
    }
};

template <class A, class B>
double squared_distance(const A& a, const B& b) {
    double sum = 0;
    for (std::size_t feature = 0; feature < a.size(); ++feature) {
        const double difference = static_cast<double>(a[feature]) - b[feature];
        sum += difference * difference;
    }
    return sum;
}

}  // namespace chasm::clustering
