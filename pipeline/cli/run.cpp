#include "pipeline/cli/study_options.hpp"

namespace chasm::cli {

Command run_command() {
    return {"run", "Finds habitats in a study, or in one image",
            study_options() +
                request_options({pipeline::stage_names.begin(), pipeline::stage_names.end()}),
            [](const Arguments& arguments) { run_as_asked(arguments); }};
}

}  // namespace chasm::cli
