#include "filters/registration.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "filters/information.hpp"

namespace chasm::filters {
namespace {

constexpr std::int64_t most_level_voxels = 1 << 21;
constexpr std::int64_t finest_points = 100000;
constexpr std::int64_t coarse_points = 15000;

Index3 bin_for(const Excerpt& part, double mm) {
    const auto along = [&](int axis) {
        return static_cast<int>(std::clamp<double>(mm / part.grid.spacing.at(axis) + 0.25, 1,
                                                   std::max(part.box.size[axis] / 6, 1)));
    };
    return {along(0), along(1), along(2)};
}

Index3 size_for(const Excerpt& part, double mm) {
    const Index3 bin = bin_for(part, mm);
    return {part.box.size.x / bin.x, part.box.size.y / bin.y, part.box.size.z / bin.z};
}

/// The means of bins of about `mm`, in the excerpt's space.
GriddedValues binned(const Excerpt& part, double mm) {
    const Index3 bin = bin_for(part, mm);
    GriddedValues result{part.grid, Volume<float>(size_for(part, mm))};
    const Index3 size = result.grid.size = result.values.size();
    const auto middle = [&](int axis) { return part.box.start[axis] + (bin[axis] - 1) / 2.0; };
    result.grid.origin = to_physical(part.grid)(std::array{middle(0), middle(1), middle(2)});
    for (int axis = 0; axis < 3; ++axis) {
        result.grid.origin.at(axis) -= part.centre.at(axis);
        result.grid.spacing.at(axis) *= bin[axis];
    }
    const Index3 strip{size.x * bin.x, bin.y, bin.z};
    std::vector<double> lines(voxel_count(strip));
    const double share = 1 / static_cast<double>(voxel_count(bin));
    for_each_voxel({{}, {1, size.y, size.z}}, [&](Index3 at) {
        part.values.copy({part.box.start + Index3{0, at.y * bin.y, at.z * bin.z}, strip},
                         lines.data(), strip);
        for (std::size_t line = strip.x; line < lines.size(); line += strip.x) {
            std::transform(lines.data(), lines.data() + strip.x, &lines[line], lines.data(),
                           std::plus());
        }
        for (std::int64_t x = 0; x < size.x && bin.x > 1; ++x) {
            lines[x] = std::accumulate(&lines[x * bin.x], &lines[x * bin.x] + bin.x, 0.0);
        }
        std::transform(lines.data(), lines.data() + size.x, &result.values[at], [=](double sum) {
            return static_cast<float>(std::abs(sum * share) < 1e30 ? sum * share : NAN);
        });
    });
    return result;
}

/// Climbs to the nearest maximum of the information, by BFGS. Each parameter moves a typical point
/// by its own value in millimetres.
class Search {
public:
    Search(MutualInformation& information, double voxel_mm, double radius_mm, bool affine)
        : information_(information),
          voxel_mm_(voxel_mm),
          radius_mm_(radius_mm),
          count_(affine ? 12 : 6) {}

    /// Returns the information where it ends.
    double improve(IndexMap& motion, bool is_finest, const Progress& progress) {
        start_ = motion;
        // Of a voxel.
        const double precision = is_finest ? 0.005 : 0.02;
        // A coarse limb looks alike all along, and would else let the images slide far on chance.
        toll_ = is_finest ? 0 : 0.01 / (voxel_mm_ * voxel_mm_);
        Trial best = trial_at({});
        Matrix curvature{};
        bool has_curvature = false;
        // The farthest that a step may go.
        double reach = voxel_mm_ / 2;
        for (int round = 0; round < 100; ++round) {
            progress(0);
            Vector step = has_curvature ? times(curvature, best.gradient) : best.gradient;
            const double length = std::sqrt(dot(step, step));
            if (!(length > 0) || reach < precision * voxel_mm_ ||
                (has_curvature && length < precision * voxel_mm_)) {
                break;
            }
            const double taken = has_curvature ? std::min(length, reach) : reach;
            step = plus({}, taken / length, step);
            const Trial next = trial_at(plus(best.place, 1, step));
            if (const Vector fall = plus(best.gradient, -1, next.gradient); dot(step, fall) > 0) {
                learn(curvature, step, fall, !std::exchange(has_curvature, true));
            }
            // The gradient does not see points leave the image, so a jump of the value from that
            // must not end a climb.
            if (next.nats > best.nats || dot(step, next.gradient) > 0) {
                reach = std::min(std::max(reach, 2 * taken), voxel_mm_);
                best = next;
            } else {
                reach = taken / 2;
            }
        }
        motion = motion_at(best.place);
        return best.nats;
    }

private:
    using Vector = std::array<double, 12>;
    using Matrix = std::array<Vector, 12>;

    struct Trial {
        Vector place;
        double nats;
        Vector gradient;
    };

    static double dot(const Vector& a, const Vector& b) {
        return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    }
    static Vector plus(Vector a, double factor, const Vector& b) {
        std::ranges::transform(a, b, a.begin(), [=](double x, double y) { return x + factor * y; });
        return a;
    }
    static Vector times(const Matrix& matrix, const Vector& vector) {
        Vector product;
        std::ranges::transform(matrix, product.begin(),
                               [&](const Vector& row) { return dot(row, vector); });
        return product;
    }

    /// Updates the inverse of the curvature, from how far the gradient fell over a step.
    static void learn(Matrix& inverse, const Vector& step, const Vector& fall, bool is_first) {
        const double bend = dot(step, fall);
        for (std::size_t row = 0; is_first && row < inverse.size(); ++row) {
            inverse[row][row] = bend / dot(fall, fall);
        }
        const Vector expected = times(inverse, fall);
        const double factor = 1 + dot(fall, expected) / bend;
        for (std::size_t row = 0; row < inverse.size(); ++row) {
            inverse[row] =
                plus(plus(inverse[row], (factor * step[row] - expected[row]) / bend, step),
                     -step[row] / bend, expected);
        }
    }

    IndexMap motion_at(const Vector& place) const {
        IndexMap change{.offset = {place[0], place[1], place[2]}};
        if (count_ == 12) {
            for (int entry = 0; entry < 9; ++entry) {
                change.matrix.at(entry) += place[3 + entry] / radius_mm_;
            }
        } else {
            // Cayley's form of a rotation needs no sine, and so has equal bits everywhere.
            const double x = place[3] / (2 * radius_mm_);
            const double y = place[4] / (2 * radius_mm_);
            const double z = place[5] / (2 * radius_mm_);
            const double s = 2 / (1 + x * x + y * y + z * z);
            change.matrix = {
                1 - s * (y * y + z * z), s * (x * y - z),         s * (x * z + y),
                s * (x * y + z),         1 - s * (x * x + z * z), s * (y * z - x),
                s * (x * z - y),         s * (y * z + x),         1 - s * (x * x + y * y)};
        }
        return change.then(start_);
    }

    Trial trial_at(const Vector& place) {
        const MutualInformation::Value value = information_.at(motion_at(place));
        Trial trial{place, value.nats - toll_ * dot(place, place), plus({}, -2 * toll_, place)};
        constexpr double nudge = 1e-3;
        for (int parameter = 0; parameter < count_; ++parameter) {
            for (const double side : {-1, 1}) {
                Vector beside = place;
                beside[parameter] += side * nudge;
                const IndexMap map = information_.to_voxels(motion_at(beside));
                for (int entry = 0; entry < 12; ++entry) {
                    const int row = entry / 4;
                    trial.gradient[parameter] +=
                        side / (2 * nudge) * value.slopes[row][entry % 4] *
                        (entry % 4 < 3 ? map.matrix[3 * row + entry % 4] : map.offset[row]);
                }
            }
        }
        return trial;
    }

    MutualInformation& information_;
    double voxel_mm_;
    double radius_mm_;
    int count_;
    IndexMap start_;
    /// In nats, for each square millimetre of the way from the start.
    double toll_ = 0;
};

/// Of the moving image, what the finest level can still need: that under the fixed box, with and
/// without the motion.
Excerpt near_match(const Excerpt& fixed, Excerpt moving, const IndexMap& motion, double margin_mm) {
    const auto in_space = [](const Excerpt& part) {
        return to_physical(part.grid).then(
            {.offset = {-part.centre[0], -part.centre[1], -part.centre[2]}});
    };
    const auto margin = [&](int axis) {
        return static_cast<int>(std::min(margin_mm / moving.grid.spacing.at(axis), 1e5)) + 1;
    };
    Index3 below = Index3{} - moving.box.size;
    Index3 end;
    for (const IndexMap& own : {IndexMap{}, motion}) {
        const Box under = mapped_box(
            fixed.box, in_space(fixed).then(own).then(in_space(moving).inverse()).into(moving.box),
            moving.box.size);
        if (voxel_count(under.size) == 0) {
            return moving;
        }
        below = max_each(below, Index3{} - under.start);
        end = max_each(end, under.start + under.size);
    }
    const Box both = clipped(
        grown({Index3{} - below, end + below}, {margin(0), margin(1), margin(2)}), moving.box.size);
    moving.box = {moving.box.start + both.start, both.size};
    return moving;
}

Excerpt all_of(const GriddedValues& level) {
    return {ImageView(level.values), level.grid, level.values.box(), {}};
}

MutualInformation information_of(GriddedValues fixed, GriddedValues moving, std::int64_t most) {
    const std::int64_t points =
        std::clamp<std::int64_t>(2 * voxel_count(fixed.grid.size), 4000, most);
    return {std::move(fixed), std::move(moving), points};
}

}  // namespace

std::optional<MotionFit> fit_motion(const Excerpt& fixed, const Excerpt& moving, bool affine,
                                    const Progress& progress) {
    double finest_mm = std::ranges::min(fixed.grid.spacing);
    while (finest_mm < 1e3 && (voxel_count(size_for(fixed, finest_mm)) > most_level_voxels ||
                               voxel_count(size_for(moving, finest_mm)) > 4 * most_level_voxels)) {
        finest_mm *= 1.25;
    }
    const auto extent = [&](int axis) {
        return fixed.box.size[axis] * fixed.grid.spacing.at(axis);
    };
    const double radius_mm = std::max({extent(0), extent(1), extent(2)}) / 2;

    std::vector<std::array<GriddedValues, 2>> coarse;
    double mm = finest_mm;
    // Among a few hundred voxels, chance finds better matches than the true one.
    for (; 2 * mm <= radius_mm / 6 && voxel_count(size_for(fixed, 2 * mm)) >= 500; mm *= 2) {
        coarse.push_back({binned(coarse.empty() ? fixed : all_of(coarse.back()[0]), 2 * mm),
                          binned(coarse.empty() ? moving : all_of(coarse.back()[1]), 2 * mm)});
    }
    IndexMap rigid;
    IndexMap stretched;
    for (; !coarse.empty(); coarse.pop_back(), mm /= 2) {
        MutualInformation information =
            information_of(std::move(coarse.back()[0]), std::move(coarse.back()[1]), coarse_points);
        Search(information, mm, radius_mm, false).improve(rigid, false, progress);
        // Coarser levels have too little detail for twelve parameters.
        if (affine && coarse.size() == 1) {
            Search(information, mm, radius_mm, true).improve(stretched = rigid, false, progress);
        }
    }
    const bool is_near = rigid.offset != IndexMap{}.offset;
    MutualInformation information = information_of(
        binned(fixed, mm),
        binned(is_near ? near_match(fixed, moving, affine ? stretched : rigid, 8 * mm) : moving,
               mm),
        finest_points);
    if (information.is_flat()) {
        return std::nullopt;
    }
    MotionFit fit{rigid, {information.at({}).nats}};
    fit.information[1] =
        Search(information, mm, radius_mm, false).improve(fit.motion, true, progress);
    if (affine) {
        stretched = is_near ? stretched : fit.motion;
        if (const double nats =
                Search(information, mm, radius_mm, true).improve(stretched, true, progress);
            nats > fit.information[1]) {
            fit = {stretched, {fit.information[0], nats}};
        }
    }
    return fit;
}

}  // namespace chasm::filters
