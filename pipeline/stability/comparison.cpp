#include "pipeline/stability/comparison.hpp"

#include <cmath>

#include "io/image_writer.hpp"
#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/record.hpp"

namespace chasm::pipeline {
namespace {

FeatureReader features_in(const std::filesystem::path& results, const std::string& id) {
    return {results / "cases" / id / "features.h5", Kind::features};
}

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

/// The spread between voxels, by Welford's method, and within them.
struct Variances {
    double count = 0;
    double mean = 0;
    double between = 0;
    double within = 0;

    void add(double a, double b) {
        const double step = (a + b) / 2 - mean;
        mean += step / ++count;
        between += step * ((a + b) / 2 - mean);
        within += (a - b) * (a - b) / 2;
    }
    double icc() const {
        const double subjects = 2 * between / (count - 1);
        return (subjects - within / count) / (subjects + within / count);
    }
};

void add_cells(const Cells& study, const Cells& repeat, std::map<std::string, Variances>& columns) {
    for (std::size_t column = 0; column < study.size(); ++column) {
        const Json& a = study[column].second;
        const Json& b = repeat.at(column).second;
        if (a.is_number() && b.is_number() && std::isfinite(a.get<double>() + b.get<double>())) {
            columns[study[column].first].add(a, b);
        }
    }
}

void add_slice(const FeatureReader& study, const FeatureReader& repeat, int slice,
               std::vector<Variances>& variances) {
    const auto read = [&](const FeatureReader& reader) {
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
            const double a = rows[row * variances.size() + feature];
            const double b =
                other_rows[(found - other_voxels.begin()) * variances.size() + feature];
            if (std::isfinite(a + b)) {
                variances[feature].add(a, b);
            }
        }
    }
}

}  // namespace

double median_of(std::vector<double> values) {
    std::ranges::sort(values);
    return values.empty() ? NAN : (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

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

Comparison::Labels Comparison::labels_of(std::size_t index,
                                         const std::filesystem::path& repeat) const {
    const Box box = features_in(results_, ids_[index]).layout().picture;
    const Volume<std::uint8_t> own =
        HabitatReader(results_ / "cases" / ids_[index] / "habitats.h5").read_labels(box);
    const Volume<std::uint8_t> other =
        HabitatReader(repeat / "cases" / ids_[index] / "habitats.h5").read_labels(box);
    Labels labels;
    for (std::size_t at = 0; at < own.values().size(); ++at) {
        if (own.values()[at] != 0) {
            labels.study.push_back(own.values()[at]);
            labels.repeat.push_back(other.values()[at]);
        }
    }
    return labels;
}

Json Comparison::compare_labels(const std::filesystem::path& repeat) {
    clustering::Overlap pooled;
    for (std::size_t index = 0; index < ids_.size() && shares_model_; ++index) {
        const Labels labels = labels_of(index, repeat);
        pooled.add(labels.study, labels.repeat);
    }
    Json cases;
    std::size_t habitats = 0;
    std::map<std::string, Variances> columns;
    for (std::size_t index = 0; index < ids_.size(); ++index) {
        const Labels labels = labels_of(index, repeat);
        clustering::Overlap overlap;
        overlap.add(labels.study, labels.repeat);
        const std::vector<std::uint8_t> matching =
            (shares_model_ ? pooled : overlap).best_matching();
        habitats = HabitatReader(results_ / "cases" / ids_[index] / "habitats.h5")
                       .description()
                       .whole.habitats.size();
        cases[ids_[index]] = agreement_in(overlap, matching, habitats);
        add_cells(case_cells(results_ / "cases" / ids_[index], shape_),
                  case_cells(repeat / "cases" / ids_[index], shape_, {}, matching), columns);
        agreeing_[index].resize(labels.study.size());
        for (std::size_t voxel = 0; voxel < labels.study.size(); ++voxel) {
            agreeing_[index][voxel] +=
                matching[labels.repeat[voxel]] == labels.study[voxel] ? 1 : 0;
        }
    }
    ++repeats_;
    Json result = shares_model_ ? agreement_in(pooled, pooled.best_matching(), habitats)
                                : mean_of({cases.begin(), cases.end()});
    result["cases"] = cases;
    for (const auto& [name, variances] : columns) {
        result["column_icc"][name] = variances.icc();
    }
    return result;
}

std::vector<double> Comparison::compare_features(const std::filesystem::path& repeat) const {
    std::vector<Variances> variances;
    for (const std::string& id : ids_) {
        const FeatureReader study = features_in(results_, id);
        const FeatureReader other = features_in(repeat, id);
        variances.resize(study.layout().names.size());
        const Box& box = study.layout().picture;
        for (int slice = box.start.z; slice < box.start.z + box.size.z; ++slice) {
            add_slice(study, other, slice, variances);
        }
    }
    std::vector<double> iccs(variances.size());
    std::ranges::transform(variances, iccs.begin(), &Variances::icc);
    return iccs;
}

std::vector<double> Comparison::typical_deviations() const {
    std::vector<std::vector<double>> deviations;
    for (const std::string& id : ids_) {
        const FeatureReader reader = features_in(results_, id);
        const Mask region = reader.overlay().region;
        deviations.resize(reader.layout().channels);
        for (int channel = 0; channel < reader.layout().channels; ++channel) {
            const Volume<float> values = reader.read_picture(channel, reader.layout().picture);
            Variances spread;
            for_each_voxel(region.box(), [&](Index3 at) {
                if (region[at] != 0) {
                    spread.add(values[at], values[at]);
                }
            });
            deviations[channel].push_back(std::sqrt(spread.between / spread.count));
        }
    }
    std::vector<double> medians(deviations.size());
    std::ranges::transform(deviations, medians.begin(), median_of);
    return medians;
}

void Comparison::write_agreement(const std::filesystem::path& folder) const {
    for (std::size_t index = 0; index < ids_.size(); ++index) {
        const FeatureReader reader = features_in(results_, ids_[index]);
        const FeatureLayout& layout = reader.layout();
        Volume<float> shares(layout.picture.size, NAN);
        habitat::BoxWalker walker(layout.grid.size, layout.picture);
        reader.for_each_run([&](std::int64_t first, std::span<const std::int64_t> voxels) {
            for (std::size_t row = 0; row < voxels.size(); ++row) {
                shares.values()[walker.place_of(voxels[row])] =
                    static_cast<float>(agreeing_[index].at(first + row)) /
                    static_cast<float>(repeats_);
            }
        });
        const std::filesystem::path path = folder / "cases" / ids_[index] / "agreement.nii.gz";
        replace_own_file(path, [&] {
            io::write_image<float>(path, layout.input_grid,
                                   reader.overlay().of(shares, NAN).values(),
                                   {forms_in(results_ / "cases" / ids_[index])});
        });
    }
}

}  // namespace chasm::pipeline
