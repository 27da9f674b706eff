#include <fmt/format.h>

#include "core/sha256.hpp"
#include "io/dicom/readers.hpp"
#include "io/text.hpp"

namespace chasm::io::dicom {

Acquisition acquisition_of(const Item& header, std::size_t frame) {
    const auto in = [&](Sequence group, Tag tag) {
        const Item& own = header.group(group, frame);
        return (own.has(tag) ? own : header).text(tag);
    };
    const std::string echo = in(Sequence::echo, Tag::echo_time);
    const std::vector<double> effective =
        header.group(Sequence::echo, frame).binary<double>(Tag::effective_echo_time);
    Acquisition found{
        {header.text(Tag::modality), header.text(Tag::manufacturer), header.text(Tag::model),
         in(Sequence::ct_reconstruction, Tag::kernel), header.text(Tag::reconstruction),
         in(Sequence::ct_tube, Tag::kvp), header.text(Tag::field_strength),
         in(Sequence::mr_timing, Tag::repetition_time),
         effective.empty() ? echo : fmt::format("{:g}", effective.front()),
         in(Sequence::mr_timing, Tag::flip_angle),
         in(Sequence::pixel_measures, Tag::slice_thickness)},
        {}};
    for (std::string& cell : found.cells) {
        std::erase_if(cell, [](unsigned char letter) { return letter < ' ' || letter > '~'; });
        cell.resize(std::min<std::size_t>(cell.size(), 64));
    }
    Sha256 series;
    series.add_text(header.text(Tag::series));
    found.series = series.finish();
    return found;
}

}  // namespace chasm::io::dicom
