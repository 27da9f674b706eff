#pragma once

#include "habitat/prepare.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/corrections/estimates.hpp"
#include "pipeline/record.hpp"

namespace chasm::pipeline {

/// A file's voxels, in a narrow type.  The header's values are empty.
struct ImageFile : io::Image {
    io::Voxels voxels = {};
    /// Of a series.
    std::vector<io::Voxels> volumes = {};
};

/// A case as its files have it.
struct CaseImages {
    std::vector<ImageFile> channels;
    /// Views the channels.
    habitat::PlacedCase placed;
    /// Of Case::habitats, and a view of that.
    ImageFile habitats_file = {};
    std::optional<habitat::Image> habitats = std::nullopt;
    /// For each channel with an image; empty if unknown.
    std::vector<std::string> units = {};
    /// As habitat::CaseFacts has them, before any correction. Only for features.
    std::string digest = {};
    std::string scan = {};
    std::vector<habitat::ChannelKind> kinds = {};
    std::shared_ptr<HeldImages> held = nullptr;
};

/// As the files have them. For features, it gets its digests, and voxels that they and the pictures
/// do not need may be 0. Throws one Error with the problems of all the case's files.
CaseImages read_case(const Config& config, const Case& subject, const habitat::Context& context,
                     bool for_features = false);

/// Reads them, and corrects them.
CaseImages load_case(const Config& config, const Case& subject, const habitat::Context& context);

/// From images that were read for features.
void note_facts(const CaseImages& images, CaseStatus& status);

/// The case, which frees the images when habitat::prepare() has copied from them.
habitat::PlacedCase owning(CaseImages&& images);

/// Of the keys that are in mm, the first that is set; empty if none is.
std::string key_in_mm(const habitat::Settings& method);

}  // namespace chasm::pipeline
