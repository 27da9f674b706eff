#include "pipeline/study/failures.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

namespace chasm::pipeline {

bool RepeatedFailures::repeats(const std::string& id, const std::string& error) {
    std::string keys;
    std::istringstream lines(error);
    for (std::string line; std::getline(lines, line);) {
        constexpr std::string_view remedy = "; set ";
        const std::size_t start = line.rfind(remedy);
        // A key in quotes is one of the case's own fields.
        if (start == std::string::npos || line[start + remedy.size()] == '"') {
            return false;
        }
        keys += line.substr(start, line.find(' ', start + remedy.size()) - start);
    }
    std::vector<std::string>& ids = ids_[keys];
    ids.push_back(id);
    return ids.size() > 1;
}

std::string RepeatedFailures::summary() const {
    std::string text;
    for (const auto& [keys, ids] : ids_) {
        if (ids.size() > 1) {
            text += fmt::format("the error of case {} also holds for {} more: {:.400}\n",
                                ids.front(), ids.size() - 1,
                                fmt::format("{}", fmt::join(ids.begin() + 1, ids.end(), ", ")));
        }
    }
    return text;
}

}  // namespace chasm::pipeline
