#include "pipeline/cli/tool_options.hpp"

#include <fmt/format.h>

#include "pipeline/console.hpp"

namespace chasm::cli {

pipeline::Config tool_config(std::vector<pipeline::Override> overrides,
                             std::vector<std::string> allowed, const std::string& command) {
    allowed.insert(allowed.end(), {"backend", "threads", "device"});
    pipeline::require_only(overrides, allowed, "in chasm " + command);
    // The tools have no window, but a config needs one that holds its steps.
    overrides.insert(overrides.begin(),
                     {"haralick", {{"window", windowing::max_window_3d}, {"features", "ibsi"}}});
    pipeline::Config config =
        pipeline::settings_from(pipeline::resolve({{"output", "."}}, overrides), {});
    pipeline::require_one_device(config);
    return config;
}

pipeline::Machine machine_for(const pipeline::Config& config) {
    return pipeline::choose_machine(config.backend, config.threads, config.devices.front(), {});
}

io::Image read_aloud(const std::filesystem::path& path, const io::ImageChoice& choice) {
    pipeline::check_interrupt();
    io::Image image = io::read_image(path, choice);
    for (const std::string& warning : image.warnings) {
        pipeline::say(fmt::format("warning: {}: {}", path.string(), warning));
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
