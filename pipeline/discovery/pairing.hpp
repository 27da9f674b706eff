#pragma once

// Chooses the channels of a cohort, and each scan's images and mask for them.

#include "pipeline/discovery/discovery.hpp"

namespace chasm::pipeline::discovery {

struct PairedScan {
    const Scan* scan;
    /// One for each channel.
    std::vector<const FoundImage*> images;
    /// Null only if no scan has one.
    const FoundMask* mask;
};

struct Pairing {
    /// The first sets the grid.
    std::vector<std::string> channels;
    std::vector<PairedScan> cases;
};

/// It points into the inventory, to which it adds what it leaves out.
Pairing pair_scans(Inventory& inventory, const Wishes& wishes);

}  // namespace chasm::pipeline::discovery
