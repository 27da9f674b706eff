#include <fmt/format.h>

#include "pipeline/cli/study_options.hpp"
#include "pipeline/config/documents.hpp"

namespace chasm::cli {

Command init_command() {
    return {
        "init",
        "Prints a config with every default",
        {{"--schema", "", "Prints the config's JSON Schema instead, for editors", Takes::nothing},
         recipe_option()},
        [](const Arguments& arguments) {
            if (arguments.has("--schema") && arguments.has("--recipe")) {
                throw UsageError("all recipes have one schema; leave --recipe out");
            }
            fmt::print("{}", arguments.has("--schema")
                                 ? pipeline::json_schema()
                                 : pipeline::default_config(arguments.has("--recipe")
                                                                ? arguments.text("--recipe")
                                                                : "classic"));
        }};
}

}  // namespace chasm::cli
