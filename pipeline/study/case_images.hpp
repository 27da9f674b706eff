#pragma once

#include "habitat/prepare.hpp"
#include "pipeline/config/config.hpp"

namespace chasm::pipeline {

/// A case as its files have it.
struct CaseImages {
    std::vector<io::Image> channels;
    /// Views the channels.
    habitat::PlacedCase placed;
};

/// Throws one Error with the problems of all the case's files.
CaseImages load_case(const Config& config, const Case& subject, const habitat::Context& context);

/// For each channel, what its header, its name or its file's says; empty if none does.
std::vector<std::string> units_of(const CaseImages& images, const Case& subject);

/// Changes them as one repeat of `chasm stability` asks.
void perturb(CaseImages& images, const Config& config, const Case& subject, int threads);

/// Frees the images, of which only the region's box is needed from here on.
habitat::PreparedCase prepare_case(CaseImages&& images, const Config& config,
                                   const habitat::Context& context);

}  // namespace chasm::pipeline
