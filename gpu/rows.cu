#include "gpu/rows.hpp"

#include "gpu/algorithms.cuh"
#include "gpu/chunks.cuh"
#include "gpu/kernel.cuh"

namespace chasm::gpu {
namespace {

struct Copy {
    const float* from;
    float* to;
    std::int64_t count;
    int from_columns;
    int to_columns;
    /// Either may be null.
    const std::int64_t* from_rows;
    const std::size_t* places;
};

__global__ void copy_kernel(const Copy copy) {
    const std::int64_t row = global_thread_index() / copy.from_columns;
    const std::size_t column = global_thread_index() % copy.from_columns;
    if (row < copy.count) {
        const std::int64_t source = copy.from_rows != nullptr ? copy.from_rows[row] : row;
        copy.to[row * copy.to_columns + (copy.places != nullptr ? copy.places[column] : column)] =
            copy.from[source * copy.from_columns + column];
    }
}

__global__ void fill_kernel(float* values, int columns, const std::int64_t* rows,
                            std::int64_t count, float value) {
    const std::int64_t at = global_thread_index();
    if (at < count * columns) {
        values[rows[at / columns] * columns + at % columns] = value;
    }
}

__global__ void gaps_kernel(const float* values, int columns, std::int64_t count,
                            std::int32_t* gaps) {
    const std::int64_t at = global_thread_index();
    if (at < count * columns && !std::isfinite(values[at])) {
        atomicCAS(gaps + at / columns, 0, 1);
    }
}

}  // namespace

Rows::Rows(std::shared_ptr<Resources> resources, std::int64_t count, int columns, Stay stay)
    : resources_(std::move(resources)),
      count_(count),
      columns_(columns),
      values_(static_cast<float*>(
          resources_->take(Place::device, count * columns * sizeof(float), stay))) {}

Rows::~Rows() {
    resources_->give_back(Place::device, values_);
}

void Rows::upload(std::int64_t first, std::span<const float> rows) {
    const Stream stream(*resources_);
    stream.upload(row(first), rows.data(), rows.size());
    stream.wait();
}

void Rows::download(std::int64_t first, std::span<float> rows) const {
    expect(first >= 0 && first * columns_ + std::ssize(rows) <= count_ * columns_,
           "the card has these rows");
    const Stream stream(*resources_);
    stream.download(rows.data(), row(first), rows.size());
    stream.wait();
}

std::vector<float> Rows::download(std::span<const std::int64_t> indices) const {
    std::vector<float> values(indices.size() * columns_);
    in_fitting_chunks(std::ssize(indices), INT64_MAX, [&](std::int64_t first, std::int64_t count) {
        Rows chosen(resources_, count, columns_, Stay::in_passing);
        chosen.copy(0, *this, indices.subspan(first, count));
        chosen.download(0, std::span(values).subspan(first * columns_, count * columns_));
    });
    return values;
}

void Rows::copy(std::int64_t first, const Rows& source, std::span<const std::int64_t> indices,
                std::span<const std::size_t> columns) {
    const std::int64_t count = indices.empty() ? source.count() : std::ssize(indices);
    expect(first + count <= count_, "there is room for the rows");
    const Stream stream(*resources_);
    const Buffer<std::int64_t> from_rows(indices, stream);
    const Buffer<std::size_t> places(columns, stream);
    launch(copy_kernel, thread_for_each(count * source.columns()), stream,
           {source.row(0), row(first), count, source.columns(), columns_, from_rows.data(),
            places.data()});
    stream.wait();
}

void Rows::fill(std::span<const std::int64_t> indices, float value) {
    if (indices.empty()) {
        return;
    }
    const Stream stream(*resources_);
    const Buffer<std::int64_t> rows(indices, stream);
    launch(fill_kernel, thread_for_each(std::ssize(indices) * columns_), stream, values_, columns_,
           rows.data(), std::ssize(indices), value);
    stream.wait();
}

std::vector<std::int64_t> Rows::rows_with_gaps() const {
    const Buffer<std::int32_t> gaps(*resources_, count_);
    const Stream stream(*resources_);
    stream.zero(gaps.data(), count_);
    launch(gaps_kernel, thread_for_each(count_ * columns_), stream, values_, columns_, count_,
           gaps.data());
    const std::int64_t count = sum(gaps.data(), count_, stream);
    if (count == 0) {
        return {};
    }
    const Buffer<std::int64_t> indices(*resources_, count);
    find_marked(gaps.data(), count_, indices.data(), stream);
    return indices.read(count, stream);
}

}  // namespace chasm::gpu
