#include "pipeline/config/visits.hpp"

#include <fmt/format.h>

#include <map>
#include <regex>

#include "io/text.hpp"

namespace chasm::pipeline {
namespace {

/// What a cell says of a visit's place in time.
struct VisitName {
    explicit VisitName(const std::string& cell) : text(io::lower_case(cell.substr(0, 200))) {
        static const std::regex opening("(base|pre|before|screen|initial|diagnos|bl($|[^a-z])).*");
        static const std::regex closing("(post|after|end|final|eot|follow|fu($|[^a-z])).*");
        static const std::regex year_first(R"((\d{4})[-/.](\d\d?)[-/.](\d\d?)([ t].*)?)");
        static const std::regex local_date(R"(\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{2,4}( .*)?)");
        static const std::regex counted(R"((\D*?)[ _-]*(\d+(\.\d+)?)(\D*))");
        phase = std::regex_match(text, opening) ? 0 : (std::regex_match(text, closing) ? 2 : 1);
        is_local_date = std::regex_match(text, local_date);
        std::smatch parts;
        if (const std::optional<double> own = io::parse_number(text)) {
            number = *own;
        } else if (std::regex_match(text, parts, year_first)) {
            stem = "date";
            number = 10000 * std::stod(parts[1]) + 100 * std::stod(parts[2]) + std::stod(parts[3]);
        } else if (std::regex_match(text, parts, counted)) {
            stem = parts.str(1) + " " + parts.str(4);
            number = io::parse_number(parts.str(2)).value_or(0);
        } else {
            stem = text;
        }
    }

    std::string text;
    /// 0 for words such as "baseline", 2 for words such as "post", and 1 for all others.
    int phase = 1;
    /// Names of one stem, such as "week 2" and "week 10", go by their numbers.
    std::string stem;
    double number = 0;
    bool is_local_date = false;
};

/// One patient's cases, in the order of their rows, which decides where their names do not.
void order_visits(const std::vector<Case*>& cases, std::size_t column, const std::string& name) {
    std::array<std::vector<std::pair<VisitName, Case*>>, 3> phases;
    std::map<std::string, const Case*> seen;
    for (Case* subject : cases) {
        const VisitName visit(subject->carried.at(column));
        if (visit.text.empty() || visit.is_local_date) {
            throw UsageError(fmt::format(
                "case {}: its {} is {}; give a number, a word such as baseline, or a date as "
                "2025-01-31",
                subject->id, brief(name),
                visit.text.empty() ? "empty" : "a date whose day and month could be swapped"));
        }
        if (const auto [other, is_new] = seen.emplace(visit.text, subject); !is_new) {
            throw UsageError(fmt::format(
                "the cases {} and {} have one patient and one {}; correct that, or give all of a "
                "visit's lesions in one mask",
                other->second->id, subject->id, brief(name)));
        }
        phases.at(visit.phase).emplace_back(visit, subject);
    }
    int number = 0;
    for (auto& phase : phases) {
        if (std::ranges::all_of(
                phase, [&](const auto& own) { return own.first.stem == phase[0].first.stem; })) {
            std::ranges::stable_sort(phase, {}, [](const auto& own) { return own.first.number; });
        }
        std::ranges::for_each(phase, [&](const auto& own) { own.second->visit = ++number; });
    }
}

void require_one_set(const std::vector<Case*>& cases) {
    const auto test = std::ranges::find(cases, true, &Case::is_test);
    const auto train = std::ranges::find(cases, false, &Case::is_test);
    if (test != cases.end() && train != cases.end()) {
        throw UsageError(fmt::format(
            "the test case {} is of the same patient as the training case {}, so it tests nothing; "
            "put all of a patient's cases in one set",
            (*test)->id, (*train)->id));
    }
}

}  // namespace

void number_visits(Cohort& cohort, const Config& config) {
    const std::size_t of_patient =
        carried_column(cohort, "study.patient", config.patient, ", with each case's patient");
    const std::size_t of_visit =
        config.visit.empty()
            ? 0
            : carried_column(cohort, "study.visit", config.visit, ", with each case's visit");
    std::map<std::string, int> numbers;
    std::vector<std::vector<Case*>> patients;
    for (Case& subject : cohort.cases) {
        cohort.problems.attempt([&] {
            const std::string name = io::lower_case(subject.carried.at(of_patient));
            if (name.empty()) {
                throw UsageError(fmt::format("case {}: its {} is empty; give each case its patient",
                                             subject.id, brief(config.patient)));
            }
            subject.patient = numbers.emplace(name, numbers.size() + 1).first->second;
            patients.resize(numbers.size());
            patients[subject.patient - 1].push_back(&subject);
        });
    }
    for (std::vector<Case*>& cases : patients) {
        std::ranges::sort(cases, {}, &Case::position);
        cohort.problems.attempt([&] {
            require_one_set(cases);
            if (!config.visit.empty()) {
                order_visits(cases, of_visit, config.visit);
            }
        });
    }
    if (!config.visit.empty() && !config.describes &&
        (config.method.scaling.per_case ||
         std::ranges::any_of(config.method.channels, &habitat::Channel::center_cases))) {
        cohort.warnings.emplace_back(
            R"(these habitats are relative to each scan's own lesion, so a change of the whole lesion between visits leaves the shares as they were; to follow a treatment, take the recipe "adaptive" or "thresholds")");
    }
}

}  // namespace chasm::pipeline
