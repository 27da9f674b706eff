#pragma once

#include "habitat/context.hpp"
#include "pipeline/config/cases.hpp"

namespace chasm::pipeline {

/// Tells whether a test case was trained on, perhaps under another id or with another mask.
class TrainingScans {
public:
    /// A digest of the files of a case's first image, with its series and volume.
    static std::string key_of(const Case& subject);

    /// Any `keys` will do that are equal only for the same scan.
    void add(const std::string& id, const std::vector<std::string>& keys);
    /// For a test case. Throws Error for a doubt that it has not accepted.
    void judge(const Case& subject, const std::vector<std::string>& keys,
               const habitat::Context& context) const;

private:
    std::map<std::string, std::string> ids_;
};

}  // namespace chasm::pipeline
