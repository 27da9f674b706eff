#pragma once

// A table of floats that stays on the card from one step to the next. Host code passes it on
// without knowing CUDA. Work on it is an offer: where the card has no room, a function returns
// nothing, and its caller streams the same rows from the host.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "gpu/resources.hpp"

namespace chasm::gpu {

/// Each call's work is done when it returns.
class Rows {
public:
    /// Throws OutOfMemory.
    Rows(std::shared_ptr<Resources> resources, std::int64_t count, int columns,
         Stay stay = Stay::for_a_step);
    ~Rows();
    Rows(const Rows&) = delete;
    Rows& operator=(const Rows&) = delete;

    std::int64_t count() const { return count_; }
    int columns() const { return columns_; }
    const std::shared_ptr<Resources>& resources() const { return resources_; }
    /// In the card's memory.
    float* row(std::int64_t index) const { return values_ + index * columns_; }

    void upload(std::int64_t first, std::span<const float> rows);
    void download(std::int64_t first, std::span<float> rows) const;
    /// The rows with those indices, in that order.
    std::vector<float> download(std::span<const std::int64_t> indices) const;

    // These three take a little memory, and throw OutOfMemory without it.

    /// Copies rows here, from row `first` on. With `indices` only those, in that order. With
    /// `columns`, each of the source's goes to that one.
    void copy(std::int64_t first, const Rows& source, std::span<const std::int64_t> indices = {},
              std::span<const std::size_t> columns = {});
    void fill(std::span<const std::int64_t> indices, float value);
    /// Those with a value that is not finite, in rising order.
    std::vector<std::int64_t> rows_with_gaps() const;

private:
    std::shared_ptr<Resources> resources_;
    std::int64_t count_ = 0;
    int columns_ = 0;
    float* values_ = nullptr;
};

/// What `work` returns, or an empty one of its type if the card runs out of memory.
template <class Work>
auto if_it_fits(const Work& work) -> decltype(work()) {
    try {
        return work();
    } catch (const OutOfMemory&) {
        return {};
    }
}

/// Null without the `cuda` back end, without a row, or without room.
inline std::shared_ptr<Rows> make_rows(const Execution& execution, std::int64_t count, int columns,
                                       Stay stay = Stay::for_a_step) {
    if (execution.backend != Backend::cuda || count == 0) {
        return nullptr;
    }
    return if_it_fits(
        [&] { return std::make_shared<Rows>(resources_for(execution), count, columns, stay); });
}

}  // namespace chasm::gpu
