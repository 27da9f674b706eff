#pragma once

#include <atomic>

#include "pipeline/record.hpp"
#include "pipeline/stability/matched_noise.hpp"

namespace chasm::pipeline {

/// What all repeats of a case start from.
struct Original {
    /// How a channel lies on the first one, and what it holds.
    struct Channel {
        filters::IndexMap to_image;
        /// Around the region.
        Box box;
        /// Its axis across the first channel's slices.
        int across = 0;
        /// Of its values, and then of each volume of its series.
        std::vector<NoiseModel> noise = {};
    };

    std::string id;
    /// Corrected, and cut down by habitat::excerpt_of().
    habitat::PlacedCase placed;
    std::vector<Channel> channels = {};
};

/// Reads each case of a study once, and keeps as many as fit. Threads may ask for different ones.
class Originals {
public:
    Originals(std::size_t cases, std::int64_t bytes) : kept_(cases), room_(bytes) {}

    /// `settings` are those of the repeats.
    std::shared_ptr<const Original> of(std::size_t place, const Config& config,
                                       const CaseStatus& status, const habitat::Settings& settings,
                                       const habitat::Context& context);

private:
    std::vector<std::shared_ptr<const Original>> kept_;
    std::atomic<std::int64_t> room_;
};

}  // namespace chasm::pipeline
