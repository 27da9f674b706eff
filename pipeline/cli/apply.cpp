#include "pipeline/cli/study_options.hpp"

namespace chasm::cli {

Command apply_command() {
    const std::vector<Option> model{{"MODEL", "", "A study's model.h5", Takes::one, true}};
    return {"apply", "Labels new cases with a trained model, using its settings",
            model + study_options() + request_options({"features", "average", "label", "report"}),
            [](const Arguments& arguments) { run_as_asked(arguments); }};
}

}  // namespace chasm::cli
