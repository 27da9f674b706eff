#include <fmt/format.h>

#include "pipeline/cli/study_options.hpp"
#include "pipeline/study/table.hpp"

namespace chasm::cli {

Command som_command() {
    return {
        "som",
        "Clusters the rows of a numeric table with a SOM and Ward's method, k-means or a mixture",
        {{"TABLE", "", "A CSV, TSV, .xlsx or HDF5 file with a row for each sample", Takes::one,
          true},
         {"--output", "DIR", "The folder for results", Takes::one, true},
         {"--id", "COLUMN",
          "A column to pass through instead of training on, beside those named like ids; "
          "repeatable",
          Takes::many},
         {"--dataset", "NAME", "The table in an HDF5 file; by default /features or its only one"},
         {"--force", "", "Replaces the results of a study in the output folder", Takes::nothing},
         set_option()},
        [](const Arguments& arguments) {
            const std::vector<std::int64_t> sizes = pipeline::cluster_table(
                {arguments.text("TABLE"), arguments.text("--output"), arguments.all("--id"),
                 arguments.text("--dataset"), overrides_from(arguments), arguments.has("--force")});
            for (std::size_t cluster = 0; cluster < sizes.size(); ++cluster) {
                fmt::print("cluster {}: {} rows\n", cluster + 1, sizes[cluster]);
            }
            fmt::print("Results are in {}\n", arguments.text("--output"));
        }};
}

}  // namespace chasm::cli
