#include <fmt/format.h>

#include "core/error.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/results/inspect.hpp"

namespace chasm::cli {

Command inspect_command() {
    return {
        "inspect",
        "Summarizes an artifact or a study, and checks that it is intact and current",
        {{"PATH", "", "An .h5 artifact, or a study's output folder", Takes::one, true},
         {"--json", "", "Prints JSON, for scripts", Takes::nothing}},
        [](const Arguments& arguments) {
            const pipeline::Json found = pipeline::inspect(arguments.text("PATH"));
            fmt::print("{}", arguments.has("--json") ? pipeline::pretty(found)
                                                     : pipeline::inspection_text(found));
            if (found["intact"] == false) {
                throw Error(found.value(
                    "error", arguments.text("PATH") +
                                 " has damaged or missing artifacts; chasm run makes them again"));
            }
            if (!found.value("stale", pipeline::Json()).empty()) {
                throw Error(arguments.text("PATH") +
                            " has stale files; finish the command that wrote it, or remove them");
            }
        }};
}

}  // namespace chasm::cli
