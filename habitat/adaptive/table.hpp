#pragma once

#include <span>
#include <vector>

#include "som/samples.hpp"

namespace chasm::habitat::adaptive {

/// A row for each voxel, sample or centre.
struct Table {
    std::size_t width = 0;
    std::vector<float> values = {};

    std::size_t count() const { return values.empty() ? 0 : values.size() / width; }
    std::span<const float> row(std::size_t index) const { return {&values[index * width], width}; }
    float& at(std::size_t index, std::size_t column) { return values[index * width + column]; }
    float at(std::size_t index, std::size_t column) const { return values[index * width + column]; }
    som::SampleView view() const { return {values, static_cast<int>(width)}; }

    void append(std::span<const float> rows) {
        values.insert(values.end(), rows.begin(), rows.end());
    }

    Table columns(std::span<const std::size_t> chosen) const {
        Table part{chosen.size(), std::vector<float>(count() * chosen.size())};
        for (std::size_t index = 0, rows = count(); index < rows; ++index) {
            for (std::size_t place = 0; place < chosen.size(); ++place) {
                part.at(index, place) = at(index, chosen[place]);
            }
        }
        return part;
    }

    void set_column(std::size_t column, const Table& only) {
        for (std::size_t index = 0; index < only.values.size(); ++index) {
            at(index, column) = only.values[index];
        }
    }

    /// Sets each value to `change(value, its column)`.
    template <class Change>
    void transform(const Change& change) {
        for (auto value = values.begin(); value != values.end();) {
            for (std::size_t column = 0; column < width; ++column, ++value) {
                *value = static_cast<float>(change(*value, column));
            }
        }
    }
};

}  // namespace chasm::habitat::adaptive
