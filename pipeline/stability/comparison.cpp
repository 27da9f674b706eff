#include "pipeline/stability/comparison.hpp"

#include <cmath>
#include <numeric>
#include "core/quantile.hpp"
#include "habitat/features.hpp"
#include "pipeline/results/results.hpp"

namespace chasm::pipeline {
namespace {

/// What a repeat says of a voxel.
constexpr int agrees = 1;
constexpr int is_seen = 2;

Json agreement_in(const clustering::Overlap& overlap, const std::vector<std::uint8_t>& matching,
                  std::size_t habitats) {
    std::vector<double> both(256);
    std::vector<double> either(256);
    for_each_voxel({{}, {256, 256, 1}}, [&](Index3 pair) {
        const auto voxels = static_cast<double>(overlap.at(pair.x, pair.y));
        both[pair.x] += matching[pair.y] == pair.x ? 2 * voxels : 0;
        either[pair.x] += voxels;
        either[matching[pair.y]] += voxels;
    });
    Json dice = Json::array();
    for (std::size_t habitat = 1; habitat <= habitats; ++habitat) {
        dice.push_back(either[habitat] > 0 ? Json(both[habitat] / either[habitat]) : Json());
    }
    return {{"adjusted_rand_index", overlap.adjusted_rand_index()}, {"dice", dice}};
}

std::vector<std::uint8_t> labels_at(const habitat::CaseFeatures& region,
                                    const habitat::Labels& labels) {
    std::vector<std::uint8_t> found;
    region.for_each_run([&](std::int64_t /*first*/, std::span<const std::int64_t> voxels) {
        for (const std::int64_t voxel : voxels) {
            const Index3 at = position_of(voxel, labels.grid.size) - labels.box.start;
            found.push_back(is_inside(at, labels.box.size) ? labels.values[at] : 0);
        }
    });
    return found;
}

void add_slice(const habitat::CaseFeatures& study, const habitat::CaseFeatures& repeat, int slice,
               std::vector<Variances>& variances) {
    const auto read = [&](const habitat::CaseFeatures& reader) {
        const std::int64_t first = reader.first_row_of(slice);
        std::pair result{reader.read_voxels(first, reader.first_row_of(slice + 1) - first),
                         std::vector<float>()};
        result.second.resize(result.first.size() * variances.size());
        reader.read_rows(0, first, result.second);
        return result;
    };
    const auto [voxels, rows] = read(study);
    const auto [other_voxels, other_rows] = read(repeat);
    for (std::size_t row = 0; row < voxels.size(); ++row) {
        const auto found = std::ranges::lower_bound(other_voxels, voxels[row]);
        for (std::size_t feature = 0;
             found != other_voxels.end() && *found == voxels[row] && feature < variances.size();
             ++feature) {
            variances[feature].add(
                rows[row * variances.size() + feature],
                other_rows[(found - other_voxels.begin()) * variances.size() + feature]);
        }
    }
}

}  // namespace

double median_index(const Json& cases) {
    std::vector<double> indices;
    for (const Json& own : cases) {
        if (const Json index = own.value("adjusted_rand_index", Json()); index.is_number()) {
            indices.push_back(index);
        }
    }
    return median_of(indices);
}

Json mean_of(const std::vector<Json>& values) {
    Json mean;
    double sum = 0;
    double count = 0;
    std::map<std::string, std::vector<Json>> by_key;
    std::map<std::size_t, std::vector<Json>> by_place;
    for (const Json& value : values) {
        if (value.is_number() && std::isfinite(value.get<double>())) {
            sum += value.get<double>();
            mean = sum / ++count;
        }
        for (std::size_t place = 0; value.is_array() && place < value.size(); ++place) {
            by_place[place].push_back(value[place]);
        }
        for (auto entry = value.begin(); value.is_object() && entry != value.end(); ++entry) {
            by_key[entry.key()].push_back(*entry);
        }
    }
    for (const auto& [key, inner] : by_key) {
        mean[key] = mean_of(inner);
    }
    for (const auto& [place, inner] : by_place) {
        mean[place] = mean_of(inner);
    }
    return mean;
}

Comparison::Comparison(const FinishedStudy& study)
    : study_(study), columns_(case_columns(study.config.method, shape_of(study.record))) {
    map_cases(
        study.context, study.cases.size(), "",
        [&](std::size_t place, const habitat::Context& own) {
            const std::size_t index = study.cases[place];
            return OfCase{labels_at(*study.store.features(index, own),
                                    *study.store.labels(index, false, own)),
                          study.store.description(index)};
        },
        [&](std::size_t /*place*/, OfCase& own) {
            own.agreeing.resize(own.labels.size());
            own.seen.resize(own.labels.size());
            own_.push_back(std::move(own));
        });
}

void Comparison::begin(bool with_features) {
    repeated_.assign(own_.size(), {});
    features_.assign(with_features ? feature_names(study_.config.method).size() : 0, {});
}

habitat::Sequel Comparison::take(std::size_t place, habitat::Store& repeat,
                                 const habitat::Context& context) {
    const habitat::SharedFeatures own = study_.store.features(study_.cases[place], context);
    repeated_[place] = {labels_at(*own, *repeat.labels(place, false, context)),
                        repeat.description(place)};
    if (features_.empty()) {
        return {};
    }
    return [this, own, other = repeat.features(place, context)] {
        const Box& box = own->layout().picture;
        for (int slice = box.start.z; slice < box.start.z + box.size.z; ++slice) {
            add_slice(*own, *other, slice, features_);
        }
    };
}

Json Comparison::finish() {
    const bool shares_model = !study_.record.per_case();
    clustering::Overlap pooled;
    for (std::size_t place = 0; place < own_.size() && shares_model; ++place) {
        pooled.add(own_[place].labels, repeated_[place].labels);
    }
    // Cuts number their habitats alike in every repeat.
    const auto matching_of = [&](const clustering::Overlap& overlap) {
        std::vector<std::uint8_t> same(256);
        std::iota(same.begin(), same.end(), 0);
        return study_.config.method.method == habitat::Method::thresholds ? same
                                                                          : overlap.best_matching();
    };
    const std::vector<std::uint8_t> shared = matching_of(pooled);
    Json voxels;
    Json cases;
    std::vector<Variances> columns(columns_.size());
    for (std::size_t place = 0; place < own_.size(); ++place) {
        const OfCase& own = own_[place];
        const OfCase& other = repeated_[place];
        clustering::Overlap overlap;
        overlap.add(own.labels, other.labels);
        const std::vector<std::uint8_t> matching = shares_model ? shared : matching_of(overlap);
        cases[study_.record.cases[study_.cases[place]].id] =
            agreement_in(overlap, matching, own.description.values.size());
        const habitat::Description matched = renumbered(other.description, matching);
        for (std::size_t column = 0; column < columns.size(); ++column) {
            const auto& value = columns_[column].value;
            columns[column].add(value(own.description, own.description.whole),
                                value(matched, matched.whole));
        }
        std::vector<std::uint8_t> flags(own.labels.size());
        for (std::size_t voxel = 0; voxel < own.labels.size(); ++voxel) {
            flags[voxel] = (matching[other.labels[voxel]] == own.labels[voxel] ? agrees : 0) |
                           (other.labels[voxel] != 0 ? is_seen : 0);
        }
        voxels.push_back(Json::binary(std::move(flags)));
    }

    Json result = shares_model
                      ? agreement_in(pooled, shared, own_.front().description.values.size())
                      : mean_of({cases.begin(), cases.end()});
    result["cases"] = cases;
    result["voxels"] = std::move(voxels);
    for (std::size_t column = 0; column < columns.size(); ++column) {
        if (columns[column].count > 0) {
            result["column_icc"][columns_[column].name] = columns[column].icc();
        }
    }
    std::ranges::for_each(features_,
                          [&](const Variances& own) { result["icc"].push_back(own.icc()); });
    return result;
}

void Comparison::count(const Json& voxels) {
    for (std::size_t place = 0; place < own_.size(); ++place) {
        OfCase& own = own_[place];
        const std::vector<std::uint8_t>& flags = voxels.at(place).get_binary();
        for (std::size_t voxel = 0; voxel < own.labels.size(); ++voxel) {
            own.agreeing[voxel] += (flags.at(voxel) & agrees) != 0 ? 1 : 0;
            own.seen[voxel] += (flags.at(voxel) & is_seen) != 0 ? 1 : 0;
        }
    }
}

std::vector<double> Comparison::typical_deviations() const {
    std::vector<double> medians;
    for (std::size_t channel = 0; channel < study_.config.method.channels.size(); ++channel) {
        std::vector<double> deviations;
        for (const OfCase& own : own_) {
            // From each habitat's mean and deviation.
            std::array<double, 3> sums{};
            for (std::size_t habitat = 0; habitat < own.description.values.size(); ++habitat) {
                const habitat::ValueSummary& values = own.description.values[habitat].at(channel);
                if (const auto voxels =
                        static_cast<double>(own.description.whole.habitats[habitat].voxels);
                    voxels > 0) {
                    sums = {sums[0] + voxels, sums[1] + voxels * values.mean,
                            sums[2] + voxels * (values.mean * values.mean +
                                                values.deviation * values.deviation)};
                }
            }
            deviations.push_back(std::sqrt(
                std::max(0.0, sums[2] / sums[0] - sums[1] * sums[1] / (sums[0] * sums[0]))));
        }
        medians.push_back(median_of(deviations));
    }
    return medians;
}

std::vector<float> Comparison::agreement(std::size_t place) const {
    std::vector<float> shares(own_[place].seen.size());
    std::ranges::transform(own_[place].agreeing, own_[place].seen, shares.begin(),
                           std::divides<float>{});
    return shares;
}

}  // namespace chasm::pipeline
