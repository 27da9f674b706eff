#include "io/dicom/item.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <regex>

#include "core/error.hpp"
#include "io/text.hpp"
#include "system/encodings.hpp"

namespace chasm::io::dicom {

std::string Item::text(Tag tag) const {
    const auto found = values.find(tag);
    return found == values.end()
               ? ""
               : std::string(
                     trimmed(std::string_view(found->second).substr(0, found->second.find('\0'))));
}

std::string Item::name_in(const Item& holder, Tag tag) const {
    // The defined terms of PS3.3 C.12.1.1.2 by their last word, and iconv's names for them.
    static const std::map<std::string, const char*> encodings{
        {"100", "ISO-8859-1"},   {"101", "ISO-8859-2"},    {"109", "ISO-8859-3"},
        {"110", "ISO-8859-4"},   {"144", "ISO-8859-5"},    {"127", "ISO-8859-6"},
        {"126", "ISO-8859-7"},   {"138", "ISO-8859-8"},    {"148", "ISO-8859-9"},
        {"203", "ISO-8859-15"},  {"166", "TIS-620"},       {"13", "SHIFT_JIS"},
        {"87", "ISO-2022-JP-2"}, {"159", "ISO-2022-JP-2"}, {"149", "EUC-KR"},
        {"58", "GB2312"},        {"GB18030", "GB18030"},   {"GBK", "GBK"}};
    // These escapes only announce the upper half of the declared set.
    static const std::regex announcement("\x1b(-|\\$?\\)).");
    const std::string declared =
        (holder.has(Tag::character_set) ? holder : *this).text(Tag::character_set);
    const auto encoding = encodings.find(declared.substr(declared.find_last_of(" \\") + 1));
    std::string bytes = std::regex_replace(holder.text(tag).substr(0, 1024), announcement, "");
    return encoding == encodings.end() ? bytes
                                       : system::to_utf8(bytes, encoding->second).value_or(bytes);
}

std::vector<double> Item::numbers(Tag tag) const {
    const std::string all = text(tag);
    std::vector<double> result;
    for (std::size_t start = 0; start < all.size();) {
        const std::size_t end = std::min(all.find('\\', start), all.size());
        const std::optional<double> value =
            parse_number(std::string_view(all).substr(start, end - start));
        if (!value) {
            const auto code = static_cast<std::uint32_t>(tag);
            throw Error(
                fmt::format("its attribute ({:04x},{:04x}) does not hold numbers; export it again",
                            code >> 16, code & 0xffff));
        }
        result.push_back(*value);
        start = end + 1;
    }
    return result;
}

double Item::number(Tag tag, double otherwise) const {
    const std::vector<double> all = numbers(tag);
    return all.empty() ? otherwise : all.front();
}

int Item::word(Tag tag, std::size_t index) const {
    const auto found = values.find(tag);
    if (found == values.end() || found->second.size() < 2 * index + 2) {
        return 0;
    }
    return static_cast<std::uint8_t>(found->second[2 * index]) +
           256 * static_cast<std::uint8_t>(found->second[2 * index + 1]);
}

const std::vector<Item>& Item::items(Sequence sequence) const {
    static const std::vector<Item> none;
    const auto found = sequences.find(sequence);
    return found == sequences.end() ? none : found->second;
}

const Item& Item::first(Sequence sequence) const {
    static const Item none;
    return items(sequence).empty() ? none : items(sequence).front();
}

const Item& Item::holder_of(Sequence sequence, std::size_t frame) const {
    const std::vector<Item>& frames = items(Sequence::frame_groups);
    if (frame < frames.size() && !frames[frame].items(sequence).empty()) {
        return frames[frame];
    }
    const Item& shared = first(Sequence::shared_groups);
    return shared.items(sequence).empty() ? *this : shared;
}

const Item& Item::group(Sequence sequence, std::size_t frame) const {
    const Item& holder = holder_of(sequence, frame);
    return &holder == this ? *this : holder.first(sequence);
}

Item Item::of_frame(std::size_t frame) const {
    Item own{values, {}};
    for (const auto& [sequence, all] : sequences) {
        if (sequence != Sequence::frame_groups) {
            own.sequences[sequence] = all;
        } else if (frame < all.size()) {
            own.sequences[sequence] = {all[frame]};
        }
    }
    // A legacy conversion keeps the attributes of its slices in the first two. Enhanced Philips MR
    // has its scale among a frame's groups.
    for (const Item* part :
         {&group(Sequence::converted_shared, frame), &group(Sequence::converted_frame, frame),
          &own.first(Sequence::frame_groups)}) {
        if (part != this) {
            std::ranges::for_each(
                part->values, [&](const auto& entry) { own.values[entry.first] = entry.second; });
            own.sequences.insert(part->sequences.begin(), part->sequences.end());
        }
    }
    const Item& content = group(Sequence::frame_content, frame);
    if (&content != this && !own.has(Tag::acquisition_time) && content.has(Tag::frame_date_time)) {
        own.values[Tag::acquisition_date_time] = content.text(Tag::frame_date_time);
    }
    for (const double duration : content.binary<double>(Tag::frame_duration_ms)) {
        own.values.try_emplace(Tag::frame_duration,
                               std::isfinite(duration) ? fmt::format("{}", duration) : "");
    }
    return own;
}

}  // namespace chasm::io::dicom
