#include "pipeline/study/training_scans.hpp"

#include <fmt/format.h>

#include "io/text.hpp"

namespace chasm::pipeline {

std::string TrainingScans::key_of(const Case& subject) {
    const CaseFile first = files_of(subject).front();
    return io::sha256_of_source(first.path) + first.choice;
}

void TrainingScans::add(const std::string& id, const std::vector<std::string>& keys) {
    for (const std::string& key : keys) {
        ids_.emplace(key, id);
    }
}

void TrainingScans::judge(const Case& subject, const std::vector<std::string>& keys,
                          const habitat::Context& context) const {
    const auto key =
        std::ranges::find_if(keys, [&](const std::string& own) { return ids_.contains(own); });
    if (key != keys.end()) {
        context.doubt(Doubt::test_case_in_training, subject.accepted,
                      fmt::format("it is a test case, but has the image of the training case {}, "
                                  "so it tests nothing; put both in one set, or remove the double",
                                  io::in_quotes(ids_.at(*key))));
    }
}

}  // namespace chasm::pipeline
