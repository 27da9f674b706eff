#pragma once

// What the headers of a case's files say about each other.

#include "habitat/case.hpp"
#include "io/image_file.hpp"

namespace chasm::pipeline {

struct FileView {
    const io::HeaderNotes& notes;
    habitat::Image& view;
    /// Which is the remedy for another frame of reference.
    bool is_registered = false;
};

/// Settles where each file lies, and doubts files that do not belong together. The first channel
/// comes first. No id or UID enters a message.
void match_headers(const std::vector<FileView>& files, const Doubts& accepted,
                   const habitat::Context& context);

/// Whether two grids have the same voxels in the same order.
bool is_same_grid(const Grid& one, const Grid& other);

}  // namespace chasm::pipeline
