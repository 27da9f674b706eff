#pragma once

#include "habitat/settings.hpp"
#include "pipeline/config/json.hpp"

namespace chasm::pipeline {

/// Deals "clustering.cuts" out to the channels.
class CutKeys {
public:
    /// Throws UsageError for a name that is no channel's.
    CutKeys(const Json& value, const std::vector<std::string>& channels);

    /// A channel's cuts. What they leave no use for goes from its resolved `keys`, unless the
    /// channel's own `changes` ask for it.
    habitat::Cuts take(const std::string& channel, Json& keys, const Json& changes) const;

private:
    /// Null without the method. An object has lower-case names.
    Json value_;
};

}  // namespace chasm::pipeline
