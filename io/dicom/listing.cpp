#include <fmt/format.h>

#include "io/dicom/readers.hpp"

namespace chasm::io::dicom {
namespace {

void describe_mask(const Item& header, DicomFile& file) {
    const bool is_seg = file.modality == "SEG";
    const Item& frame = header.first(Sequence::frames_of_reference);
    file.series = (is_seg ? header.first(Sequence::referenced_series)
                          : frame.first(Sequence::rt_studies).first(Sequence::rt_series))
                      .text(Tag::series);
    for (const std::string& uid :
         {frame.text(Tag::frame_of_reference),
          header.first(Sequence::rois).text(Tag::roi_frame_of_reference)}) {
        file.frame = uid.empty() ? file.frame : uid;
    }
    for (const Item& part : header.items(is_seg ? Sequence::segments : Sequence::rois)) {
        const std::string name = header.name_in(part, is_seg ? Tag::segment_label : Tag::roi_name);
        const double number =
            is_seg ? part.word(Tag::segment_number) : part.number(Tag::roi_number, 0);
        if (number != 0 || !is_seg) {
            file.labels.push_back({name.empty() ? fmt::format("{}", number) : name, name.empty()});
        }
    }
    file.is_usable = header.text(Tag::manufacturer) != "chasm";
}

void describe_image(const Item& header, DicomFile& file) {
    const auto says = [&](Tag tag, const char* word) {
        return header.text(tag).find(word) != std::string::npos;
    };
    file.series = header.text(Tag::series);
    file.description = header.text(Tag::series_description);
    file.is_adc = says(Tag::image_type, "ADC");
    const bool is_uncorrected =
        file.modality == "PT" && header.has(Tag::corrections) && !says(Tag::corrections, "ATTN");
    file.is_usable = std::ranges::count(std::array{"CT", "MR", "PT", "NM"}, file.modality) > 0 &&
                     !says(Tag::image_type, "LOCALIZER") && !is_uncorrected &&
                     Plane(header, 0).has_position;
}

}  // namespace

std::optional<DicomFile> describe_file(const std::filesystem::path& path) {
    if (!is_dicom_file(path)) {
        return std::nullopt;
    }
    const auto [header, has_pixels] = read_header(path);
    DicomFile file{.path = path,
                   .modality = header.text(Tag::modality),
                   .patient = header.text(Tag::patient_id),
                   .date = header.text(Tag::study_date),
                   .frame = header.text(
                       header.has(Tag::frame_of_reference) ? Tag::frame_of_reference : Tag::study)};
    if (file.is_mask()) {
        describe_mask(header, file);
    } else if (has_pixels) {
        describe_image(header, file);
    } else {
        return std::nullopt;
    }
    return file;
}

}  // namespace chasm::io::dicom
