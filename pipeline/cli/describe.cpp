#include "pipeline/cli/study_options.hpp"

namespace chasm::cli {

Command describe_command() {
    const std::vector<Option> own{
        {"--habitats", "FILE", "The label image that goes with --image, in any mask format"},
        {"--force", "", "Describes them again, and replaces another command's results",
         Takes::nothing}};
    return {"describe", "Writes the tables and the report for label images from any tool",
            study_options() + own,
            [](const Arguments& arguments) { run_as_asked(arguments, true); }};
}

}  // namespace chasm::cli
