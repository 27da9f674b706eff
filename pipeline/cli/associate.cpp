#include "pipeline/cli/command.hpp"

namespace chasm::cli {

Command associate_command() {
    return {
        "associate",
        "Tests whether a study's habitats go with an outcome, or with the site; needs the wheel",
        {{"STUDY", "", "A study's folder", Takes::one, true},
         {"--outcome", "COLUMN", "The cohort table's column with two values, such as 0 and 1"},
         {"--time", "COLUMN",
          "Makes it survival: the time to that event, or to the last follow-up"},
         {"--positive", "VALUE",
          "The outcome's value that is the event, unless that is 1, yes or true"},
         {"--site", "COLUMN",
          "Also tests every column against this one, such as the hospital or the scanner"},
         {"--columns", "NAMES",
          "Tests these in place of the shares, with commas between them, or a pattern such as "
          "h1_*; repeatable",
          Takes::many},
         {"--output", "DIR", "The folder for its files, in place of the study's"}},
        run_in_python};
}

}  // namespace chasm::cli
