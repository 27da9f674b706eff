#pragma once

#include "habitat/predict.hpp"

namespace chasm::pipeline {

/// What a case looks like, in a box of the input grid if its features keep that, and else of the
/// working grid. Places count from the box's start.
class Scene {
public:
    /// Both must outlive it.
    Scene(const habitat::CaseFeatures& features, const habitat::Labels& labels)
        : features_(features), working_(labels.values), input_(features.read_input_picture()) {
        const habitat::FeatureLayout& layout = features.layout();
        if (input_.channels.empty()) {
            return;
        }
        const habitat::Overlay overlay = labels.overlay();
        labels_ = Volume<std::uint8_t>(input_.box.size);
        sources_ = Volume<std::int64_t>(input_.box.size);
        overlay.for_each_source([&](Index3 at, Index3 source) {
            if (!is_inside(at - input_.box.start, input_.box.size)) {
                throw Error(
                    "a features.h5 is damaged (see /input_image); run the features stage again");
            }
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
    const Volume<std::uint8_t>& labels() const {
        return input_.channels.empty() ? working_ : labels_;
    }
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
    const habitat::CaseFeatures& features_;
    const Volume<std::uint8_t>& working_;
    habitat::InputPicture input_;
    Volume<std::uint8_t> labels_;
    Volume<std::int64_t> sources_;
};

}  // namespace chasm::pipeline
