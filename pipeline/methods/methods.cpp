#include "pipeline/methods/methods.hpp"

#include <fmt/ranges.h>

#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/methods/prose.hpp"
#include "pipeline/methods/references.hpp"
#include "pipeline/results/results.hpp"

namespace chasm::pipeline {
namespace methods {
namespace {

/// Step by step. A sentence names its channels, unless it holds for all.
Sentences for_channels(const MethodFacts& facts, Sentences (*sentences_of)(const Subject&)) {
    std::vector<Sentences> each;
    each.reserve(facts.config.method.channels.size());
    for (std::size_t index = 0; index < facts.config.method.channels.size(); ++index) {
        each.push_back(sentences_of({facts, index}));
    }
    Sentences all;
    for (std::size_t step = 0; step < each.front().size(); ++step) {
        for (std::set<std::string> told{""}; const Sentences& own : each) {
            if (!told.insert(own[step]).second) {
                continue;
            }
            Sentences names;
            for (std::size_t other = 0; other < each.size(); ++other) {
                names.push_back(when(each[other][step] == own[step], Subject{facts, other}.name()));
            }
            const bool is_of_all = std::ranges::count(names, "") == 0;
            all.push_back(when(!is_of_all, "for " + listed(names) + ", ") + own[step]);
        }
    }
    return all;
}

Sentences opening_sentences(const MethodFacts& facts) {
    const Keys keys{facts.config.resolved};
    Sentences names;
    for (std::size_t index = 0; index < facts.config.method.image_count(); ++index) {
        const Subject own{facts, index};
        names.push_back(
            own.channel().name +
            when(!own.channel().name.empty() && !own.unit().empty(), " (" + own.unit() + ")"));
    }
    const bool is_plain =
        !keys.has("recipe") || keys["recipe"] == "classic" || keys["recipe"] == "plain";
    return {
        facts.config.describes
            ? "habitats that had been found with another tool were described with chasm " +
                  facts.version
            : fmt::format("habitats were computed with chasm {}, an independent implementation of "
                          "the CHASM method (Rundo et al. 2021){}",
                          facts.version,
                          when(!is_plain, ", starting from its recipe " + keys["recipe"].dump())),
        when(!listed(names).empty(), "each case had the " +
                                         std::string(names.size() > 1 ? "images " : "image ") +
                                         listed(names)),
        when(keys["backend"] == "reference",
             "its reference implementation in double precision was used"),
        "settings that are not stated here had that version's defaults"};
}

std::string paragraph_of(std::initializer_list<Sentences> parts) {
    std::string text;
    for (const Sentences& sentences : parts) {
        for (const std::string& own : sentences) {
            if (!own.empty()) {
                text += fmt::format("{}{:c}{}.", text.empty() ? "" : " ",
                                    std::toupper(static_cast<unsigned char>(own.front())),
                                    own.substr(1));
            }
        }
    }
    return text;
}

void note_series(const habitat::EnhancementCurves& curves, MethodFacts& facts) {
    const auto [known, is_first] = facts.series.try_emplace(curves.channel);
    const auto widen = [first = is_first](std::array<double, 2>& extent, auto amount) {
        const auto value = static_cast<double>(amount);
        extent = first ? std::array{value, value}
                       : std::array{std::min(extent[0], value), std::max(extent[1], value)};
    };
    widen(known->second.volumes, curves.times_s.size());
    widen(known->second.baseline,
          std::ranges::upper_bound(curves.times_s, 0.0) - curves.times_s.begin());
    widen(known->second.seconds, curves.times_s.back());
}

}  // namespace
}  // namespace methods

std::string MethodsText::text() const {
    return fmt::format("{}\n\nReferences\n\n{}\n", fmt::join(paragraphs, "\n\n"),
                       fmt::join(references, "\n"));
}

MethodsText methods_of(const MethodFacts& facts) {
    using namespace methods;
    const bool trains = !facts.config.describes;
    MethodsText text{
        {paragraph_of({opening_sentences(facts)}),
         paragraph_of({grid_sentences(facts), for_channels(facts, image_sentences)}),
         when(trains, paragraph_of({for_channels(facts, feature_sentences)})),
         when(trains, paragraph_of({model_sentences(facts)})),
         paragraph_of({measure_sentences(facts), for_channels(facts, descriptor_sentences)}),
         paragraph_of({stability_sentences(facts)})},
        {}};
    std::erase(text.paragraphs, "");
    const std::string all = text.text();
    for (const auto& [cited, source] : references) {
        if (all.find(cited) != std::string::npos) {
            text.references.emplace_back(source);
        }
    }
    return text;
}

MethodsText methods_of(const Record& record, habitat::Store& store, const Json& stability) {
    const Config& config = record.config;
    const std::vector<std::size_t> labelled = record.labelled();
    const habitat::TableShape shape = shape_of(record);
    MethodFacts facts{.config = config,
                      .version = record.version,
                      .units = shape.units,
                      .model = config.model,
                      .trust = record.trust,
                      .stability = stability,
                      .columns = case_columns(config.method, shape).size()};
    if (!facts.model && !labelled.empty() && !record.per_case() && !config.describes) {
        facts.model = store.model(labelled.front());
    }
    facts.kinds = facts.model ? facts.model->training.channels : facts.kinds;
    const bool has_series = std::ranges::any_of(
        config.method.channels,
        [](const habitat::Channel& own) { return own.derivation && own.derivation->kinetic; });
    for (const std::size_t index : labelled) {
        const CaseStatus& status = record.cases[index];
        if (facts.kinds.empty()) {
            facts.kinds = status.facts.channels;
            // One case's would pass for the cohort's.
            std::ranges::for_each(facts.kinds, [](habitat::ChannelKind& own) { own.spacing = {}; });
        }
        facts.dicom_pet.insert(status.remembered.dicom_pet.begin(),
                               status.remembered.dicom_pet.end());
        for (const habitat::EnhancementCurves& curves :
             has_series ? store.description(index).curves
                        : std::vector<habitat::EnhancementCurves>{}) {
            methods::note_series(curves, facts);
        }
    }
    return methods_of(facts);
}

}  // namespace chasm::pipeline
