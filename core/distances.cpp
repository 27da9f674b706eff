#include "core/distances.hpp"

#include <algorithm>
#include <cmath>

namespace chasm {
namespace {

/// The lower envelope of a line's parabolas, after Felzenszwalb and Huttenlocher.
class Envelope {
public:
    void spread(float* line, std::int64_t stride, int length, double spacing) {
        parabolas_.clear();
        for (int place = 0; place < length; ++place) {
            // Of a run of zeros, only the ends matter to other voxels.
            const bool is_inner = line[place * stride] == 0 &&
                                  line[std::max(place - 1, 0) * stride] == 0 &&
                                  line[std::min(place + 1, length - 1) * stride] == 0;
            if (!is_inner && std::isfinite(line[place * stride])) {
                add({place * spacing, line[place * stride], -INFINITY});
            }
        }
        std::size_t lowest = 0;
        for (int place = 0; place < length && !parabolas_.empty(); ++place) {
            if (line[place * stride] == 0) {
                continue;
            }
            while (lowest + 1 < parabolas_.size() &&
                   parabolas_[lowest + 1].from < place * spacing) {
                ++lowest;
            }
            const double apart = place * spacing - parabolas_[lowest].centre;
            line[place * stride] = static_cast<float>(apart * apart + parabolas_[lowest].height);
        }
    }

private:
    struct Parabola {
        double centre;
        double height;
        /// Where it starts to be the lowest.
        double from;
    };

    void add(Parabola next) {
        for (; !parabolas_.empty(); parabolas_.pop_back()) {
            const Parabola& last = parabolas_.back();
            next.from = ((next.height - last.height) / (next.centre - last.centre) + next.centre +
                         last.centre) /
                        2;
            if (next.from > last.from) {
                break;
            }
        }
        parabolas_.push_back(next);
    }

    std::vector<Parabola> parabolas_;
};

}  // namespace

Volume<float> squared_distances(const Mask& mask, const std::array<double, 3>& spacing,
                                bool to_zero) {
    const Index3 size = mask.size();
    Volume<float> squares(size);
    std::ranges::transform(mask.values(), squares.values().begin(), [=](std::uint8_t value) {
        return (value == 0) == to_zero ? 0 : INFINITY;
    });
    Envelope envelope;
    for (int axis = 0; axis < 3; ++axis) {
        const Index3 lines{axis == 0 ? 1 : size.x, axis == 1 ? 1 : size.y, axis == 2 ? 1 : size.z};
        const std::int64_t stride = linear_index({axis == 0, axis == 1, axis == 2}, size);
        for_each_voxel({{}, lines}, [&](Index3 start) {
            envelope.spread(&squares[start], stride, size[axis], spacing.at(axis));
        });
    }
    return squares;
}

}  // namespace chasm
