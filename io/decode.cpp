// What the reader process does: it chooses a file's decoder.

#include <algorithm>
#include <utility>

#include "io/dicom/readers.hpp"
#include "io/formats.hpp"
#include "io/image_jobs.hpp"

namespace chasm::io {
namespace {

bool is_dicom(const std::filesystem::path& path) {
    return std::filesystem::is_directory(path) || dicom::is_dicom_file(path);
}

Image decode_by_format(const std::filesystem::path& path, const ImageChoice& choice,
                       VoxelSink& sink, Palette palette) {
    if (is_dicom(path)) {
        return dicom::read_series(path, choice, sink);
    }
    if (!choice.series.empty()) {
        throw Error(R"(it is not DICOM, so it has no series; remove "series")");
    }
    if (std::optional<Image> image = read_nifti(path, choice, sink)) {
        return std::move(*image);
    }
    if (std::optional<Image> image = read_netpbm(path)) {
        chosen_volume(choice, 1);
        return std::move(*image);
    }
    if (std::optional<Image> image = read_tiff(path, choice, palette)) {
        return std::move(*image);
    }
    return read_with_itk(path, choice, palette, &sink);
}

MaskImage read_raster(const std::filesystem::path& path, const std::vector<Label>& labels,
                      std::optional<int> volume) {
    const std::vector<Part> segments = slicer_segments(path);
    const auto decode = [&](const ImageChoice& choice, Palette palette) {
        Raster raster;
        raster.header = decode_image(path, choice, raster.voxels, palette);
        return raster;
    };
    const auto read_layer = [&](int layer) {
        return decode({"", segments.empty() ? volume : layer, segments.empty()}, Palette::colors);
    };
    Raster raster = read_layer(0);
    // The labels of a colored palette are its indices.
    if (raster.header.findings.remove(Doubt::color) && !raster.header.has_geometry) {
        raster = decode({"", volume, true}, Palette::indices);
        raster.header.findings.remove(Doubt::color);
    }
    const bool is_jpeg = !std::filesystem::is_directory(path) && opening_of(path, 2) == "\xff\xd8";
    const std::vector<Part> parts =
        segments.empty() ? labels_in_values(raster, is_jpeg, labels) : segments;
    return region_of_parts(std::move(raster), parts, labels, read_layer);
}

template <class Job>
void add_job(JobList& jobs, void (*decode)(Job&)) {
    auto job = std::make_unique<Job>();
    job->decode = decode;
    jobs.push_back(std::move(job));
}

}  // namespace

Image decode_image(const std::filesystem::path& path, const ImageChoice& choice, VoxelSink& sink,
                   Palette palette) {
    Image image = decode_by_format(path, choice, sink, palette);
    if (const Volume<double> values = std::exchange(image.values, {}); !values.values().empty()) {
        sink.begin(image.grid, image.has_geometry);
        sink.write(0, values.values());
    }
    return image;
}

MaskImage decode_mask(const std::filesystem::path& path, const std::vector<Label>& labels,
                      const Grid& image, std::optional<int> volume) {
    if (voxel_count(image.size) == 0 && is_dicom(path) && !keeps_numbers(labels)) {
        return {};
    }
    std::optional<MaskImage> mask = dicom::read_segmentation(path, labels, image);
    if (!mask && keeps_numbers(labels) && slicer_segments(path).empty()) {
        return {};
    }
    return with_enough_voxels(mask ? std::move(*mask) : read_raster(path, labels, volume));
}

JobList image_jobs() {
    JobList jobs;
    add_job<ImageJob>(jobs,
                      [](ImageJob& job) { job.image = decode_image(job.path, job.choice, job); });
    add_job<MaskJob>(jobs, [](MaskJob& job) {
        job.mask = decode_mask(job.path, job.labels, job.image, job.volume);
    });
    add_job<ListingJob>(jobs, [](ListingJob& job) {
        for (const std::filesystem::path& path : job.files) {
            if (std::optional<DicomFile> file = dicom::describe_file(path)) {
                job.found.push_back(std::move(*file));
            }
        }
    });
    add_job<ReadBackJob>(jobs, [](ReadBackJob& job) { read_with_itk(job.path, {}); });
    return jobs;
}

}  // namespace chasm::io
