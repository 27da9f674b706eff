#pragma once

// The library's structs that artifacts and records hold as JSON, which spells NaN null.

#include "habitat/fit.hpp"
#include "pipeline/config/json.hpp"

namespace chasm::habitat {

inline double number_in(const nlohmann::json& value) {
    return value.is_null() ? NAN : value.get<double>();
}

inline void to_json(nlohmann::json& object, const ValueSummary& values) {
    for (const ValueField& field : value_fields) {
        object[field.name] = values.*field.member;
    }
}

inline void from_json(const nlohmann::json& object, ValueSummary& values) {
    for (const ValueField& field : value_fields) {
        values.*field.member = number_in(object.at(field.name));
    }
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ChannelKind, modality, unit, spacing, median, width,
                                                is_signed, looks_mixed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ChannelScatter, of_median, of_log_width)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CommonGrid, mm, is_exact)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TrainingFacts, channels, had_masks, scans, scatters,
                                                cases, grid)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HabitatProfile, cases, share, values)

}  // namespace chasm::habitat
