#include "pipeline/study/memory_study.hpp"

#include "pipeline/corrections/corrections.hpp"
#include "pipeline/study/describe.hpp"

namespace chasm::pipeline {

habitat::CaseSource source_of(const Config& config, Record& record) {
    return {[&](std::size_t index, bool is_first, const habitat::Context& context) {
                CaseStatus& status = record.cases[index];
                CaseImages images = read_case(config, *status.subject, context, true);
                Estimates known = status.remembered.estimates;
                correct(images, config, *status.subject, known, context);
                if (is_first) {
                    note_facts(images, status);
                    status.remembered.estimates = std::move(known);
                }
                return owning(std::move(images));
            },
            [&](std::size_t index, const habitat::CaseFeatures& features,
                const habitat::Context& context) {
                return labels_from_file(config, *record.cases[index].subject, features, context);
            }};
}

StoredModel MemoryStudy::trained_model() {
    const Config& config = record.config;
    StoredModel model{*store.model(0)};
    std::vector<std::string> fingerprints;
    for (const CaseStatus& status : record.cases) {
        if (!status.is_test) {
            model.trained_on +=
                fingerprints.emplace_back(
                    provenance_of(Kind::features, config, status.facts.content).fingerprint()) +
                " ";
        }
    }
    model.provenance =
        provenance_of(Kind::model, config,
                      provenance_of(Kind::som, config, digest_of(fingerprints)).fingerprint());
    model.captions = captions_of(config);
    return model;
}

}  // namespace chasm::pipeline
