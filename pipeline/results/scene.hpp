#pragma once

#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"

namespace chasm::pipeline {

/// What a case looks like, in a box of the input grid if its features keep that, and else of the
/// working grid. Places count from the box's start.
class Scene {
public:
    Scene(const FeatureReader& features, const HabitatReader& habitats)
        : features_(features), input_(features.read_input_picture()) {
        const FeatureLayout& layout = features.layout();
        if (input_.channels.empty()) {
            labels_ = habitats.read_labels(layout.picture);
            return;
        }
        const habitat::Overlay overlay = habitats.overlay(layout.picture);
        labels_ = Volume<std::uint8_t>(input_.box.size);
        sources_ = Volume<std::int64_t>(input_.box.size);
        overlay.for_each_source([&](Index3 at, Index3 source) {
            features.artifact().require(is_inside(at - input_.box.start, input_.box.size),
                                        "/input_image");
            labels_[at - input_.box.start] = overlay.region[source];
            sources_[at - input_.box.start] =
                linear_index(layout.picture.start + source, layout.grid.size);
        });
    }

    const Grid& grid() const {
        return input_.channels.empty() ? features_.layout().grid : features_.layout().input_grid;
    }
    Index3 start() const {
        return (input_.channels.empty() ? features_.layout().picture : input_.box).start;
    }
    const Volume<std::uint8_t>& labels() const { return labels_; }
    Volume<float> image(int channel, const Box& box) const {
        return input_.channels.empty()
                   ? features_.read_picture(channel, {start() + box.start, box.size})
                   : input_.channels[channel].cropped(box);
    }
    /// The linear_index() of the working voxel that a labelled place shows.
    std::int64_t source_of(Index3 at) const {
        return input_.channels.empty() ? linear_index(start() + at, grid().size) : sources_[at];
    }

private:
    const FeatureReader& features_;
    InputPicture input_;
    Volume<std::uint8_t> labels_;
    Volume<std::int64_t> sources_;
};

}  // namespace chasm::pipeline
