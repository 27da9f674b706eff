#include "som/start.hpp"

#include <algorithm>
#include <cmath>

#include "core/eigen.hpp"
#include "core/random.hpp"
#include "som/on_card.hpp"

namespace chasm::som {
namespace {

/// Only the lower triangle is filled.
Eigen::MatrixXd covariance(const SampleSource& source, const std::vector<double>& mean,
                           int threads) {
    const std::size_t features = mean.size();
    std::vector<Term> terms;
    for (int a = 0; a < source.features(); ++a) {
        for (int b = a; b < source.features(); ++b) {
            terms.push_back({Term::Kind::products, a, b});
        }
    }
    const std::vector<double> sums = sum_terms(
        source, terms, mean, threads, [&](std::span<const float> rows, std::span<double> block) {
            std::vector<double> centred(features);
            for (std::size_t row = 0; row < rows.size(); row += features) {
                std::ranges::transform(rows.subspan(row, features), mean, centred.begin(),
                                       std::minus{});
                double* line = block.data();
                for (std::size_t a = 0; a < features; line += features - ++a) {
                    const double factor = centred[a];
                    CHASM_INDEPENDENT
                    for (std::size_t b = a; b < features; ++b) {
                        line[b] += factor * centred[b];
                    }
                }
            }
        });
    Eigen::MatrixXd lower = Eigen::MatrixXd::Zero(source.features(), source.features());
    for (std::size_t at = 0; at < terms.size(); ++at) {
        lower(terms[at].other, terms[at].feature) = sums[at] / static_cast<double>(source.count());
    }
    return lower;
}

/// As Eigen orders them: the first axis last.
struct Axes {
    Eigen::VectorXd variances;
    Eigen::MatrixXd directions;
};

Axes axes_of(const Eigen::MatrixXd& lower_triangle) {
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(lower_triangle);
    return {solver.eigenvalues(), solver.eigenvectors()};
}

/// The covariance times a vector, from one pass over the samples.
Eigen::VectorXd times_covariance(const SampleSource& source, const std::vector<double>& mean,
                                 const Eigen::VectorXd& vector, int threads) {
    const Eigen::Index features = vector.size();
    const Eigen::Map<const Eigen::VectorXd> centre(mean.data(), features);
    const std::vector<double> sums = ordered_sums(
        source, features, threads, [&](std::span<const float> rows, std::span<double> block) {
            for (std::size_t row = 0; row < rows.size(); row += features) {
                const auto centred =
                    Eigen::Map<const Eigen::VectorXf>(&rows[row], features).cast<double>() - centre;
                Eigen::Map<Eigen::VectorXd>(block.data(), features) +=
                    centred.dot(vector) * centred;
            }
        });
    return Eigen::Map<const Eigen::VectorXd>(sums.data(), features) /
           static_cast<double>(source.count());
}

/// The two leading axes by Lanczos' method, with full reorthogonalization.
Axes leading_axes(const SampleSource& source, const std::vector<double>& mean, int threads) {
    constexpr Eigen::Index most_steps = 100;
    const Random random = Random(0).stream("axes");
    std::uint64_t draws = 0;
    std::vector<Eigen::VectorXd> basis;
    const auto orthogonal = [&](Eigen::VectorXd vector) {
        for (int round = 0; round < 2; ++round) {
            std::ranges::for_each(
                basis, [&](const Eigen::VectorXd& known) { vector -= known.dot(vector) * known; });
        }
        return vector;
    };
    Eigen::MatrixXd projected = Eigen::MatrixXd::Zero(most_steps, most_steps);
    Eigen::VectorXd next = Eigen::VectorXd::Zero(source.features());
    Axes small{Eigen::VectorXd::Zero(1), {}};
    for (Eigen::Index step = 0; step < most_steps; ++step) {
        // At the start, and where the samples span no more, any new direction serves.
        if (next.norm() <= 1e-12 * std::abs(small.variances.maxCoeff())) {
            std::generate_n(next.data(), next.size(),
                            [&] { return random.uniform(draws++) - 0.5; });
            next = orthogonal(next);
        }
        basis.emplace_back(next.normalized());
        next = times_covariance(source, mean, basis.back(), threads);
        for (Eigen::Index known = 0; known <= step; ++known) {
            projected(step, known) = basis[known].dot(next);
        }
        next = orthogonal(next);
        small = axes_of(projected.topLeftCorner(step + 1, step + 1));
        if (step >= 4 && next.norm() * small.directions.row(step).tail(2).norm() <=
                             1e-7 * small.variances[step]) {
            break;
        }
    }
    Axes axes{small.variances.tail(2), Eigen::MatrixXd::Zero(source.features(), 2)};
    for (Eigen::Index known = 0; known < std::ssize(basis); ++known) {
        for (const Eigen::Index axis : {0, 1}) {
            axes.directions.col(axis) +=
                small.directions(known, std::ssize(basis) - 2 + axis) * basis[known];
        }
    }
    return axes;
}

/// One deviation long, with its largest part positive. `rank` 0 is the first axis.
Eigen::VectorXd principal_axis(const Axes& axes, int rank) {
    const Eigen::Index place = axes.variances.size() - 1 - rank;
    if (place < 0) {
        return Eigen::VectorXd::Zero(axes.directions.rows());
    }
    const Eigen::VectorXd axis = axes.directions.col(place);
    Eigen::Index largest = 0;
    axis.cwiseAbs().maxCoeff(&largest);
    return axis * std::copysign(std::sqrt(std::max(axes.variances[place], 0.0)), axis[largest]);
}

/// Lets the caller stop the work at each piece that is read.
class Watched final : public SampleSource {
public:
    Watched(const SampleSource& source, const Progress& progress)
        : source_(source), progress_(progress) {}

    std::int64_t count() const override { return source_.count(); }
    int features() const override { return source_.features(); }
    std::span<const float> read(std::int64_t first, std::int64_t count,
                                std::vector<float>& scratch) const override {
        progress_(0);
        return source_.read(first, count, scratch);
    }
    gpu::SharedRows on_card() const override { return source_.on_card(); }

private:
    const SampleSource& source_;
    const Progress& progress_;
};

std::vector<float> principal_plane(const SampleSource& source, const FeatureSummary& summary,
                                   const Lattice& lattice, int threads) {
    const Axes axes = source.features() > most_features_for_all_axes
                          ? leading_axes(source, summary.mean, threads)
                          : axes_of(covariance(source, summary.mean, threads));
    const bool tall = lattice.rows > lattice.columns;
    const Eigen::VectorXd across = principal_axis(axes, tall ? 1 : 0);
    const Eigen::VectorXd down = principal_axis(axes, tall ? 0 : 1);
    const auto from_middle = [](int place, int places) {
        return places == 1 ? 0 : 2.0 * place / (places - 1) - 1;
    };
    std::vector<float> weights;
    for (int unit = 0; unit < lattice.units(); ++unit) {
        const double u = from_middle(unit % lattice.columns, lattice.columns);
        const double v = from_middle(unit / lattice.columns, lattice.rows);
        for (int feature = 0; feature < source.features(); ++feature) {
            weights.push_back(static_cast<float>(summary.mean[feature] + u * across[feature] +
                                                 v * down[feature]));
        }
    }
    return weights;
}

std::vector<float> drawn_samples(const SampleSource& source, int units, Random random) {
    const Shuffle shuffle(source.count(), random);
    std::vector<std::int64_t> indices(units);
    for (int unit = 0; unit < units; ++unit) {
        indices[unit] = shuffle(unit % source.count());
    }
    return gather(source, indices);
}

std::vector<float> uniform_in_range(const FeatureSummary& summary, int units, Random random) {
    const std::size_t features = summary.mean.size();
    std::vector<float> weights(units * features);
    for (std::size_t at = 0; at < weights.size(); ++at) {
        const double low = summary.low[at % features];
        weights[at] =
            static_cast<float>(low + (summary.high[at % features] - low) * random.uniform(at));
    }
    return weights;
}

}  // namespace

std::vector<float> starting_weights(const SampleSource& source, const FeatureSummary& summary,
                                    const Settings& settings, int threads,
                                    const Progress& progress) {
    const Random random = Random(settings.seed).stream("start");
    switch (settings.start) {
        case Start::samples:
            return drawn_samples(source, settings.lattice.units(), random);
        case Start::random:
            return uniform_in_range(summary, settings.lattice.units(), random);
        default:
            return principal_plane(Watched(source, progress), summary, settings.lattice, threads);
    }
}

}  // namespace chasm::som
