#include "pipeline/results/pictures.hpp"

#include <cmath>
#include <numeric>
#include <sstream>
#include <utility>

#include "core/distances.hpp"
#include "io/gzip.hpp"
#include "pipeline/results/scene.hpp"
#include "report/page.hpp"
#include "windowing/window.hpp"

namespace chasm::pipeline {
namespace {

/// The axis across the slices that the study's windows lie in.
int axis_through(const Grid& grid, std::optional<windowing::WindowShape> plane) {
    const bool is_set = plane && plane != windowing::WindowShape::cube;
    return 2 - static_cast<int>(is_set ? *plane : windowing::slice_plane(grid));
}

Index3 with_part(Index3 of, int axis, int value) {
    return {axis == 0 ? value : of.x, axis == 1 ? value : of.y, axis == 2 ? value : of.z};
}

/// The largest slice, and others evenly spread through the region.
std::vector<int> spread_slices(const std::vector<int>& occupied, int largest, std::size_t count) {
    std::vector<int> chosen(count);
    for (std::size_t place = 0; place < count; ++place) {
        chosen[place] = occupied[(2 * place + 1) * occupied.size() / (2 * count)];
    }
    *std::ranges::min_element(chosen, {}, [=](int slice) { return std::abs(slice - largest); }) =
        largest;
    return chosen;
}

/// The most telling first, since few may fit.
std::vector<int> columns_by_interest(const std::vector<std::string>& names, std::size_t count) {
    std::vector<int> columns(names.size());
    std::iota(columns.begin(), columns.end(), 0);
    std::ranges::stable_partition(columns, [&](int column) {
        return std::ranges::any_of(
            std::array{"contrast", "joint_entropy", "sum_average"},
            [&](const char* part) { return names[column].find(part) != std::string::npos; });
    });
    columns.resize(count);
    std::ranges::sort(columns);
    return columns;
}

std::string packed(std::span<const std::uint8_t> bytes) {
    std::ostringstream stream;
    io::write_gzip(stream, {std::as_bytes(bytes)}, true);
    const std::string_view text = stream.view();
    return report::base64({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
}

/// Each value is `low` and a number of steps, less one, with 0 for NaN. Each number is stored as
/// its difference from the last, with the sign in its lowest bit: first all low bytes, then all
/// high ones.
Json packed_values(std::span<const float> values, double finest_step) {
    double low = INFINITY;
    double high = -low;
    bool whole = true;
    for (const float value : values) {
        if (std::isfinite(value)) {
            low = std::min<double>(low, value);
            high = std::max<double>(high, value);
            whole = whole && (std::abs(value) > 1e9F ||
                              value == static_cast<float>(static_cast<int>(value)));
        }
    }
    const double step = std::max(whole ? 1 : finest_step, (high - low) / 65534);
    std::vector<std::uint8_t> bytes(2 * values.size());
    int last = 0;
    for (std::size_t at = 0; at < values.size(); ++at) {
        const int steps =
            std::isfinite(values[at]) ? static_cast<int>((values[at] - low) / step + 1.5) : 0;
        const int change = static_cast<std::int16_t>(steps - std::exchange(last, steps));
        const int folded = change < 0 ? ~(2 * change) : 2 * change;
        bytes[at] = static_cast<std::uint8_t>(folded);
        bytes[values.size() + at] = static_cast<std::uint8_t>(folded >> 8);
    }
    return {{"low", low}, {"step", step}, {"packed", packed(bytes)}};
}

/// About those of its JSON, which is mostly base64.
std::int64_t text_bytes(const Json& value) {
    std::int64_t bytes =
        16 + (value.is_string() ? std::ssize(value.get_ref<const std::string&>()) : 0);
    for (auto part = value.begin(); value.is_structured() && part != value.end(); ++part) {
        bytes += text_bytes(*part);
    }
    return bytes;
}

/// A case is shown as *pieces*: its whole box, or some planes of it.
class Pictures {
public:
    Pictures(const habitat::CaseFeatures& features, const habitat::Labels& habitats,
             std::optional<windowing::WindowShape> plane, double margin_mm)
        : features_(features),
          margin_mm_(margin_mm),
          habitats_(habitats),
          layout_(features_.layout()),
          scene_(features, habitats),
          labels_(scene_.labels()),
          through_(axis_through(layout_.grid, plane)),
          areas_(labels_.size()[through_]) {
        for_each_in(labels_, labels_.box(),
                    [&](Index3 at, std::int64_t /*index*/) { ++areas_[at[through_]]; });
        find_centre();
    }

    /// Maps give way first, down to three; then slices, down to three planes; then pixels.
    void fit_into(std::int64_t bytes) {
        const auto cost = [&](Index3 size, std::int64_t region) {
            return voxel_count(kept(size)) * layout_.channels +
                   (maps_ + 1) * region / voxel_count(step_);
        };
        const std::int64_t voxels = std::reduce(areas_.begin(), areas_.end());
        maps_ = std::min<std::int64_t>(std::ssize(layout_.names), 128);
        step_ = {1, 1, 1};
        while (maps_ > 3 && cost(labels_.size(), voxels) > bytes) {
            --maps_;
        }
        pieces_ = {labels_.box()};
        if (cost(labels_.size(), voxels) <= bytes) {
            return;
        }
        const auto slice_cost = [&] {
            return cost(plane_at(through_, 0).size, areas_[centre_[through_]]);
        };
        while (3 * slice_cost() > bytes && voxel_count(kept(plane_at(through_, 0).size)) > 1) {
            step_ = step_ + with_part({1, 1, 1}, through_, 0);
        }
        std::vector<int> occupied(areas_.size());
        std::iota(occupied.begin(), occupied.end(), 0);
        std::erase_if(occupied, [&](int slice) { return areas_[slice] == 0; });
        pieces_ = {plane_at(through_, centre_[through_])};
        const std::int64_t count =
            std::clamp<std::int64_t>(bytes / slice_cost() - 2, 1, std::ssize(occupied));
        for (const int slice : spread_slices(occupied, centre_[through_], count)) {
            if (slice != centre_[through_]) {
                pieces_.push_back(plane_at(through_, slice));
            }
        }
        for (const int axis : {(through_ + 1) % 3, (through_ + 2) % 3}) {
            pieces_.push_back(plane_at(axis, centre_[axis] / step_[axis] * step_[axis]));
        }
    }

    Json to_json() const {
        const Grid& grid = scene_.grid();
        Json result{{"size", listed(kept(labels_.size()))},
                    {"start", listed(scene_.start())},
                    {"spacing", grid.spacing},
                    {"resampled", grid.spacing != layout_.input_grid.spacing},
                    {"step", listed(step_)},
                    {"centre", listed(kept(centre_ + Index3{1, 1, 1}) - Index3{1, 1, 1})},
                    {"through", through_},
                    {"direction", grid.direction},
                    {"all_maps", layout_.names.size()},
                    {"placed", grid.spacing != Grid{}.spacing || grid.origin != Grid{}.origin ||
                                   grid.size.z > 1}};
        for (const Box& box : pieces_) {
            const std::vector<std::uint8_t> labels = thinned(labels_.cropped(box));
            Json piece{{"start", listed(kept(box.start))},
                       {"size", listed(kept(box.size))},
                       {"labels", packed(labels)}};
            const std::vector<float> squares = thinned(squares_from_region(box));
            for (int channel = 0; channel < layout_.channels; ++channel) {
                std::vector<float> values = thinned(scene_.image(channel, box));
                std::ranges::transform(values, squares, values.begin(),
                                       [&](float value, float square) {
                                           return square <= margin_mm_ * margin_mm_ ? value : NAN;
                                       });
                Json& window = result["windows"][channel];
                if (window.is_null()) {
                    const auto [low, high] = lesion_window(values, labels);
                    window = {low, high};
                }
                piece["images"].push_back(packed_values(
                    values, (window[1].get<double>() - window[0].get<double>()) / 512));
            }
            result["pieces"].push_back(std::move(piece));
        }
        add_maps(result);
        return result;
    }

private:
    static Json listed(Index3 parts) { return {parts.x, parts.y, parts.z}; }

    Index3 kept(Index3 size) const {
        return {divide_up(size.x, step_.x), divide_up(size.y, step_.y), divide_up(size.z, step_.z)};
    }

    Index3 spread(Index3 at) const { return {at.x * step_.x, at.y * step_.y, at.z * step_.z}; }

    Box plane_at(int axis, int place) const {
        return {with_part({}, axis, place), with_part(labels_.size(), axis, 1)};
    }

    template <class T>
    std::vector<T> thinned(const Volume<T>& piece) const {
        if (step_ == Index3{1, 1, 1}) {
            return {piece.values().begin(), piece.values().end()};
        }
        std::vector<T> values;
        values.reserve(voxel_count(kept(piece.size())));
        for_each_voxel({{}, kept(piece.size())},
                       [&](Index3 at) { values.push_back(piece[spread(at)]); });
        return values;
    }

    /// The squares of a piece's distances from the region, as far as they are within the margin.
    Volume<float> squares_from_region(const Box& piece) const {
        if (std::isinf(margin_mm_)) {
            return Volume<float>(piece.size);
        }
        const std::array<double, 3>& spacing = scene_.grid().spacing;
        const auto along = [&](int axis) {
            return static_cast<int>(
                std::min<double>(margin_mm_ / spacing.at(axis), labels_.size()[axis]));
        };
        const Index3 reach{along(0), along(1), along(2)};
        const Box around = clipped(grown(piece, reach), labels_.size());
        const Mask near = labels_.cropped(around);
        Volume<float> squares(around.size, INFINITY);
        // Between distant lesions, most of a piece is far from both.
        if (const Box region = bounding_box(near); voxel_count(region.size) > 0) {
            const Box own = clipped(grown(region, reach), around.size);
            copy_box(squared_distances(near.cropped(own), spacing, false), {{}, own.size}, squares,
                     own.start);
        }
        return squares.cropped({piece.start - around.start, piece.size});
    }

    /// The voxel of the largest slice's region that is nearest to its mean.
    void find_centre() {
        const auto largest = std::ranges::max_element(areas_);
        const Box slice = plane_at(through_, static_cast<int>(largest - areas_.begin()));
        std::array<double, 3> mean{};
        for_each_in(labels_, slice, [&](Index3 at, std::int64_t /*index*/) {
            for (int axis = 0; axis < 3; ++axis) {
                mean.at(axis) += at[axis] / static_cast<double>(*largest);
            }
        });
        double least = INFINITY;
        for_each_in(labels_, slice, [&](Index3 at, std::int64_t /*index*/) {
            const double apart =
                std::abs(at.x - mean[0]) + std::abs(at.y - mean[1]) + std::abs(at.z - mean[2]);
            centre_ = apart < least ? at : centre_;
            least = std::min(least, apart);
        });
    }

    /// For each piece, the rows of the voxels of the region that it keeps: those columns, of which
    /// -1 is the confidence.
    std::vector<std::vector<float>> map_rows(const std::vector<int>& columns) const {
        struct Wanted {
            std::int64_t source;
            std::uint32_t piece;
            std::uint32_t row;
        };
        std::vector<Wanted> wanted;
        std::vector<std::vector<float>> of_piece;
        for (std::uint32_t piece = 0; piece < pieces_.size(); ++piece) {
            std::uint32_t row = 0;
            for_each_voxel({{}, kept(pieces_[piece].size)}, [&](Index3 own) {
                if (const Index3 at = pieces_[piece].start + spread(own); labels_[at] != 0) {
                    wanted.push_back({scene_.source_of(at), piece, row++});
                }
            });
            of_piece.emplace_back(row * columns.size(), NAN);
        }
        if (!std::ranges::is_sorted(wanted, {}, &Wanted::source)) {
            std::ranges::sort(wanted, {}, &Wanted::source);
        }
        auto next = wanted.begin();
        std::vector<float> rows;
        std::vector<float> confidence;
        features_.for_each_run([&](std::int64_t first, std::span<const std::int64_t> voxels) {
            rows.resize(voxels.size() * layout_.names.size());
            features_.read_rows(0, first, rows);
            if (!habitats_.confidence.values().empty()) {
                confidence.resize(voxels.size());
                std::ranges::transform(voxels, confidence.begin(), [&](std::int64_t voxel) {
                    return habitats_
                        .confidence[position_of(voxel, layout_.grid.size) - layout_.picture.start];
                });
            }
            for (std::size_t row = 0; row < voxels.size(); ++row) {
                for (; next != wanted.end() && next->source <= voxels[row]; ++next) {
                    std::ranges::transform(
                        columns, &of_piece[next->piece][next->row * columns.size()],
                        [&](int column) {
                            return column < 0 ? confidence[row]
                                              : rows[row * layout_.names.size() + column];
                        });
                }
            }
        });
        return of_piece;
    }

    /// A byte for each labelled voxel.
    void add_maps(Json& result) const {
        std::vector<int> columns = columns_by_interest(layout_.names, maps_);
        columns.insert(columns.begin(), !habitats_.confidence.values().empty() ? 1 : 0, -1);
        const std::vector<std::vector<float>> rows = map_rows(columns);
        for (std::size_t map = 0; map < columns.size(); ++map) {
            report::Window window;
            for (std::size_t piece = 0; piece < rows.size(); ++piece) {
                std::vector<float> values;
                for (std::size_t at = map; at < rows[piece].size(); at += columns.size()) {
                    values.push_back(rows[piece][at]);
                }
                window = piece == 0 && columns[map] >= 0 ? report::window_for(values, 0) : window;
                std::vector<std::uint8_t> shades(values.size());
                std::ranges::transform(values, shades.begin(),
                                       [=](float value) { return window.shade(value); });
                result["pieces"][piece]["maps"].push_back(packed(shades));
            }
            result["maps"].push_back(
                {{"name", columns[map] < 0 ? "confidence" : layout_.names[columns[map]]},
                 {"window", {window.low, window.high}}});
        }
    }

    const habitat::CaseFeatures& features_;
    double margin_mm_;
    const habitat::Labels& habitats_;
    const habitat::FeatureLayout& layout_;
    Scene scene_;
    const Volume<std::uint8_t>& labels_;
    int through_;
    /// The region's voxels in each slice.
    std::vector<std::int64_t> areas_;
    /// This and the pieces count from the box's start.
    Index3 centre_;
    std::vector<Box> pieces_;
    /// Of every so many voxels along each axis, one is kept.
    Index3 step_;
    std::int64_t maps_ = 0;
};

}  // namespace

report::Window lesion_window(std::span<const float> image, std::span<const std::uint8_t> labels) {
    std::vector<float> inside;
    for (std::size_t at = 0; at < image.size(); ++at) {
        if (labels[at] != 0) {
            inside.push_back(image[at]);
        }
    }
    return report::window_for(inside, std::ranges::count(labels, 0) > 0 ? 0.5F : 0);
}

Json case_pictures(const habitat::CaseFeatures& features, const habitat::Labels& habitats,
                   std::optional<windowing::WindowShape> plane, double margin_mm,
                   std::int64_t bytes) {
    Pictures pictures(features, habitats, plane, margin_mm);
    pictures.fit_into(bytes);
    if (Json result = pictures.to_json(); text_bytes(result) <= bytes * 4 / 3) {
        return result;
    }
    // A value mostly packs into a byte, but noise of 16 bits takes two.
    pictures.fit_into(bytes * 2 / 5);
    return pictures.to_json();
}

}  // namespace chasm::pipeline
