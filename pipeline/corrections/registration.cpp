#include "pipeline/corrections/registration.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numbers>

#include "core/portable_math.hpp"
#include "filters/registration.hpp"
#include "io/atomic_file.hpp"
#include "io/formats.hpp"
#include "pipeline/own_files.hpp"

namespace chasm::pipeline {
namespace {

using Point = std::array<double, 3>;

constexpr double context_mm = 30;
constexpr double search_mm = 40;
/// Noise reaches less, and CT with PET about 0.5.
constexpr double least_information = 0.1;

Box widened(const Box& box, const Grid& grid, double mm) {
    const auto along = [&](int axis) {
        return static_cast<int>(
            std::min<double>(std::ceil(mm / grid.spacing.at(axis)), grid.size[axis]));
    };
    return clipped(grown(box, {along(0), along(1), along(2)}), grid.size);
}

Point centre_of(const Box& box, const Grid& grid) {
    const auto middle = [&](int axis) { return box.start[axis] + (box.size[axis] - 1) / 2.0; };
    return filters::to_physical(grid)(Point{middle(0), middle(1), middle(2)});
}

Point minus(const Point& a, const Point& b) {
    return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

void measure_motion(Registration& found, const Point& centre) {
    const std::array<double, 9>& m = found.matrix;
    const auto shown = [](double value) { return std::round(1000 * value) / 1000; };
    const Point shift = minus(filters::IndexMap{m, found.offset}(centre), centre);
    found.shift_mm = shown(portable::length(shift[0], shift[1], shift[2]));
    found.turn_degrees = shown(180 / std::numbers::pi *
                               std::atan2(portable::length(m[7] - m[5], m[2] - m[6], m[3] - m[1]),
                                          m[0] + m[4] + m[8] - 1));
    for_each_voxel({{}, {3, 3, 1}}, [&](Index3 pair) {
        const double product = m.at(pair.x) * m.at(pair.y) + m.at(3 + pair.x) * m.at(3 + pair.y) +
                               m.at(6 + pair.x) * m.at(6 + pair.y);
        found.stretch = std::max(
            found.stretch, shown(std::abs(pair.x == pair.y ? std::sqrt(product) - 1 : product)));
    });
}

Registration unmoved(const std::string& cause, std::array<double, 2> information = {}) {
    return {.mutual_information = information,
            .doubt = fmt::format("it is not registered, and stays where its header puts it, since "
                                 "{}; check the overlay, or switch preprocess.register off",
                                 cause)};
}

std::filesystem::path transform_path(const std::filesystem::path& folder, std::string channel) {
    // The name may come from a damaged status.json.
    std::erase(channel, '/');
    return folder / fmt::format("transform_{}.tfm", channel);
}

/// `meet`: the search starts where the headers put the images, and else from their centres.
Registration search_from(const habitat::PlacedCase& subject, std::size_t channel, bool affine,
                         bool meet, const habitat::Context& context) {
    const habitat::Image& first = subject.channels.front();
    const habitat::Image& image = subject.channels[channel];
    const Point centre = centre_of(subject.region_box, first.grid);
    const filters::Excerpt fixed{first.values, first.grid,
                                 widened(subject.region_box, first.grid, context_mm), centre};
    Grid started = first.grid;
    if (!meet) {
        started.origin = minus(first.grid.origin, minus(centre_of(first.values.box(), first.grid),
                                                        centre_of(image.values.box(), image.grid)));
    }
    const Box under =
        filters::mapped_box(fixed.box, filters::map_between(started, image.grid), image.grid.size);
    if (voxel_count(under.size) == 0) {
        return unmoved("it does not reach the region");
    }
    const filters::Excerpt moving{image.values, image.grid, widened(under, image.grid, search_mm),
                                  centre_of(subject.region_box, started)};
    const std::optional<filters::MotionFit> fit =
        filters::fit_motion(fixed, moving, affine, [&](double /*share*/) { context.check(); });
    if (!fit) {
        return unmoved("it or the first channel is constant around the region");
    }

    const auto [before, after] = fit->information;
    // To within the search's last step.
    const bool began_right = after < before && after > std::max(0.99 * before, least_information);
    if (began_right && meet) {
        return {.mutual_information = fit->information};
    }
    if (!began_right && (after < before || after == 0)) {
        return unmoved(fmt::format("the search left the match worse than none (mutual information "
                                   "{:.3f}, against {:.3f})",
                                   after, before),
                       fit->information);
    }
    const filters::IndexMap motion = filters::IndexMap{.offset = minus({}, centre)}
                                         .then(began_right ? filters::IndexMap{} : fit->motion)
                                         .then({.offset = moving.centre});
    Registration found{.matrix = motion.matrix,
                       .offset = motion.offset,
                       .mutual_information = {meet ? before : 0, after}};
    measure_motion(found, centre);
    if (after < least_information) {
        found.doubt = fmt::format(
            "its registration is implausible, since it has next to nothing in common with the "
            "first channel (mutual information {:.3f}); check the overlay, or switch "
            "preprocess.register off",
            after);
    } else if (((found.shift_mm > usual_shift_mm || found.turn_degrees > 10) &&
                after < 2 * least_information) ||
               found.turn_degrees > 20 || found.stretch > 0.15) {
        found.doubt = fmt::format(
            "its registration is implausible for scans of one session: a shift of {:.1f} mm, a "
            "turn of {:.1f} degrees{}; check the overlay, or register it beforehand",
            found.shift_mm, found.turn_degrees,
            affine ? fmt::format(" and a stretch of {:.0f}%", 100 * found.stretch) : "");
    }
    if (const auto thinnest = [](Index3 size) { return std::min({size.x, size.y, size.z}); };
        found.doubt.empty() && thinnest(image.grid.size) < 4 &&
        thinnest(image.grid.size) < thinnest(fixed.box.size)) {
        found.doubt = "it has too few slices for its registration to be sure; check the overlay";
    }
    return found;
}

std::string transform_text(const Registration& own) {
    return fmt::format(
        "#Insight Transform File V1.0\n#Transform 0\nTransform: "
        "AffineTransform_double_3_3\nParameters: {} {}\nFixedParameters: 0 0 0\n",
        fmt::join(own.matrix, " "), fmt::join(own.offset, " "));
}

bool holds_text(const std::filesystem::path& path, const std::string& text) {
    return io::opening_of(path, text.size() + 1) == text;
}

}  // namespace

Registration register_channel(const habitat::PlacedCase& subject, std::size_t channel, bool affine,
                              const habitat::Context& context) {
    const habitat::Image& first = subject.channels.front();
    const habitat::Image& image = subject.channels[channel];
    // Scans from different sessions need not meet at all.
    if (!filters::covers(image.grid.size,
                         voxel_position(image.grid, centre_of(subject.region_box, first.grid)))) {
        return search_from(subject, channel, affine, false, context);
    }
    Registration found = search_from(subject, channel, affine, true, context);
    // After repositioning they may meet, and still be too far apart for the search.
    if (const Point apart = minus(centre_of(first.values.box(), first.grid),
                                  centre_of(image.values.box(), image.grid));
        portable::length(apart[0], apart[1], apart[2]) > 15) {
        Registration other = search_from(subject, channel, affine, false, context);
        if (other.doubt.empty() &&
            other.mutual_information[1] > 1.25 * std::ranges::max(found.mutual_information)) {
            other.mutual_information[0] = found.mutual_information[0];
            return other;
        }
    }
    return found;
}

void remove_transforms(const std::filesystem::path& folder, const Estimates& estimates) {
    for (const auto& [name, own] : estimates.registrations) {
        if (const std::filesystem::path path = transform_path(folder, name);
            holds_text(path, transform_text(own))) {
            std::filesystem::remove(path);
        }
    }
}

void write_transforms(const std::filesystem::path& folder, const Estimates& estimates) {
    for (const auto& [name, own] : estimates.registrations) {
        const std::filesystem::path path = transform_path(folder, name);
        const std::string text = transform_text(own);
        const KeptFile kept(path, holds_text(path, text));
        io::write_text(path, text);
    }
}

}  // namespace chasm::pipeline
