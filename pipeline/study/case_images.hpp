#pragma once

#include "habitat/prepare.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/corrections/estimates.hpp"

namespace chasm::pipeline {

/// A file's voxels, in a narrow type. The header's values are empty unless perturb() has set them.
struct ImageFile : io::Image {
    io::Voxels voxels = {};
};

/// A case as its files have it.
struct CaseImages {
    std::vector<ImageFile> channels;
    /// Views the channels.
    habitat::PlacedCase placed;
    /// Of Case::habitats, and a view of that.
    ImageFile habitats_file = {};
    std::optional<habitat::Image> habitats = std::nullopt;
    /// PlacedCase::digest() before any correction. From load_case() only if there is one to make.
    std::string digest = {};
    /// For each channel with an image; empty if unknown.
    std::vector<std::string> units = {};

    std::string content() const { return digest.empty() ? placed.digest() : digest; }
};

/// Images in the caller's memory, under names that a case has in place of paths.
class HeldImages {
public:
    virtual ~HeldImages() = default;

    /// Nothing for a file. The view is valid for as long as this lives.
    virtual std::optional<habitat::Image> find(const std::filesystem::path& path) = 0;
    /// Gets all of a case's images, the first channel first, to place those that have no geometry.
    virtual void arrange(const std::vector<habitat::Image*>& images, const Doubts& accepted) = 0;
};

/// Reads and corrects them; `known` is as for correct(). Throws one Error with the problems of all
/// the case's files.
CaseImages load_case(const Config& config, const Case& subject, const habitat::Context& context,
                     HeldImages* held = nullptr, Estimates* known = nullptr);

/// As the files have them, and without their warnings.
CaseImages load_uncorrected(const Config& config, const Case& subject, habitat::Context context);

/// With the digest, but not yet corrected. Slices that features and pictures do not need may be 0.
CaseImages load_for_features(const Config& config, const Case& subject,
                             const habitat::Context& context);

/// Where a negative value marks the outside of a label image, 0 can only be a habitat, as in
/// scikit-learn. Nothing for any other.
std::optional<io::Voxels> numbered_from_one(const ImageView& labels);

/// Of the keys that are in mm, the first that is set; empty if none is.
std::string key_in_mm(const habitat::Settings& method);

/// Changes them as one repeat of `chasm stability` asks.
void perturb(CaseImages& images, const Config& config, const Case& subject, int threads);

/// Frees the images, of which only the region's box is needed from here on.
habitat::PreparedCase prepare_case(CaseImages&& images, const Config& config,
                                   const habitat::Context& context);

}  // namespace chasm::pipeline
