#pragma once

// What ITK fits to images. It does so in the reader process, on one thread, so the results do not
// depend on the number of threads, and whoever asks needs no ITK.

#include "io/image_jobs.hpp"

namespace chasm::io {

struct FloatImage {
    Grid grid;
    Volume<float> values;
};

inline void carry_image(Channel& channel, FloatImage& image) {
    channel.carry(image.grid);
    if (!channel.sends()) {
        image.values = Volume<float>(image.grid.size);
    }
    channel.carry_bytes(std::as_writable_bytes(image.values.values()));
}

/// N4.
struct BiasJob final : DecodingJob<BiasJob> {
    /// Its voxels above 0 are fitted. It has two or more along each axis.
    FloatImage image;
    /// The first has one span along each axis, and each further one twice as many.
    int levels = 1;
    /// The logarithm of the field: control points of a cubic B-spline from the first voxel to the
    /// last.
    FloatImage lattice;

    void carry_request(Channel& channel) override {
        carry_image(channel, image);
        channel.carry(levels);
    }
    void carry_result(Channel& channel) override { carry_image(channel, lattice); }
};

/// Maximizes Mattes' mutual information. Rotations are about the origin.
struct RegistrationJob final : DecodingJob<RegistrationJob> {
    struct Level {
        FloatImage fixed;
        FloatImage moving;
        /// Where the images are compared.
        std::vector<std::array<double, 3>> points;
        int bins = 0;
        /// Steps start at half of it.
        double voxel_mm = 0;
    };
    struct Outcome {
        /// Row-major. With the offset, it takes the fixed image's points to the moving one's.
        std::array<double, 9> matrix{};
        std::array<double, 3> offset{};
        /// In nats, at the last level: at the start, and at the end. 0 where the images miss.
        std::array<double, 2> information{};
    };

    /// From coarse to fine.
    std::vector<Level> levels;
    bool affine = false;
    /// How far from the origin the points typically lie.
    double radius_mm = 0;
    Outcome outcome;

    void carry_request(Channel& channel) override {
        channel.carry(levels, [&](Level& level) {
            carry_image(channel, level.fixed);
            carry_image(channel, level.moving);
            std::size_t count = level.points.size();
            channel.carry(count);
            level.points.resize(count);
            channel.carry_bytes(std::as_writable_bytes(std::span(level.points)));
            channel.carry(level.bins);
            channel.carry(level.voxel_mm);
        });
        channel.carry(affine);
        channel.carry(radius_mm);
    }
    void carry_result(Channel& channel) override { channel.carry(outcome); }
};

void fit_bias_field(BiasJob& job);
void fit_motion(RegistrationJob& job);

}  // namespace chasm::io
