#include "pipeline/discovery/pairing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "core/error.hpp"
#include "io/text.hpp"

namespace chasm::pipeline::discovery {
namespace {

using ChannelSet = std::set<std::string>;

ChannelSet channels_in(const Scan& scan) {
    ChannelSet channels;
    for (const FoundImage& image : scan.images) {
        channels.insert(image.channel);
    }
    return channels;
}

bool is_drawn_on(const FoundMask& mask, const FoundImage& image) {
    return !mask.drawn_on.empty() &&
           (mask.drawn_on == image.series || mask.drawn_on == image.channel);
}

/// Keeps the items that pass, if any do.
template <class Item, class Test>
void prefer(std::vector<const Item*>& items, const Test& test) {
    if (std::ranges::any_of(items, [&](const Item* item) { return test(*item); })) {
        std::erase_if(items, [&](const Item* item) { return !test(*item); });
    }
}

/// The set that keeps the most images, in the order of channel_rank(). One that masks were drawn on
/// comes first.
std::vector<std::string> usual_channels(const std::vector<const Scan*>& scans) {
    std::map<ChannelSet, std::size_t> sets;
    std::map<std::string, std::size_t> drawn_on;
    for (const Scan* scan : scans) {
        ++sets[channels_in(*scan)];
        for (const FoundImage& image : scan->images) {
            drawn_on[image.channel] +=
                std::ranges::any_of(scan->masks,
                                    [&](const FoundMask& mask) { return is_drawn_on(mask, image); })
                    ? 1
                    : 0;
        }
    }
    std::vector<std::string> channels;
    std::pair<std::size_t, std::size_t> best;
    for (const auto& [set, count] : sets) {
        std::size_t cases = 0;
        for (const auto& [other, others] : sets) {
            cases += std::ranges::includes(other, set) ? others : 0;
        }
        if (const std::pair score(cases * set.size(), cases); score > best) {
            best = score;
            channels.assign(set.begin(), set.end());
        }
    }
    std::ranges::stable_sort(channels, {}, [&](const std::string& channel) {
        return std::pair(2 * drawn_on[channel] <= best.second, channel_rank(channel));
    });
    return channels;
}

template <class Item>
std::string names_of(const std::vector<const Item*>& items, const std::filesystem::path& folder) {
    std::vector<std::string> names(items.size());
    std::ranges::transform(items, names.begin(), [&](const Item* item) {
        return item->path.lexically_relative(folder).string();
    });
    return fmt::format("{}", fmt::join(names, " and "));
}

/// Throws Error with the reason why it gives no case.
PairedScan pair_scan(const Scan& scan, const std::vector<std::string>& channels,
                     const std::filesystem::path& folder) {
    PairedScan paired{&scan, {}, nullptr};
    for (const std::string& channel : channels) {
        std::vector<const FoundImage*> images;
        for (const FoundImage& image : scan.images) {
            images.insert(images.end(), image.channel == channel ? 1 : 0, &image);
        }
        prefer(images, [&](const FoundImage& image) {
            return std::ranges::any_of(
                scan.masks, [&](const FoundMask& mask) { return is_drawn_on(mask, image); });
        });
        if (images.empty()) {
            throw Error(fmt::format("it has no {}, only {}; choose the channels with --channels",
                                    channel.empty() ? "unnamed image" : channel,
                                    fmt::join(channels_in(scan), ", ")));
        }
        if (images.size() > 1) {
            throw Error(fmt::format("{} could each be its {}; move one away, or add its row",
                                    names_of(images, folder), channel.empty() ? "image" : channel));
        }
        paired.images.push_back(images.front());
    }
    std::vector<const FoundMask*> masks(scan.masks.size());
    std::ranges::transform(scan.masks, masks.begin(), [](const FoundMask& mask) { return &mask; });
    prefer(masks, [](const FoundMask& mask) { return mask.is_lesion; });
    prefer(masks, [&](const FoundMask& mask) { return is_drawn_on(mask, *paired.images.front()); });
    if (masks.size() > 1) {
        throw Error(fmt::format("{} could each be its mask; give a part of the name with --mask",
                                names_of(masks, folder)));
    }
    paired.mask = masks.empty() ? nullptr : masks.front();
    return paired;
}

/// Those with images, and with a mask unless none has one.
std::vector<const Scan*> whole_scans(Inventory& inventory, const std::string& mask_part) {
    std::multiset<std::filesystem::path> with_images;
    bool has_masks = !mask_part.empty();
    for (Scan& scan : inventory.scans) {
        std::erase_if(scan.masks, [&](const FoundMask& mask) {
            return io::lower_case(mask.path.lexically_relative(inventory.folder).string())
                       .find(io::lower_case(mask_part)) == std::string::npos;
        });
        for (const FoundMask& mask : scan.masks) {
            has_masks = true;
            if (!scan.images.empty()) {
                with_images.insert(mask.path);
            }
        }
    }
    std::vector<const Scan*> scans;
    for (const Scan& scan : inventory.scans) {
        const auto uses = [&](const FoundMask& mask) { return with_images.count(mask.path); };
        if (scan.images.empty()) {
            for (const FoundMask& mask : scan.masks) {
                if (uses(mask) == 0) {
                    inventory.leave_out(mask.path, "it is a mask, and no image goes with it");
                }
            }
        } else if (has_masks && scan.masks.empty()) {
            inventory.leave_out(scan.place, "no mask goes with it");
        } else if (!scan.masks.empty() && uses(scan.masks.front()) > 1) {
            inventory.leave_out(scan.place, "the mask in its folder could be another scan's");
        } else {
            scans.push_back(&scan);
        }
    }
    return scans;
}

}  // namespace

Pairing pair_scans(Inventory& inventory, const Wishes& wishes) {
    const std::vector<const Scan*> scans = whole_scans(inventory, wishes.mask);
    Pairing pairing{wishes.channels.empty() ? usual_channels(scans) : wishes.channels, {}};
    for (const Scan* scan : scans) {
        try {
            pairing.cases.push_back(pair_scan(*scan, pairing.channels, inventory.folder));
        } catch (const Error& error) {
            inventory.leave_out(scan->place, error.what());
            continue;
        }
        for (const FoundMask& mask : scan->masks) {
            const FoundMask& taken = *pairing.cases.back().mask;
            if (&mask != &taken && (mask.drawn_on.empty() || mask.drawn_on == taken.drawn_on)) {
                inventory.leave_out(mask.path, "another mask seems to be the lesion's; see --mask");
            }
        }
        for (const FoundImage& image : scan->images) {
            if (wishes.channels.empty() &&
                std::ranges::count(pairing.channels, image.channel) == 0) {
                inventory.leave_out(image.path, fmt::format("too few cases have {}; see --channels",
                                                            image.channel));
            }
        }
    }
    return pairing;
}

}  // namespace chasm::pipeline::discovery
