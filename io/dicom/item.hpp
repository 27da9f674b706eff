#pragma once

// The attributes that chasm reads from a DICOM file. No other can be asked for, so no name can
// reach an output. The patient's id and the study's date are only ever compared, and a series'
// description is only searched for the names of sequences.

#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <vector>

namespace chasm::io::dicom {

/// Private attributes go by the place that their makers usually give them.
enum class Tag : std::uint32_t {
    character_set = 0x00080005,
    image_type = 0x00080008,
    sop_class = 0x00080016,
    sop_instance = 0x00080018,
    study_date = 0x00080020,
    series_date = 0x00080021,
    acquisition_date = 0x00080022,
    acquisition_date_time = 0x0008002a,
    series_time = 0x00080031,
    acquisition_time = 0x00080032,
    content_time = 0x00080033,
    modality = 0x00080060,
    manufacturer = 0x00080070,
    code_value = 0x00080100,
    code_meaning = 0x00080104,
    time_zone = 0x00080201,
    series_description = 0x0008103e,
    model = 0x00081090,
    referenced_instance = 0x00081155,
    frame_type = 0x00089007,
    complex_component = 0x00089208,
    ge_scan_date_time = 0x0009100d,
    patient_id = 0x00100020,
    sex = 0x00100040,
    height = 0x00101020,
    weight = 0x00101030,
    sequence_name = 0x00180024,
    slice_thickness = 0x00180050,
    kvp = 0x00180060,
    repetition_time = 0x00180080,
    echo_time = 0x00180081,
    inversion_time = 0x00180082,
    echo_number = 0x00180086,
    field_strength = 0x00180087,
    spacing_between_slices = 0x00180088,
    trigger_time = 0x00181060,
    injection_time = 0x00181072,
    dose = 0x00181074,
    half_life = 0x00181075,
    injection_date_time = 0x00181078,
    imager_pixel_spacing = 0x00181164,
    kernel = 0x00181210,
    frame_duration = 0x00181242,
    flip_angle = 0x00181314,
    frame_date_time = 0x00189074,
    effective_echo_time = 0x00189082,
    b_value = 0x00189087,
    gradient = 0x00189089,
    frame_reference_date_time = 0x00189151,
    frame_duration_ms = 0x00189220,
    decay_date_time = 0x00189701,
    decay_corrected = 0x00189758,
    attenuation_corrected = 0x00189759,
    siemens_b_value = 0x0019100c,
    study = 0x0020000d,
    series = 0x0020000e,
    acquisition_number = 0x00200012,
    instance_number = 0x00200013,
    position = 0x00200032,
    orientation = 0x00200037,
    frame_of_reference = 0x00200052,
    temporal_position = 0x00200100,
    temporal_index = 0x00209128,
    dimension_indices = 0x00209157,
    samples_per_pixel = 0x00280002,
    photometric = 0x00280004,
    frame_count = 0x00280008,
    rows = 0x00280010,
    columns = 0x00280011,
    pixel_spacing = 0x00280030,
    corrections = 0x00280051,
    bits_allocated = 0x00280100,
    bits_stored = 0x00280101,
    pixel_representation = 0x00280103,
    padding_value = 0x00280120,
    padding_limit = 0x00280121,
    burned_in_text = 0x00280301,
    recognizable = 0x00280302,
    intercept = 0x00281052,
    slope = 0x00281053,
    rescale_type = 0x00281054,
    locations_preserved = 0x0028135a,
    lut_descriptor = 0x00283002,
    lut_data = 0x00283006,
    last_mapped = 0x00409211,
    real_table = 0x00409212,
    first_mapped = 0x00409216,
    real_intercept = 0x00409224,
    real_slope = 0x00409225,
    ge_b_value = 0x00431039,
    time_slot_vector = 0x00540070,
    slice_vector = 0x00540080,
    series_type = 0x00541000,
    units = 0x00541001,
    suv_type = 0x00541006,
    reconstruction = 0x00541103,
    decay_correction = 0x00541102,
    frame_reference_time = 0x00541300,
    segmentation_type = 0x00620001,
    segment_number = 0x00620004,
    segment_label = 0x00620005,
    referenced_segment = 0x0062000b,
    maximum_fraction = 0x0062000e,
    siemens_decay_date_time = 0x00711022,
    philips_b_value = 0x20011003,
    philips_scale = 0x2005100e,
    dose_offsets = 0x3004000c,
    dose_units = 0x30040002,
    dose_scaling = 0x3004000e,
    roi_number = 0x30060022,
    roi_frame_of_reference = 0x30060024,
    roi_name = 0x30060026,
    contour_type = 0x30060042,
    contour_data = 0x30060050,
    referenced_roi = 0x30060084,
    philips_suv_scale = 0x70531000,
    philips_activity_scale = 0x70531009,
};

enum class Sequence : std::uint32_t {
    referenced_series = 0x00081115,
    source_images = 0x00082112,
    derivation = 0x00089124,
    gradient = 0x00189076,
    mr_timing = 0x00189112,
    echo = 0x00189114,
    diffusion = 0x00189117,
    mr_frame_type = 0x00189226,
    ct_reconstruction = 0x00189314,
    ct_tube = 0x00189325,
    frame_content = 0x00209111,
    plane_position = 0x00209113,
    plane_orientation = 0x00209116,
    converted_shared = 0x00209170,
    converted_frame = 0x00209171,
    modality_lut = 0x00283000,
    pixel_measures = 0x00289110,
    value_transformation = 0x00289145,
    measurement_units = 0x004008ea,
    real_world_mapping = 0x00409096,
    radiopharmaceuticals = 0x00540016,
    detectors = 0x00540022,
    nuclide = 0x00540300,
    segments = 0x00620002,
    segment_identification = 0x0062000a,
    frames_of_reference = 0x30060010,
    rt_studies = 0x30060012,
    rt_series = 0x30060014,
    rois = 0x30060020,
    roi_contours = 0x30060039,
    contours = 0x30060040,
    shared_groups = 0x52009229,
    frame_groups = 0x52009230,
};

inline constexpr std::array all_sequences{Sequence::referenced_series,
                                          Sequence::rt_studies,
                                          Sequence::rt_series,
                                          Sequence::source_images,
                                          Sequence::derivation,
                                          Sequence::gradient,
                                          Sequence::echo,
                                          Sequence::diffusion,
                                          Sequence::mr_frame_type,
                                          Sequence::mr_timing,
                                          Sequence::ct_reconstruction,
                                          Sequence::ct_tube,
                                          Sequence::frame_content,
                                          Sequence::plane_position,
                                          Sequence::plane_orientation,
                                          Sequence::converted_shared,
                                          Sequence::converted_frame,
                                          Sequence::modality_lut,
                                          Sequence::pixel_measures,
                                          Sequence::value_transformation,
                                          Sequence::measurement_units,
                                          Sequence::real_world_mapping,
                                          Sequence::radiopharmaceuticals,
                                          Sequence::detectors,
                                          Sequence::nuclide,
                                          Sequence::segments,
                                          Sequence::segment_identification,
                                          Sequence::frames_of_reference,
                                          Sequence::rois,
                                          Sequence::roi_contours,
                                          Sequence::contours,
                                          Sequence::shared_groups,
                                          Sequence::frame_groups};

/// A data set, or an item of a sequence. What is absent reads as empty.
struct Item {
    /// Little-endian.
    std::map<Tag, std::string> values;
    std::map<Sequence, std::vector<Item>> sequences;

    bool has(Tag tag) const { return values.contains(tag); }
    std::string text(Tag tag) const;
    /// A text that people typed, as UTF-8 from this data set's character set. `holder` is the data
    /// set, or one of its items.
    std::string name_in(const Item& holder, Tag tag) const;
    /// Of a decimal or integer string. Throws Error for anything but finite numbers.
    std::vector<double> numbers(Tag tag) const;
    double number(Tag tag, double otherwise) const;
    /// One of the 16-bit values of a binary attribute; 0 past them.
    int word(Tag tag, std::size_t index = 0) const;
    /// All values of a binary attribute of that type.
    template <class T>
    std::vector<double> binary(Tag tag) const {
        const auto found = values.find(tag);
        std::vector<T> stored(found == values.end() ? 0 : found->second.size() / sizeof(T));
        if (!stored.empty()) {
            std::memcpy(stored.data(), found->second.data(), stored.size() * sizeof(T));
        }
        return {stored.begin(), stored.end()};
    }

    const std::vector<Item>& items(Sequence sequence) const;
    const Item& first(Sequence sequence) const;
    /// What holds a frame's sequence: the frame's groups, the shared ones, or the data set.
    const Item& holder_of(Sequence sequence, std::size_t frame) const;
    /// Where a frame's attributes of that group are: in that sequence, or else in the data set.
    const Item& group(Sequence sequence, std::size_t frame) const;
    /// The header that one frame would have as a file of its own. Its groups are those of frame 0.
    Item of_frame(std::size_t frame) const;
};

}  // namespace chasm::io::dicom
