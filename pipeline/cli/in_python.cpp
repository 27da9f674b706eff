#include <fmt/format.h>

#include <cstdlib>

#include "core/error.hpp"
#include "pipeline/cli/command.hpp"
#include "system/process.hpp"

namespace chasm::cli {

void run_in_python(const Arguments& arguments) {
    const std::string& command = arguments.command;
    // The wheel's launcher sets it. The working folder must not supply modules.
    const char* python = std::getenv("CHASM_LAUNCHER");
    std::vector<std::string> words{
        python == nullptr ? "" : python, "-c",
        "import sys; sys.path = [folder for folder in sys.path if folder]; "
        "from chasm._commands import main; main()",
        command};
    for (const auto& [name, values] : arguments.values) {
        for (const std::string& value : values) {
            words.insert(words.end(), {name, value});
        }
    }
    const std::optional<int> status =
        python == nullptr ? std::nullopt : system::run_and_wait(words, nullptr);
    if (!status) {
        throw UsageError(fmt::format(
            R"({} needs the chasm of the Python wheel, and this is the bare program; build the wheel with ./run wheel, install it with pip install "build/dist/FILE.whl[all]", and run its chasm)",
            command == "export" ? "export to DICOM" : command));
    }
    if (*status != 0) {
        throw Ended{*status};
    }
}

}  // namespace chasm::cli
