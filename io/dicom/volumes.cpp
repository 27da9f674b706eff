// Tells the volumes of a series apart.

#include <algorithm>

#include <fmt/format.h>
#include <functional>
#include "io/dicom/moment.hpp"
#include "io/dicom/readers.hpp"

namespace chasm::io::dicom {
namespace {

/// 0 for none, and for NaN, which has no order.
double first_of(const std::vector<double>& values) {
    return values.empty() || std::isnan(values.front()) ? 0 : values.front();
}

double b_value_of(const Item& header, std::size_t frame) {
    if (const Item& diffusion = header.group(Sequence::diffusion, frame);
        diffusion.has(Tag::b_value)) {
        return first_of(diffusion.binary<double>(Tag::b_value));
    }
    // Older Siemens scanners give it only in a name such as *ep_b800t.
    if (const std::string name = header.text(Tag::sequence_name);
        !header.has(Tag::siemens_b_value) && name.find("ep_b") != std::string::npos) {
        return static_cast<double>(std::strtol(&name[name.find("ep_b") + 4], nullptr, 10));
    }
    // GE may add 10^9.
    return header.number(Tag::siemens_b_value, 0) +
           std::fmod(header.number(Tag::ge_b_value, 0), 1e9) +
           first_of(header.binary<float>(Tag::philips_b_value));
}

/// NaN where a text is no time.
std::vector<double> seconds_by(const FrameOfEach& volumes,
                               const std::function<std::string(const Item&, std::size_t)>& clock) {
    std::vector<double> times;
    const std::optional<Moment> start = Moment::from(clock(*volumes[0].first, volumes[0].second));
    for (const auto& [header, frame] : volumes) {
        const std::optional<Moment> own = Moment::from(clock(*header, frame));
        times.push_back(start && own ? own->by_clock_since(*start) : NAN);
    }
    return times;
}

}  // namespace

Turn turn_of(const Item& header, std::size_t frame, bool past_midnight) {
    const auto time = [&](Tag tag) {
        const std::string text = header.text(tag);
        return (past_midnight && text < "12" ? "b" : "a") + text;
    };
    const Item& content = header.group(Sequence::frame_content, frame);
    std::vector<double> indices = content.binary<std::uint32_t>(Tag::dimension_indices);
    indices.insert(indices.begin(), b_value_of(header, frame));
    indices.insert(indices.end(), {first_of(content.binary<std::uint32_t>(Tag::temporal_index)),
                                   header.number(Tag::temporal_position, 0),
                                   1.0 * header.word(Tag::time_slot_vector, frame),
                                   header.number(Tag::frame_reference_time, 0)});
    return {indices,
            content.text(Tag::frame_date_time) + header.text(Tag::acquisition_date_time) +
                header.text(Tag::acquisition_date) + time(Tag::acquisition_time),
            {header.number(Tag::trigger_time, 0), header.number(Tag::acquisition_number, 0),
             header.number(Tag::echo_number, 0)},
            time(Tag::content_time),
            {header.number(Tag::instance_number, 0), static_cast<double>(frame)}};
}

Contrast contrast_of(const Item& header, std::size_t frame) {
    const Item& diffusion = header.group(Sequence::diffusion, frame);
    std::vector<double> numbers{
        b_value_of(header, frame),
        header.number(
            Tag::echo_time,
            first_of(header.group(Sequence::echo, frame).binary<double>(Tag::effective_echo_time))),
        header.number(Tag::inversion_time, 0), header.number(Tag::flip_angle, 0)};
    std::ranges::copy(
        (diffusion.has(Tag::gradient) ? diffusion : diffusion.first(Sequence::gradient))
            .binary<double>(Tag::gradient),
        std::back_inserter(numbers));
    for (double& number : numbers) {
        number = std::round(100 * first_of({number}));
    }
    // Enhanced MR says for each frame whether it is the magnitude or the phase.
    const Item& kind = header.group(Sequence::mr_frame_type, frame);
    return {numbers, &kind == &header
                         ? header.text(Tag::image_type)
                         : kind.text(Tag::frame_type) + " " + kind.text(Tag::complex_component)};
}

std::vector<double> times_of(const FrameOfEach& volumes) {
    // GE gives all volumes one time of acquisition, and counts milliseconds from it.
    std::vector<double> triggered;
    for (const auto& [header, frame] : volumes) {
        triggered.push_back((header->number(Tag::trigger_time, 0) -
                             volumes[0].first->number(Tag::trigger_time, 0)) /
                            1000);
    }
    const auto by_tag = [&](Tag tag) {
        return seconds_by(
            volumes, [=](const Item& header, std::size_t /*frame*/) { return header.text(tag); });
    };
    const auto of_frame = [](const Item& header, std::size_t frame) {
        return header.group(Sequence::frame_content, frame).text(Tag::frame_date_time);
    };
    // ContentTime is left out, since it is often that of the reconstruction.
    for (const std::vector<double>& times :
         {seconds_by(volumes, of_frame), by_tag(Tag::acquisition_date_time),
          by_tag(Tag::acquisition_time), triggered}) {
        if (std::ranges::adjacent_find(times, [](double earlier, double later) {
                return !(later - earlier >= 0.2);
            }) == times.end()) {
            return times;
        }
    }
    return {};
}

std::vector<std::string> captions_of(const FrameOfEach& volumes) {
    // By their places in a Contrast, which holds hundredths.
    for (const auto& [place, form] : {std::pair{0, "b = {:g}"}, {1, "echo time {:g} ms"}}) {
        std::vector<std::string> captions;
        for (const auto& [header, frame] : volumes) {
            captions.push_back(
                fmt::format(fmt::runtime(form), contrast_of(*header, frame).first.at(place) / 100));
        }
        if (std::ranges::count(captions, captions.front()) < std::ssize(captions)) {
            return captions;
        }
    }
    return captions_of_times(volumes.size() > 1 ? times_of(volumes) : std::vector<double>{});
}

}  // namespace chasm::io::dicom
