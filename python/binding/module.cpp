#include <fmt/format.h>

#include "core/version.hpp"
#include "io/atomic_file.hpp"
#include "io/table_text.hpp"
#include "pipeline/config/recipes.hpp"
#include "python/binding/call.hpp"
#include "python/binding/parts.hpp"
#include "report/colors.hpp"

namespace chasm::python {
namespace {

void raise_own(const char* kind, const std::string& message) {
    PyErr_SetObject(nb::module_::import_("chasm.errors").attr(kind).ptr(), text_of(message).ptr());
}

void translate(const std::exception_ptr& failure, void* /*payload*/) try {
    std::rethrow_exception(failure);
} catch (const UsageError& error) {
    raise_own("UsageError", error.what());
} catch (const Error& error) {
    raise_own("Error", error.what());
} catch (const std::filesystem::filesystem_error& error) {
    raise_own("Error", fmt::format("cannot use {}: {}; check the path and its permissions",
                                   error.path1().string(), error.code().message()));
}

void add_basics(nb::module_& module) {
    nb::register_exception_translator(translate);
    module.attr("version") = version;
    module.def("settle_in",
               [](const std::filesystem::path& program, const std::filesystem::path& python) {
                   settle_in(program.string());
                   io::workbook_python() = python.string();
               });
    module.def("recipes", [] {
        Json all;
        for (const std::string& name : pipeline::recipe_names()) {
            all[name] = pipeline::resolve({{"recipe", name}}, {});
        }
        return object_of(all);
    });
    module.def("label_color", [](int label) { return report::hex_of(report::label_color(label)); });
    module.def("label_name", report::label_name);
    module.def("write_file", [](const std::filesystem::path& path, const nb::bytes& content) {
        io::write_text(path, {content.c_str(), content.size()});
    });
}

}  // namespace
}  // namespace chasm::python

NB_MODULE(_core, module) {
    using namespace chasm::python;
    // A model that outlives the interpreter is no reason to print.
    nb::set_leak_warnings(false);
    for (const auto add :
         {add_basics, add_compare, add_features, add_habitats, add_som, add_studies}) {
        add(module);
    }
}
