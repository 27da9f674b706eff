#pragma once

#include <map>
#include <optional>

#include "habitat/fit.hpp"

namespace chasm::habitat {

/// Keeps the cases' features in a quarter of the context's memory, and computes those that do not
/// fit again when they are needed.
class KeptFeatures : public CohortFeatures {
public:
    explicit KeptFeatures(const Context& context) : room_(context.memory_bytes / 4) {}

    const CaseFeatures& open(std::size_t index) final {
        if (!kept_.contains(index)) {
            if (passing_) {
                kept_.erase(*passing_);
            }
            const FeatureMaps& maps = kept_.emplace(index, compute(index)).first->second;
            seen_ = std::max(seen_, index + 1);
            passing_ = maps.bytes() > room_ ? std::optional(index) : std::nullopt;
            room_ -= passing_ ? 0 : maps.bytes();
        }
        return kept_.at(index);
    }

protected:
    virtual FeatureMaps compute(std::size_t index) = 0;
    /// Whether its warnings have been given. Cases are first opened in order.
    bool seen(std::size_t index) const { return index < seen_; }

private:
    std::map<std::size_t, FeatureMaps> kept_;
    std::int64_t room_;
    /// The one case in `kept_` that had no room.
    std::optional<std::size_t> passing_;
    std::size_t seen_ = 0;
};

}  // namespace chasm::habitat
