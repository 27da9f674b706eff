#include "io/dicom_listing.hpp"

#include "core/error.hpp"

namespace chasm::io {

void ListingJob::carry_request(Channel& channel) {
    channel.carry(files, [&](std::filesystem::path& file) { channel.carry(file); });
}

void ListingJob::carry_result(Channel& channel) {
    channel.carry(found, [&](DicomFile& file) {
        channel.carry(file.path);
        for (std::string* text : {&file.failure, &file.modality, &file.patient, &file.date,
                                  &file.frame, &file.series, &file.description}) {
            channel.carry(*text);
        }
        channel.carry(file.is_adc);
        channel.carry(file.is_usable);
        carry_labels(channel, file.labels);
    });
}

std::vector<DicomFile> list_dicom(std::vector<std::filesystem::path> files) {
    ListingJob job;
    job.files = std::move(files);
    try {
        run_in_reader(job, std::ssize(job.files) * (std::int64_t{1} << 20));
        return std::move(job.found);
    } catch (const Error& error) {
        if (job.files.size() == 1) {
            return {{job.files.front(), error.what()}};
        }
    }
    // Halving finds the damaged file, and keeps the others.
    const auto middle = job.files.begin() + std::ssize(job.files) / 2;
    std::vector<DicomFile> found = list_dicom({job.files.begin(), middle});
    std::ranges::move(list_dicom({middle, job.files.end()}), std::back_inserter(found));
    return found;
}

}  // namespace chasm::io
