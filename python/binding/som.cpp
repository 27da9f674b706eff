// A map of a table. Python holds it as a dict of arrays, so that it pickles.

#include "core/parallel.hpp"
#include "habitat/fit.hpp"
#include "pipeline/study/table.hpp"
#include "python/binding/arrays.hpp"
#include "python/binding/call.hpp"
#include "python/binding/parts.hpp"
#include "som/reference/distance.hpp"
#include "som/winners.hpp"

namespace chasm::python {
namespace {

using Table = nb::ndarray<const float, nb::ndim<2>, nb::c_contig>;

constexpr std::array scaling_fields{
    std::pair{"center", &som::Scaling::center}, std::pair{"spread", &som::Scaling::spread},
    std::pair{"mean", &som::Scaling::mean}, std::pair{"sd", &som::Scaling::sd}};

pipeline::Config som_config(const std::string& text) {
    pipeline::Config config = pipeline::table_config(overrides_of(pipeline::parse_json(text)));
    if (config.method.method != habitat::Method::som_ward || config.method.scaling.fence) {
        throw UsageError(
            R"("clustering.method" and "scaling.fence" have no effect on a SOM; remove them)");
    }
    return config;
}

template <class T>
std::vector<T> values_in(nb::handle array) {
    const auto own = nb::cast<nb::ndarray<const T, nb::c_contig>>(array);
    return {own.data(), own.data() + own.size()};
}

habitat::Map map_in(const nb::dict& fields, const pipeline::Config& config) {
    habitat::Map map;
    map.trained.weights = values_in<float>(fields["weights"]);
    map.trained.hits = values_in<std::int64_t>(fields["hits"]);
    map.scaling.method = config.method.scaling.method;
    for (const auto& [name, part] : scaling_fields) {
        map.scaling.*part = values_in<double>(fields[name]);
    }
    return map;
}

nb::dict train_som(const Table& table, const std::string& text, nb::handle caller) {
    pipeline::Config config = som_config(text);
    if (table.shape(1) > som::max_features) {
        throw Error("the table has more columns than the limit of 4,096; keep fewer");
    }
    Call call(caller, config);
    habitat::Map map = without_gil([&] {
        call.progress("som", 0);
        return habitat::train_map({table.data(), table.size()},
                                  std::vector<std::string>(table.shape(1)), config.method,
                                  call.context());
    });
    nb::dict fields;
    fields["weights"] = array_of(std::move(map.trained.weights));
    fields["hits"] = array_of(std::move(map.trained.hits));
    fields["u_matrix"] = array_of(std::move(map.trained.u_matrix));
    fields["quantization_error"] = array_of(std::move(map.trained.quantization_error));
    fields["topographic_error"] = map.trained.topographic_error;
    for (const auto& [name, part] : scaling_fields) {
        fields[name] = array_of(std::move(map.scaling.*part));
    }
    return fields;
}

/// Calls `visit(first row, scaled rows)` for pieces between which the work can stop.
template <class Visit>
void for_scaled_pieces(const Table& table, const habitat::Map& map, Call& call,
                       const Visit& visit) {
    const habitat::Context context = call.context();
    const std::size_t features = table.shape(1);
    expect(features == map.scaling.center.size(), "the table has the map's columns");
    const std::size_t piece = (std::size_t{1} << 28) / map.trained.weights.size() + 1;
    call.progress("label", 0);
    for (std::size_t first = 0; first < table.shape(0); first += piece) {
        context.progress("label")(static_cast<double>(first) / static_cast<double>(table.shape(0)));
        std::vector<float> rows(table.data() + first * features,
                                table.data() + std::min(first + piece, table.shape(0)) * features);
        map.scaling.apply(rows, context.threads());
        visit(first, std::span<const float>(rows));
    }
}

nb::object som_winners(const Table& table, const nb::dict& fields, const std::string& text,
                       nb::handle caller) {
    pipeline::Config config = som_config(text);
    const habitat::Map map = map_in(fields, config);
    Call call(caller, config);
    return array_of(without_gil([&] {
        som::WinnerSearch search(map.trained.weights, config.method.som, call.context().execution);
        std::vector<std::int32_t> units(table.shape(0));
        for_scaled_pieces(table, map, call, [&](std::size_t first, std::span<const float> rows) {
            std::ranges::copy(search(rows), &units[first]);
        });
        return units;
    }));
}

nb::object som_distances(const Table& table, const nb::dict& fields, const std::string& text,
                         nb::handle caller) {
    pipeline::Config config = som_config(text);
    const habitat::Map map = map_in(fields, config);
    Call call(caller, config);
    return array_of(without_gil([&] {
        const std::size_t features = table.shape(1);
        const std::size_t units = map.trained.hits.size();
        std::vector<double> distances(table.shape(0) * units);
        for_scaled_pieces(table, map, call, [&](std::size_t first, std::span<const float> rows) {
            parallel_ranges(
                static_cast<std::int64_t>(rows.size() / features * units), 1 << 12,
                call.context().threads(), [&](std::size_t pair, std::size_t end, int /*worker*/) {
                    for (; pair < end; ++pair) {
                        distances[first * units + pair] = som::reference::distance_between(
                            rows.subspan(pair / units * features, features),
                            std::span(map.trained.weights)
                                .subspan(pair % units * features, features),
                            config.method.som.distance);
                    }
                });
        });
        return distances;
    }));
}

nb::object som_clusters(const nb::dict& fields, const std::string& text, nb::handle caller) {
    pipeline::Config config = som_config(text);
    const habitat::Map map = map_in(fields, config);
    Call call(caller, config);
    return array_of(without_gil([&] {
        call.progress("cluster", 0);
        return habitat::cluster_units(map, config.method, call.context()).unit_habitat;
    }));
}

}  // namespace

void add_som(nb::module_& module) {
    module.def("train_som", train_som);
    module.def("som_winners", som_winners);
    module.def("som_distances", som_distances);
    module.def("som_clusters", som_clusters);
}

}  // namespace chasm::python
