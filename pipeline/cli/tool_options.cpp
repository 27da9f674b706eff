#include "pipeline/cli/tool_options.hpp"

#include <fmt/format.h>

#include "pipeline/console.hpp"

namespace chasm::cli {

pipeline::Machine machine_for(const pipeline::Config& config) {
    // The tools' work is mostly copies on a card.
    return config.backend ? pipeline::Machine(config) : pipeline::Machine::host(config);
}

io::Image read_aloud(const std::filesystem::path& path, const io::ImageChoice& choice) {
    pipeline::check_interrupt();
    io::Image image = io::read_image(path, choice);
    for (const io::Finding& finding : image.findings.all) {
        // These tools are for photographs too, and measure nothing in mm.
        if (finding.doubt && finding.doubt != Doubt::color && finding.doubt != Doubt::no_spacing &&
            finding.doubt != Doubt::nifti_forms) {
            throw Error(fmt::format("{}: {}", path.string(), finding.text));
        }
        pipeline::say(fmt::format("warning: {}: {}", path.string(),
                                  finding.doubt == Doubt::color
                                      ? "it is in color, and its luminance is used"
                                      : finding.text));
    }
    return image;
}

void refuse_to_replace(const std::filesystem::path& output,
                       const std::vector<std::string>& inputs) {
    for (const std::string& input : inputs) {
        if (std::error_code absent; std::filesystem::equivalent(input, output, absent)) {
            throw UsageError(
                fmt::format("the results would replace {}; choose another name for them", input));
        }
    }
}

}  // namespace chasm::cli
