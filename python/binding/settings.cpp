#include "python/binding/settings.hpp"

#include "pipeline/config/keys.hpp"
#include "python/binding/call.hpp"

namespace chasm::python {

Given::Given(const std::string& text) : keys(pipeline::parse_json(text)), cases(keys["cases"]) {
    keys.erase("cases");
}

pipeline::Cohort Given::cohort() const {
    pipeline::Cohort found = cases.is_object()
                                 ? pipeline::parse_cohort(cases["table"].get<std::string>(), {})
                                 : pipeline::read_cases(cases, {}, pipeline::further_fields(keys));
    found.problems.throw_if_any<UsageError>();
    return found;
}

Json Given::resolved(pipeline::Stage last, const std::string& where) const {
    Json all = pipeline::resolve(keys, {{"output", "."}});
    std::vector<std::string> allowed{"version",   "recipe", "backend",  "threads", "device",
                                     "memory_mb", "label",  "encoding", "accept",  "modality"};
    if (last > pipeline::Stage::features) {
        allowed.insert(allowed.end(), {"study.design", "study.split", "study.patient",
                                       "study.visit", "stability", "report"});
    }
    for (const pipeline::Key& key : pipeline::config_keys()) {
        if (key.affects && *key.affects <= last) {
            allowed.push_back(key.path);
        }
    }
    for (const pipeline::Override& own : overrides_of(keys)) {
        if (own.path != "channels") {
            pipeline::require_only({own}, allowed, where);
            continue;
        }
        for (const Json& channel : own.value) {
            pipeline::require_only(overrides_of(channel), allowed, where);
        }
    }
    return all;
}

pipeline::Config Given::config(pipeline::Stage last, const std::string& where) const {
    Json all = resolved(last, where);
    pipeline::Config config = pipeline::config_for(std::move(all), cohort(), {});
    config.cohort.problems.throw_if_any<UsageError>();
    return config;
}

}  // namespace chasm::python
