#pragma once

#include "texture/backends.hpp"
#include "texture/recipe.hpp"

namespace chasm::texture {

/// A voxel's neighbors for dependence and gray tones, in window axes.
std::vector<Index3> neighbors_of(const Window& window);

/// The window's steps in its own axes, each turned to lead to a later place.
std::vector<Index3> forward_steps(const Window& window);

/// A recipe, and the tables that it points to.
class Plan {
public:
    Plan(const MapSource& source, const Window& wanted, std::span<const int> features);

    /// `place(table)` gives the address at which the kernels find a table.
    template <class Place>
    Recipe recipe(Place place) const {
        Recipe own = recipe_;
        own.columns = place(columns_);
        own.weighted_logs = place(weighted_logs_);
        own.inverse_squares = place(inverse_squares_);
        own.comparators = place(comparators_);
        own.step_strides = place(step_strides_);
        own.earlier_strides = place(earlier_strides_);
        own.room = place(room_);
        own.earlier_inside = place(earlier_inside_);
        own.unjoined = place(unjoined_);
        return own;
    }

    Window window;
    std::vector<Index3> steps;
    /// The window cuts off the same neighbors at all places of one kind.
    std::vector<int> kind_at;
    std::vector<std::vector<Index3>> neighbors_of_kinds;

private:
    void list_steps();
    void list_links();
    void list_neighbors();

    Recipe recipe_{};
    std::vector<std::int8_t> columns_;
    std::vector<double> weighted_logs_;
    std::vector<double> inverse_squares_;
    std::vector<Comparator> comparators_;
    std::vector<int> step_strides_;
    std::vector<int> earlier_strides_;
    std::vector<std::uint8_t> room_;
    std::vector<std::uint16_t> earlier_inside_;
    std::vector<std::uint16_t> unjoined_;
};

/// For 13 earlier neighbors; see Recipe::unjoined.
const std::vector<std::uint16_t>& unjoined_neighbors();

}  // namespace chasm::texture
