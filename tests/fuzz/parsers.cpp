#include "tests/fuzz/parsers.hpp"

#include <unistd.h>

#include <algorithm>

#include "io/dicom/readers.hpp"
#include "io/dicom/values.hpp"
#include "io/numeric_table.hpp"
#include "io/text.hpp"
#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/config/config.hpp"

namespace chasm::test {
namespace {

using namespace io::dicom;
using namespace pipeline;

template <class Parse>
bool takes(const Parse& parse) try {
    parse();
    return true;
} catch (const Error&) {
    return false;
}

bool parse_config(std::string_view bytes) {
    return takes([&] {
        Json given = parse_json(io::decode_text(std::string(bytes)));
        // A path would make it read this machine's files.
        if (given.is_object() && given.contains("cases") && given["cases"].is_string()) {
            given["cases"] = parse_json(R"([{"id": "a", "images": {"ct": "a", "pet": "b"}}])");
        }
        study_config(given, {}, "");
    });
}

bool parse_table(std::string_view bytes) {
    const bool numbers =
        takes([&] { io::parse_numeric_table(io::decode_text(std::string(bytes)), {"id"}); });
    return takes([&] { parse_cohort(io::decode_text(std::string(bytes)), ""); }) || numbers;
}

// GDCM and HDF5 are not ours, and only ever meet a damaged file in a process of their own. So these
// parsers get the bytes as the structure that those libraries would hand over, from lines of text.

std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}

constexpr std::array all_tags{Tag::character_set,
                              Tag::image_type,
                              Tag::manufacturer,
                              Tag::modality,
                              Tag::referenced_instance,
                              Tag::slice_thickness,
                              Tag::echo_time,
                              Tag::spacing_between_slices,
                              Tag::imager_pixel_spacing,
                              Tag::b_value,
                              Tag::gradient,
                              Tag::ge_b_value,
                              Tag::position,
                              Tag::orientation,
                              Tag::frame_of_reference,
                              Tag::temporal_index,
                              Tag::dimension_indices,
                              Tag::samples_per_pixel,
                              Tag::photometric,
                              Tag::frame_count,
                              Tag::rows,
                              Tag::columns,
                              Tag::pixel_spacing,
                              Tag::bits_allocated,
                              Tag::bits_stored,
                              Tag::pixel_representation,
                              Tag::padding_value,
                              Tag::padding_limit,
                              Tag::intercept,
                              Tag::slope,
                              Tag::locations_preserved,
                              Tag::lut_descriptor,
                              Tag::lut_data,
                              Tag::last_mapped,
                              Tag::first_mapped,
                              Tag::real_intercept,
                              Tag::real_slope,
                              Tag::slice_vector,
                              Tag::units,
                              Tag::segmentation_type,
                              Tag::segment_number,
                              Tag::segment_label,
                              Tag::referenced_segment,
                              Tag::maximum_fraction,
                              Tag::philips_scale,
                              Tag::dose_offsets,
                              Tag::dose_units,
                              Tag::content_time,
                              Tag::code_value,
                              Tag::sequence_name,
                              Tag::flip_angle,
                              Tag::dose_scaling,
                              Tag::roi_number,
                              Tag::roi_frame_of_reference,
                              Tag::roi_name,
                              Tag::contour_type,
                              Tag::contour_data,
                              Tag::referenced_roi};

/// A line is a letter for a tag and its value, "[" and a letter for a sequence's next item, or "]".
Item item_from(std::string_view& text, int depth) {
    Item item;
    for (std::string_view line; !text.empty() && (line = take_line(text)) != "]";) {
        if (line.size() > 1 && line[0] == '[' && depth < 4) {
            const Sequence sequence =
                all_sequences.at(static_cast<std::uint8_t>(line[1]) % all_sequences.size());
            item.sequences[sequence].push_back(item_from(text, depth + 1));
        } else if (!line.empty()) {
            item.values[all_tags.at(static_cast<std::uint8_t>(line[0]) % all_tags.size())] =
                line.substr(1);
        }
    }
    return item;
}

std::string line_for(Tag tag, const std::string& value) {
    return static_cast<char>(std::ranges::find(all_tags, tag) - all_tags.begin() +
                             3 * all_tags.size()) +
           value + "\n";
}

std::string word_for(Tag tag, char value) {
    return line_for(tag, {value, '\0'});
}

std::string lines_for(Sequence sequence, const std::string& lines) {
    return std::string{'[',
                       static_cast<char>(std::ranges::find(all_sequences, sequence) -
                                         all_sequences.begin() + all_sequences.size()),
                       '\n'} +
           lines + "]\n";
}

constexpr Grid small_image{{20, 20, 5}};

bool parse_rtstruct(std::string_view bytes) {
    const Item item = item_from(bytes, 0);
    takes([&] { fill_structures(item, {{"tumor"}, {"2", true}}, small_image); });
    return takes([&] { fill_structures(item, {}, small_image); });
}

bool parse_seg(std::string_view bytes) {
    const Item item = item_from(bytes, 0);
    takes([&] { return std::pair(turn_of(item, 1, true), contrast_of(item, 1)); });
    const io::SuvFacts facts;
    const std::vector<const Item*> series{&item};
    const SuvScale suv(facts, series);
    takes([&] { frame_values(item, {std::string(bytes)}, 0, nullptr); });
    takes([&] { frame_values(item, {std::string(bytes)}, 0, &suv); });
    takes([&] { stack_segments(item, bytes, {{"1", true}}, small_image); });
    return takes([&] { stack_segments(item, bytes, {}, small_image); });
}

/// A line is a name, "=" and numbers: a dataset's sizes and then, after ":", values to repeat; or,
/// for a name with "@", an attribute's values. A text starts with a quote.
void write_line(io::Hdf5File& file, std::string_view line) {
    const std::string name(line.substr(0, line.find('=')));
    const std::string rest(line.substr(std::min(name.size() + 1, line.size())));
    io::Shape shape;
    std::vector<double> values;
    const std::size_t at = name.find('@');
    for (std::size_t start = 0; start < rest.size();
         start = std::min(rest.find(' ', start), rest.size()) + 1) {
        const double number = std::strtod(&rest[start], nullptr);
        if (at == std::string::npos && start < rest.find(':') && shape.size() < 4) {
            shape.push_back(number >= 0 && number < 8 ? static_cast<std::int64_t>(number) : 1);
        } else if (rest[start] != ':') {
            values.push_back(number);
        }
    }
    if (at != std::string::npos) {
        rest.starts_with('"')
            ? file.set_text(name.substr(0, at), name.substr(at + 1), rest.substr(1))
            : file.set_numbers(name.substr(0, at), name.substr(at + 1), values);
    } else if (rest.starts_with('"')) {
        file.write_texts(name, {rest.substr(1)});
    } else if (shape.empty()) {
        file.create_group(name);
    } else {
        std::vector<double> repeated(io::product(shape));
        for (std::size_t place = 0; place < repeated.size() && !values.empty(); ++place) {
            repeated[place] = values[place % values.size()];
        }
        file.write(name, shape, repeated);
    }
}

void read_features(const std::string& path, Kind kind) {
    const FeatureReader reader(path, kind);
    reader.read_picture(0, reader.layout().picture);
    reader.read_input_picture();
    reader.first_row_of(1);
    reader.for_each_run([&](std::int64_t first, std::span<const std::int64_t> voxels) {
        std::vector<float> rows(voxels.size() * reader.layout().names.size());
        reader.read_rows(0, first, rows);
        reader.read_levels(0, first, std::ssize(voxels));
        Mask placed(reader.layout().picture.size);
        habitat::BoxWalker walker(reader.layout().grid.size, reader.layout().picture);
        std::ranges::for_each(
            voxels, [&](std::int64_t voxel) { placed.values()[walker.place_of(voxel)] = 1; });
    });
}

bool parse_artifact(std::string_view bytes) {
    static const std::string path =
        (std::filesystem::temp_directory_path() / ("chasm-fuzz-" + std::to_string(getpid())))
            .string();
    bool taken = true;
    for (const Kind kind : {Kind::directions, Kind::features, Kind::model, Kind::habitats}) {
        const bool read = takes([&] {
            io::Hdf5File file = io::Hdf5File::create(path, path);
            file.set_text("/", "kind", kind_name(kind));
            for (std::string_view rest = bytes.substr(0, 2500); !rest.empty();) {
                takes([&] { write_line(file, take_line(rest)); });
            }
            file.close();
            takes([&] { ArtifactReader(path, kind).verify(); });
            if (kind == Kind::model) {
                read_model(path);
            } else if (kind == Kind::habitats) {
                const HabitatReader reader(path);
                reader.labels({{}, reader.grid().size}, true);
                reader.description();
            } else {
                read_features(path, kind);
            }
        });
        taken = taken && (read || kind == Kind::directions);
    }
    std::filesystem::remove(path);
    return taken;
}

std::string sound_artifact() {
    const std::string part =
        R"({"voxels":3,"voxels_without_features":0,"voxels_in_small_pieces":0,"share_entropy":0,)"
        R"("ith_score":0,"faces":{"0_1":9},"habitats":[{"voxels":3,"pieces":1,"mean":1,"sd":0}]})";
    const std::string summary =
        R"(/summary="{"spacing":[1,1,1],"rim_voxels":[3],"quantization_error":1,"values":[[]],)"
        R"("depth_mm":[1],"interaction":[[0],[9,1]],"lost_share":0,"has_spacing":true,"coherence":1,"lesion_count":1,"whole":)" +
        part + R"(,"lesions":[)" + part + "]}";
    std::string lines = R"(/@chasm_format=2
/@inputs="a
/@fingerprint="a
/bmu=4 : 0
/@trained_on="a
/@settings="{}
/@notes="{"keys":{},"training":{"channels":[],"had_masks":true,"scans":[]},"profile":[]}
/feature_names="contrast
)" + summary + R"(
/voxel_index=3 : 0 2 5
/features=3 1 : 1
/levels=1 3 : 4
/labels=2 2 2 : 1 0
/image=1 2 2 2 : 1
/image@start=0 0 0
/steps=1 3 : 1
/fused_columns=1 : 0
/weights=1 2 1 : 1 2
/hits=1 2 : 3
/u_matrix=1 2 : 1
/quantization_error=1 : 1
/topographic_error=1 : 0
/training_spacing=1 3 : 1
/unit_habitat=1 2 : 1 2
/centroids=2 1 : 1 2
/linkage_units=2 : 0 1
/linkage=1 4 : 0 1 1 2
/scaling=
/scaling@method="none
/scaling/center=1 : 0
/scaling/spread=1 : 1
/scaling/mean=1 : 0
/scaling/sd=1 : 1
)";
    for (const std::string grid : {"/grid", "/input_grid"}) {
        for (const char* line : {"=", "@size=2 2 2", "@spacing=1 1 1", "@origin=0 0 0",
                                 "@direction=1 0 0 0 1 0 0 0 1"}) {
            lines += grid + line + "\n";
        }
    }
    return lines;
}

std::string sound_seg() {
    std::string lines =
        word_for(Tag::rows, 3) + word_for(Tag::columns, 5) + word_for(Tag::bits_allocated, 1) +
        line_for(Tag::frame_count, "2") + line_for(Tag::segmentation_type, "BINARY") +
        line_for(Tag::orientation, R"(1\0\0\0\1\0)") + line_for(Tag::pixel_spacing, R"(1\1)") +
        lines_for(Sequence::segments,
                  word_for(Tag::segment_number, 1) + line_for(Tag::segment_label, "tumor"));
    for (const char* position : {R"(0\0\1)", R"(0\0\3)"}) {
        lines += lines_for(
            Sequence::frame_groups,
            lines_for(Sequence::plane_position, line_for(Tag::position, position)) +
                lines_for(Sequence::segment_identification, word_for(Tag::referenced_segment, 1)));
    }
    return lines + "]\nsome pixels, and more than enough of them";
}

}  // namespace

const std::map<std::string, Parser>& parsers() {
    static const std::map<std::string, Parser> all{{"config", parse_config},
                                                   {"table", parse_table},
                                                   {"rtstruct", parse_rtstruct},
                                                   {"seg", parse_seg},
                                                   {"artifact", parse_artifact}};
    return all;
}

std::string sound_input(const std::string& parser) {
    const std::string contour = line_for(Tag::contour_type, "CLOSED_PLANAR") +
                                line_for(Tag::contour_data, R"(1\1\2\9.5\1\2\9\8\2\2\7\2)");
    const std::map<std::string, std::string> inputs{
        {"config",
         R"({"cases": [{"id": "a", "images": {"ct": "a", "pet": "b"}, "mask": "m", "label": [1, "x"], "volume_pet": 2}], "output": "o",
            "channels": {"pet": {"haralick": {"levels": {"mode": "bin_width", "width": 0.5}}}}, "preprocess": {"range": [0, null]}, "haralick": {"window": [3, 5], "directions": [[1, 0, 0]]}})"},
        {"table", "Title\nid;image_ct;image_t1;mask;label;age\n007;a;b;m;\"1 2\";3,5\nb;c;d;;;4\n"},
        {"rtstruct",
         lines_for(Sequence::rois,
                   line_for(Tag::roi_number, "2") + line_for(Tag::roi_name, "tumor")) +
             lines_for(Sequence::roi_contours, line_for(Tag::referenced_roi, "2") +
                                                   lines_for(Sequence::contours, contour))},
        {"seg", sound_seg()},
        {"artifact", sound_artifact()}};
    return inputs.at(parser);
}

}  // namespace chasm::test
