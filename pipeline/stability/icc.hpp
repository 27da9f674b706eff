#pragma once

#include <cmath>

namespace chasm::pipeline {

/// ICC(1,1), from the spread between subjects, by Welford's method, and within them.
struct Variances {
    double count = 0;
    double mean = 0;
    double between = 0;
    double within = 0;

    /// A subject's two measurements. It is passed over unless both are finite.
    void add(double a, double b) {
        if (std::isfinite(a + b)) {
            const double step = (a + b) / 2 - mean;
            mean += step / ++count;
            between += step * ((a + b) / 2 - mean);
            within += (a - b) * (a - b) / 2;
        }
    }

    double icc() const {
        const double subjects = 2 * between / (count - 1);
        return (subjects - within / count) / (subjects + within / count);
    }
};

}  // namespace chasm::pipeline
