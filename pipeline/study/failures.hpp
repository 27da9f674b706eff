#pragma once

#include <map>
#include <string>
#include <vector>

namespace chasm::pipeline {

/// Where one setting is the remedy for many cases, only the first one's error is worth reading.
class RepeatedFailures {
public:
    /// Whether an earlier case's error asked to set the same keys. If so, the case is noted.
    bool repeats(const std::string& id, const std::string& error);

    /// A line for each error that was repeated.
    std::string summary() const;

private:
    /// By the keys.
    std::map<std::string, std::vector<std::string>> ids_;
};

}  // namespace chasm::pipeline
