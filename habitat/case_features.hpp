#pragma once

// A case's features, wherever they are kept. The later steps read them in ranges of rows through
// CaseFeatures, and extract() writes them likewise through FeatureSink. FeatureMaps is both, in
// memory. Implement the two to keep features elsewhere, as the program does with features.h5.

#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <map>
#include "core/buffer.hpp"
#include "core/execution.hpp"
#include "habitat/curves.hpp"
#include "habitat/on_grid.hpp"

namespace chasm::habitat {

struct FeatureLayout {
    Grid grid;
    Grid input_grid;
    std::vector<std::string> names;
    /// Each region voxel has a row, in the raster order of the working grid.
    std::int64_t voxels = 0;
    /// The part of the images that is kept for pictures and descriptors.
    Box picture;
    int channels = 1;
    /// Empty, unless each direction has rows of its own.
    std::vector<Index3> steps = {};
    /// With steps: the columns that averaging cannot reproduce, which also come averaged.
    std::vector<std::int32_t> fused_columns = {};
    /// For each channel, how many working voxels one of its image's spans in a slice. Empty where
    /// none spans more than one.
    std::vector<double> source_steps = {};
    /// As in PreparedCase. NaN where stored features do not say.
    double lost_share = NAN;
    bool has_spacing = true;
    /// For each channel, as in Image; or empty.
    std::vector<double> usual_bin_widths = {};
    /// Pictures after the channels', which are NaN away from the region and its rings: each
    /// filtered one of described_images(), and then any kept_outline().
    int further_pictures = 0;

    /// Whether the picture is large and mostly not the region, as around distant lesions. Between
    /// those it may hold NaN.
    bool is_sparse() const;
    double source_step(std::size_t channel) const {
        return channel < source_steps.size() ? source_steps[channel] : 1;
    }
};

/// After resampling, the channels around the region as they would be without it, for the report.
struct InputPicture {
    static constexpr std::int64_t most_values = 1 << 24;

    /// In the input grid.
    Box box;
    /// Empty if there is none.
    std::vector<Volume<float>> channels;
};

class CaseFeatures {
public:
    virtual ~CaseFeatures() = default;

    virtual const FeatureLayout& layout() const = 0;
    /// `direction` is 0 for averaged features.
    virtual void read_rows(int direction, std::int64_t first, std::span<float> rows) const = 0;
    /// A row of the fused columns for each voxel.
    virtual std::vector<float> read_fused(std::int64_t first, std::int64_t count) const = 0;
    /// Each row's linear_index() in the working grid.
    virtual std::vector<std::int64_t> read_voxels(std::int64_t first, std::int64_t count) const = 0;
    /// Each row's gray level; `no_level` in a channel that has none, or only rounded ones.
    virtual std::vector<std::int32_t> read_levels(int channel, std::int64_t first,
                                                  std::int64_t count) const = 0;
    virtual std::vector<float> read_picture_slice(int channel, int slice) const = 0;
    virtual InputRegion read_input_region() const { return {}; }
    virtual InputPicture read_input_picture() const { return {}; }
    virtual std::vector<TimeCourse> read_courses() const { return {}; }
    /// The averaged rows, if they have stayed on a card.
    virtual gpu::SharedRows card_rows() const { return nullptr; }

    /// Puts values that cover the picture on the input grid.
    Overlay overlay() const;
    /// A channel's preprocessed values in a box of the grid that lies in the picture.
    virtual Volume<float> read_picture(int channel, const Box& box) const;
    /// Some columns in such a box, with NaN outside the region.
    std::vector<Volume<float>> read_maps(int direction, const Box& box,
                                         const std::vector<int>& columns) const;
    /// The first row whose voxel lies in that slice of the grid or a later one.
    std::int64_t first_row_of(int slice) const;
    /// Calls `visit(first row, its voxels' indices)` for runs of rows that take little memory.
    void for_each_run(
        const std::function<void(std::int64_t, std::span<const std::int64_t>)>& visit) const;
};

using SharedFeatures = std::shared_ptr<const CaseFeatures>;

/// For features that outlive its use.
inline SharedFeatures borrowed(const CaseFeatures& features) {
    return {SharedFeatures(), &features};
}

/// Where averaged rows that were computed on a card are wanted. If it has no room, on the host.
enum class Keep : std::uint8_t { on_host, on_both, on_card };

/// After begin(), it gets everything that CaseFeatures reads, in pieces.
class FeatureSink {
public:
    virtual ~FeatureSink() = default;

    virtual void begin(const FeatureLayout& layout) = 0;
    virtual void write_rows(int direction, std::int64_t first, std::span<const float> rows) = 0;
    virtual void write_fused(std::int64_t first, std::span<const float> rows) = 0;
    virtual void write_voxels(std::int64_t first, std::span<const std::int64_t> indices) = 0;
    virtual void write_levels(int channel, std::int64_t first,
                              std::span<const std::int32_t> levels) = 0;
    virtual void write_picture_slice(int channel, int slice, std::span<const float> values) = 0;
    /// Only after resampling.
    virtual void write_input_region(const InputRegion& /*region*/) {}
    virtual void write_input_picture(const InputPicture& /*picture*/) {}
    virtual void write_courses(const std::vector<TimeCourse>& /*courses*/) {}
    /// Where the sink keeps its rows from `first` on, if it does so in memory. They are then
    /// computed in place, and write_rows() gets that place.
    virtual std::span<float> place_of_rows(int /*direction*/, std::int64_t /*first*/) { return {}; }
    virtual Keep keeps() const { return Keep::on_host; }
    /// Comes last, and with `on_card` in place of write_rows().
    virtual void write_card_rows(const gpu::SharedRows& /*rows*/) {}
};

class FeatureMaps final : public CaseFeatures, public FeatureSink {
public:
    FeatureMaps() = default;
    /// With `on_card`, values() is not to be used.
    explicit FeatureMaps(Keep keep) : keep_(keep) {}

    /// A row for each region voxel and direction, with a column for each of the layout's names.
    std::span<const float> values() const { return values_; }
    /// One feature on the input image's grid, with NaN outside the region.
    Volume<float> map(const std::string& name, int direction = 0) const;
    std::int64_t bytes() const;

    const FeatureLayout& layout() const override { return layout_; }
    void read_rows(int direction, std::int64_t first, std::span<float> rows) const override;
    std::vector<float> read_fused(std::int64_t first, std::int64_t count) const override;
    std::vector<std::int64_t> read_voxels(std::int64_t first, std::int64_t count) const override;
    std::vector<std::int32_t> read_levels(int channel, std::int64_t first,
                                          std::int64_t count) const override;
    std::vector<float> read_picture_slice(int channel, int slice) const override;
    Volume<float> read_picture(int channel, const Box& box) const override;
    InputRegion read_input_region() const override { return input_region_; }
    InputPicture read_input_picture() const override { return input_picture_; }
    std::vector<TimeCourse> read_courses() const override { return courses_; }
    gpu::SharedRows card_rows() const override { return card_rows_; }

private:
    void begin(const FeatureLayout& layout) override;
    void write_rows(int direction, std::int64_t first, std::span<const float> rows) override;
    void write_fused(std::int64_t first, std::span<const float> rows) override;
    void write_voxels(std::int64_t first, std::span<const std::int64_t> indices) override;
    void write_levels(int channel, std::int64_t first,
                      std::span<const std::int32_t> levels) override;
    void write_picture_slice(int channel, int slice, std::span<const float> values) override;
    void write_input_region(const InputRegion& region) override { input_region_ = region; }
    void write_input_picture(const InputPicture& picture) override { input_picture_ = picture; }
    void write_courses(const std::vector<TimeCourse>& courses) override { courses_ = courses; }
    std::span<float> place_of_rows(int direction, std::int64_t first) override;
    Keep keeps() const override { return keep_; }
    void write_card_rows(const gpu::SharedRows& rows) override { card_rows_ = rows; }

    std::int64_t row_start(int direction, std::int64_t row) const;

    FeatureLayout layout_;
    Buffer<float> values_;
    Buffer<float> fused_;
    Buffer<std::int64_t> voxels_;
    Buffer<std::int32_t> levels_;
    /// By channel and slice: the runs of values between the NaN around distant lesions, by where
    /// they start.
    std::vector<std::map<std::size_t, std::vector<float>>> picture_;
    InputRegion input_region_;
    InputPicture input_picture_;
    std::vector<TimeCourse> courses_;
    Keep keep_ = Keep::on_host;
    gpu::SharedRows card_rows_;
};

/// Whether all values are the NaN that lies between distant lesions.
bool is_blank(std::span<const float> picture);

/// Whether a voxel has features: a scale whose window held no pair leaves NaN.
bool has_features(std::span<const float> row);

}  // namespace chasm::habitat
