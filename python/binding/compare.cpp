#include "pipeline/compare/studies.hpp"
#include "python/binding/arrays.hpp"
#include "python/binding/call.hpp"
#include "python/binding/parts.hpp"

namespace chasm::python {
namespace {

/// Each of `given` is a name, and a path or a Held: the two label images, and then any scans.
nb::tuple compare_images(const nb::list& given, bool same_model, nb::handle caller) {
    Arrays arrays;
    std::vector<pipeline::GivenImage> images;
    for (const nb::handle own : given) {
        if (nb::hasattr(own[1], "frame")) {
            habitat::Image image = image_over(own[1], arrays);
            image.name = nb::cast<std::string>(own[0]);
            images.emplace_back(image);
        } else {
            images.emplace_back(nb::cast<std::filesystem::path>(own[1]));
        }
    }
    pipeline::Config config;
    config.backend = Backend::cpu;
    Call call(caller, config);
    const pipeline::ComparedLabels compared = without_gil([&] {
        return pipeline::compare_labels({images.at(0), images.at(1)},
                                        {images.begin() + 2, images.end()}, same_model,
                                        call.context());
    });
    return nb::make_tuple(object_of(compared.figures), geometry_of(compared.pair.grid),
                          array_of(change_map(compared.pair, compared.matching)),
                          array_of(matched_labels(compared.pair, compared.matching)));
}

nb::object compare_folders(const std::filesystem::path& first, const std::filesystem::path& second,
                           bool same_model, nb::handle caller) {
    pipeline::Config config;
    config.backend = Backend::cpu;
    Call call(caller, config);
    return object_of(without_gil([&] {
        return pipeline::compare_studies({first, second}, same_model, {}, call.context());
    }));
}

}  // namespace

void add_compare(nb::module_& module) {
    module.def("compare_images", compare_images);
    module.def("compare_folders", compare_folders);
}

}  // namespace chasm::python
