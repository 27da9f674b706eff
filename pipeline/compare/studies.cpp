#include "pipeline/compare/studies.hpp"

#include <fmt/format.h>

#include "clustering/descriptors.hpp"
#include "core/quantile.hpp"
#include "pipeline/artifacts/examine.hpp"
#include "pipeline/results/results.hpp"
#include "pipeline/stability/icc.hpp"
#include "pipeline/study/stored_results.hpp"

namespace chasm::pipeline {
namespace {

struct ComparedStudy {
    ComparedStudy(const std::filesystem::path& folder, const habitat::Context& context)
        : record(finished_record(folder, require_intact)), store(record) {
        habitat::Silent silent(context.observer);
        judge_stored_labels(record, context.with(&silent));
    }

    /// Empty unless one model labels all its cases.
    std::string model_fingerprint() const {
        return record.per_case() || record.config.describes
                   ? ""
                   : ArtifactReader(record.config.output / "model.h5", Kind::model).fingerprint();
    }

    Record record;
    StoredResults store;
};

/// By their ids, or else the only one of each.
std::vector<std::array<std::size_t, 2>> paired_cases(const Record& first, const Record& second,
                                                     const habitat::Context& context) {
    const std::array all{first.labelled(), second.labelled()};
    std::vector<std::array<std::size_t, 2>> pairs;
    for (const std::size_t index : all[0]) {
        if (const CaseStatus* other = second.find(first.cases[index].id);
            other != nullptr && other->failure.empty() && other->tally) {
            pairs.push_back({index, static_cast<std::size_t>(other - second.cases.data())});
        }
    }
    if (all[0].size() == 1 && all[1].size() == 1) {
        return {{all[0][0], all[1][0]}};
    }
    if (pairs.empty()) {
        throw Error(
            "the two studies have no id in common; give a patient the same id in both, or compare "
            "their habitats.nii.gz one by one");
    }
    if (const std::size_t alone = all[0].size() + all[1].size() - 2 * pairs.size(); alone > 0) {
        context.warn(fmt::format("{} of the cases are in only one study, and are left out", alone));
    }
    return pairs;
}

LabelPair labels_of_pair(std::array<ComparedStudy, 2>& studies,
                         const std::array<std::size_t, 2>& cases, const habitat::Context& context) {
    std::array<Volume<std::uint8_t>, 2> values;
    std::vector<habitat::Image> images;
    for (std::size_t side = 0; side < 2; ++side) {
        const auto labels = studies.at(side).store.labels(cases.at(side), false, context);
        context.hold(6 * voxel_count(labels->input_grid.size));
        values.at(side) = labels->on_input_grid();
        std::ranges::replace_if(
            values.at(side).values(), [](int label) { return label > clustering::max_habitats; },
            0);
        images.emplace_back(values.at(side), labels->input_grid).name =
            (studies.at(side).store.case_folder(cases.at(side)) / "habitats.h5").string();
    }
    return pair_labels(images[0], images[1]);
}

/// For habitat::renumbered(). A habitat that no voxel has takes a number that is free.
std::vector<std::uint8_t> renumbering(const LabelMatching& matching) {
    std::vector<std::uint8_t> numbers(256);
    for (const auto& [own, label] : matching) {
        numbers.at(own) = label <= clustering::max_habitats ? label : 0;
    }
    for (int own = 1, free = 1; own <= clustering::max_habitats; ++own) {
        while (free <= clustering::max_habitats && std::ranges::count(numbers, free) > 0) {
            ++free;
        }
        numbers[own] =
            matching.contains(own) || free > clustering::max_habitats ? numbers[own] : free;
    }
    return numbers;
}

/// Of the columns that both have, with the cases as subjects. Without `matchings`, habitats keep
/// their numbers.
Json column_iccs(std::array<ComparedStudy, 2>& studies,
                 const std::vector<std::array<std::size_t, 2>>& pairs,
                 const std::vector<LabelMatching>& matchings) {
    const habitat::TableShape shape = shape_of(studies[0].record);
    habitat::TableShape other_shape = shape_of(studies[1].record);
    other_shape.habitats = shape.habitats;
    const std::array columns{case_columns(studies[0].record.config.method, shape),
                             case_columns(studies[1].record.config.method, other_shape)};
    std::map<std::string, const habitat::TableColumn*> others;
    for (const habitat::TableColumn& column : columns[1]) {
        others[column.name] = &column;
    }
    std::map<std::string, Variances> variances;
    for (std::size_t place = 0; place < pairs.size(); ++place) {
        const habitat::Description first = studies[0].store.description(pairs[place][0]);
        habitat::Description second = studies[1].store.description(pairs[place][1]);
        if (!matchings.empty()) {
            second = renumbered(std::move(second), renumbering(matchings[place]));
        }
        for (const habitat::TableColumn& column : columns[0]) {
            if (others.contains(column.name)) {
                variances[column.name].add(column.value(first, first.whole),
                                           others[column.name]->value(second, second.whole));
            }
        }
    }
    Json iccs = Json::object();
    for (const auto& [name, own] : variances) {
        iccs[name] = own.count > 1 ? own.icc() : NAN;
    }
    return iccs;
}

}  // namespace

bool is_study_folder(const std::filesystem::path& path) {
    std::error_code absent;
    return std::filesystem::is_regular_file(path / "run.json", absent);
}

Json compare_studies(const std::array<std::filesystem::path, 2>& folders, bool same_model,
                     const std::function<void(const std::string&, const ComparedLabels&)>& take,
                     const habitat::Context& context) {
    std::ranges::for_each(folders, require_study);
    std::array<ComparedStudy, 2> studies{{{folders[0], context}, {folders[1], context}}};
    const Record& record = studies[0].record;
    const auto pairs = paired_cases(record, studies[1].record, context);
    // Matching one model's habitats by overlap would hide a real change.
    const std::string model = studies[0].model_fingerprint();
    same_model = same_model || (!model.empty() && model == studies[1].model_fingerprint());
    std::vector<Transitions> each;
    Transitions pooled;
    map_cases(
        context, pairs.size(), "",
        [&](std::size_t place, const habitat::Context& own) {
            return Transitions(labels_of_pair(studies, pairs[place], own));
        },
        [&](std::size_t /*place*/, const Transitions& own) { pooled.add(each.emplace_back(own)); });
    const bool by_case = !same_model && (record.per_case() || studies[1].record.per_case());
    if (!same_model && pooled.shared_voxels() == 0) {
        throw Error(
            "no case has a labelled voxel in both studies, so their habitats cannot be matched; "
            "label both with one model, by chasm apply, or compare each case with --images");
    }
    const LabelMatching shared = same_model ? pooled.as_they_are() : pooled.by_overlap();
    std::vector<LabelMatching> matchings;
    std::vector<double> indices;
    Transitions matched;
    Json cases;
    int apart = 0;
    for (std::size_t place = 0; place < pairs.size(); ++place) {
        const LabelMatching& matching =
            matchings.emplace_back(by_case ? each[place].by_overlap() : shared);
        const CaseStatus& status = record.cases[pairs[place][0]];
        const Json& own = cases[status.id] = each[place].figures(matching);
        indices.push_back(own["ari"]);
        apart += own["region_dice"] < 0.5 ? 1 : 0;
        matched.add(each[place].renumbered(matching));
        if (take) {
            take(status.id, {labels_of_pair(studies, pairs[place], context), matching, own,
                             status.remembered.forms});
        }
    }
    if (apart > 0) {
        context.warn(fmt::format(
            "in {} of the {} cases the two regions overlap by a Dice under 0.5, as when the "
            "patient "
            "has moved. Their ARI, Dice and transitions then mean little{}; compare each such case "
            "with --images",
            apart, pairs.size(),
            same_model ? ", though the ICCs hold" : ", and habitats may be mismatched"));
    }
    Json figures = by_case ? matched.figures(matched.as_they_are()) : pooled.figures(shared);
    if (by_case) {
        figures.erase("matching");
    }
    figures.update({{"same_model", same_model},
                    {"median_ari", median_of(indices)},
                    {"cases", cases},
                    {"icc", column_iccs(studies, pairs,
                                        same_model ? std::vector<LabelMatching>{} : matchings)}});
    return figures;
}

}  // namespace chasm::pipeline
