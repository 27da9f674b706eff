#include "habitat/adaptive/partition.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "clustering/ward.hpp"
#include "core/parallel.hpp"
#include "habitat/adaptive/gaussians.hpp"
#include "som/train.hpp"
#include "som/winners.hpp"

namespace chasm::habitat::adaptive {
namespace {

Table moved(const Table& rows, Table centres) {
    return {rows.width, som::move_centres(rows.view(), std::move(centres.values), 0.0, {}).weights};
}

/// The mean of the rows of each label, which count by their weights, or alike.
Table means_of(const Table& rows, std::span<const int> labels, std::size_t count,
               std::span<const double> weights = {}) {
    std::vector<double> sums(count * rows.width);
    std::vector<double> sizes(count);
    for (std::size_t index = 0; index < labels.size(); ++index) {
        const double weight = weights.empty() ? 1 : weights[index];
        sizes[labels[index]] += weight;
        for (std::size_t column = 0; column < rows.width; ++column) {
            sums[labels[index] * rows.width + column] += weight * rows.at(index, column);
        }
    }
    Table means{rows.width};
    for (std::size_t at = 0; at < sums.size(); ++at) {
        means.values.push_back(
            static_cast<float>(sums[at] / std::max(sizes[at / rows.width], 1.0)));
    }
    return means;
}

Table slab_means(const Table& rows, std::span<const double> axis, int count) {
    std::vector<std::pair<double, std::size_t>> along;
    for (std::size_t index = 0, all = rows.count(); index < all; ++index) {
        along.emplace_back(
            std::inner_product(axis.begin(), axis.end(), rows.row(index).begin(), 0.0), index);
    }
    std::ranges::sort(along);
    std::vector<int> slabs(along.size());
    for (std::size_t rank = 0; rank < along.size(); ++rank) {
        slabs[along[rank].second] = static_cast<int>(rank * count / along.size());
    }
    return means_of(rows, slabs, count);
}

double squares_from(const Table& centres, const Table& rows, std::span<const std::int32_t> labels,
                    std::size_t index) {
    return clustering::squared_distance(rows.row(index), centres.row(labels[index]));
}

/// With its log-likelihood.
std::pair<double, som::Mixture> mixture_from(const Table& rows, const Table& centres) {
    const std::vector<std::int32_t> labels = Partition{centres}.labels(rows);
    double variance = 0;
    for (std::size_t index = 0; index < labels.size(); ++index) {
        variance +=
            squares_from(centres, rows, labels, index) / static_cast<double>(rows.values.size());
    }
    som::MixtureFit fit;
    som::Mixture next = gaussians_of(rows, labels, centres.count());
    for (int round = 0; round < 40; ++round) {
        std::tie(fit, next) = som::improve_mixture(rows.view(), shrunk(next, 0.1, variance));
    }
    return {fit.log_likelihood, fit.mixture};
}

template <class T>
void reorder_blocks(std::vector<T>& values, std::span<const std::size_t> order) {
    const std::vector<T> earlier = values;
    const std::size_t block = values.size() / order.size();
    for (std::size_t at = 0; at < values.size(); ++at) {
        values[at] = earlier[order[at / block] * block + at % block];
    }
}

}  // namespace

std::vector<std::int32_t> Partition::labels(const Table& rows, int threads) const {
    if (mixture.shares.empty()) {
        return som::WinnerSearch(centres.values,
                                 som::row_of_centres(static_cast<int>(centres.count())),
                                 {Backend::cpu, threads})(rows.values);
    }
    const Table energies = log_densities(mixture, rows, threads);
    std::vector<std::int32_t> likeliest(rows.count());
    for (std::size_t index = 0; index < likeliest.size(); ++index) {
        likeliest[index] = static_cast<std::int32_t>(std::ranges::max_element(energies.row(index)) -
                                                     energies.row(index).begin());
    }
    return likeliest;
}

std::vector<float> Partition::offset(const Table& rows) const {
    std::vector<float> found(rows.width);
    std::vector<std::int32_t> earlier;
    for (int round = 0; round < 10 && offset_share > 0; ++round) {
        const std::vector<std::int32_t> own = labels(less_offset(rows, found));
        if (std::exchange(earlier, own) == own) {
            break;
        }
        for (std::size_t column = 0; column < rows.width; ++column) {
            double sum = 0;
            for (std::size_t index = 0; index < own.size(); ++index) {
                sum += rows.at(index, column) - centres.at(own[index], column);
            }
            found[column] =
                static_cast<float>(offset_share * sum / static_cast<double>(own.size()));
        }
    }
    return found;
}

double Partition::mean_distance(const Table& rows) const {
    const std::vector<std::int32_t> own = labels(rows);
    double sum = 0;
    for (std::size_t index = 0; index < own.size(); ++index) {
        sum += std::sqrt(squares_from(centres, rows, own, index));
    }
    return sum / static_cast<double>(own.size());
}

void Partition::reorder(std::span<const std::size_t> order) {
    reorder_blocks(centres.values, order);
    for (std::vector<double>* part : {&mixture.shares, &mixture.means, &mixture.covariances}) {
        reorder_blocks(*part, order);
    }
}

Table less_offset(Table rows, std::span<const float> offset) {
    rows.transform([&](float value, std::size_t column) { return value - offset[column]; });
    return rows;
}

Table clustered_centres(const Table& rows, int count, const som::Settings& settings) {
    som::TrainedMap map = som::train(rows.view(), settings, {});
    const Table all{rows.width, std::move(map.weights)};
    Table units{rows.width};
    std::vector<double> hits;
    for (std::size_t unit = 0; unit < map.hits.size(); ++unit) {
        if (map.hits[unit] > 0) {
            units.append(all.row(unit));
            hits.push_back(static_cast<double>(map.hits[unit]));
        }
    }
    count = std::min(count, static_cast<int>(hits.size()));
    return moved(
        rows,
        means_of(units, clustering::cut_tree(clustering::ward({units.values, hits}, 1), count),
                 count, hits));
}

Table cut_centres(const Table& rows, int count) {
    return moved(rows, slab_means(rows, principal_axis(rows), count));
}

Partition fitted_mixture(const Table& rows, int count, std::span<const std::size_t> levels,
                         int threads) {
    std::vector<std::pair<double, som::Mixture>> fits(std::max<std::size_t>(levels.size(), 1));
    parallel_for(std::ssize(fits), threads, [&](std::int64_t start, int /*worker*/) {
        std::vector<double> axis(rows.width);
        axis[levels.empty() ? 0 : levels[start]] = 1;
        fits[start] = mixture_from(
            rows, levels.empty() ? cut_centres(rows, count) : slab_means(rows, axis, count));
    });
    const som::Mixture& best =
        std::ranges::max_element(fits, {}, [](const auto& fit) { return fit.first; })->second;
    return {{rows.width, {best.means.begin(), best.means.end()}}, best};
}

Table settle_offsets(Partition& partition, const Table& rows, std::size_t cases) {
    const std::size_t each = rows.values.size() / cases;
    Table offsets{rows.width};
    for (int round = 0; round < 5; ++round) {
        offsets.values.clear();
        Table rest{rows.width};
        for (std::size_t index = 0; index < cases; ++index) {
            Table own{rows.width};
            own.append(std::span(rows.values).subspan(index * each, each));
            offsets.append(partition.offset(own));
            rest.append(less_offset(std::move(own), offsets.row(index)).values);
        }
        partition.centres = moved(rest, partition.centres);
    }
    return offsets;
}

}  // namespace chasm::habitat::adaptive
