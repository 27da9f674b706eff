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
void carry_placed(Channel& channel, Placed<T>& image) {
    channel.carry(image.grid);
    channel.carry(image.has_geometry);
    channel.carry(image.warnings, [&](std::string& text) { channel.carry(text); });
    channel.carry(image.notes.bare);
    channel.carry(image.notes.frame_of_reference);
    channel.carry(image.notes.padding);
    channel.carry(image.notes.unit);
    channel.carry(image.notes.forms, [&](double& field) { channel.carry(field); });
    if (!channel.sends()) {
        image.values = Volume<T>(image.grid.size);
    }
    channel.carry_bytes(std::as_writable_bytes(image.values.values()));
}

inline void carry_labels(Channel& channel, std::vector<Label>& labels) {
    channel.carry(labels, [&](Label& label) {
        channel.carry(label.text);
        channel.carry(label.is_number);
    });
}

struct ImageJob final : DecodingJob<ImageJob> {
    std::filesystem::path path;
    ImageChoice choice;
    Image image;

    void carry_request(Channel& channel) override {
        channel.carry(path);
        channel.carry(choice.series);
        channel.carry(choice.volume);
    }
    void carry_result(Channel& channel) override { carry_placed(channel, image); }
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
        carry_placed(channel, mask);
        carry_labels(channel, mask.labels);
    }
};

struct ReadBackJob final : DecodingJob<ReadBackJob> {
    std::filesystem::path path;

    void carry_request(Channel& channel) override { channel.carry(path); }
};

}  // namespace chasm::io
