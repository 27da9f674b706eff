#pragma once

// What the reader process is asked, and what it answers.

#include "io/image_file.hpp"

namespace chasm::io {

/// Only the reader's jobs are given a decoder, so that a process that asks needs no ITK.
template <class Job>
struct DecodingJob : ReadJob {
    void (*decode)(Job&) = nullptr;

    void read() override { decode(static_cast<Job&>(*this)); }

private:
    friend Job;
    DecodingJob() = default;
};

template <class T>
void carry_header(Channel& channel, Placed<T>& image) {
    channel.carry(image.grid);
    channel.carry(image.has_geometry);
    channel.carry(image.findings.all, [&](Finding& finding) {
        channel.carry(finding.text);
        channel.carry(finding.doubt);
    });
    channel.carry(image.notes.bare);
    channel.carry(image.notes.frame_of_reference);
    channel.carry(image.notes.patient);
    channel.carry(image.notes.identifies);
    channel.carry(image.notes.other_grid);
    channel.carry(image.notes.unit);
    channel.carry(image.notes.modality);
    channel.carry(image.notes.is_adc);
    channel.carry(image.notes.stored_type);
    channel.carry(image.notes.is_volume);
    channel.carry(image.notes.acquisition.cells, [&](std::string& cell) { channel.carry(cell); });
    channel.carry(image.notes.acquisition.series);
    channel.carry(image.notes.times_s, [&](double& time) { channel.carry(time); });
    channel.carry(image.notes.forms, [&](double& field) { channel.carry(field); });
}

/// In blocks, but for those that are all 0.
void carry_region(Channel& channel, MaskImage& mask);

inline void carry_labels(Channel& channel, std::vector<Label>& labels) {
    channel.carry(labels, [&](Label& label) {
        channel.carry(label.text);
        channel.carry(label.is_number);
        channel.carry(label.keeps_numbers);
    });
}

/// In the reader it is the decoder's sink, and sends the voxels on to the asker's.
struct ImageJob final : DecodingJob<ImageJob>, VoxelSink {
    std::filesystem::path path;
    ImageChoice choice;
    Image image;
    VoxelSink* sink = nullptr;

    void carry_request(Channel& channel) override {
        channel.carry(path);
        channel.carry(choice.series);
        channel.carry(choice.volume);
        channel.carry(choice.suv);
        channel.carry(choice.header_only);
        channel.carry(choice.all_volumes);
        for (const char* field : suv_fields) {
            channel.carry(choice.suv_facts[field]);
        }
    }
    void begin(const Grid& grid, bool has_geometry) override;
    void write(std::int64_t first, const Piece& piece) override;
    void take_part(Channel& channel) override;
    void carry_result(Channel& channel) override { carry_header(channel, image); }

private:
    template <class T>
    using Values = std::vector<T>;
    OfVoxels<Values> part_;
};

struct MaskJob final : DecodingJob<MaskJob> {
    std::filesystem::path path;
    std::vector<Label> labels;
    Grid image;
    std::optional<int> volume;
    MaskImage mask;

    void carry_request(Channel& channel) override {
        channel.carry(path);
        carry_labels(channel, labels);
        channel.carry(image);
        channel.carry(volume);
    }
    void carry_result(Channel& channel) override {
        carry_header(channel, mask);
        carry_region(channel, mask);
        carry_labels(channel, mask.labels);
    }
};

struct ReadBackJob final : DecodingJob<ReadBackJob> {
    std::filesystem::path path;

    void carry_request(Channel& channel) override { channel.carry(path); }
};

}  // namespace chasm::io
