#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "pipeline/cli/study_options.hpp"
#include "pipeline/console.hpp"
#include "pipeline/study/output_folder.hpp"

namespace chasm::cli {

void spread_over_devices(const pipeline::Config& config, const pipeline::Request& request,
                         const Arguments& arguments) {
    pipeline::check_request(config, request);
    {
        const io::FolderLock lock = pipeline::lock_folder(
            config.output, request.cases.empty() ? io::Access::exclusive : io::Access::shared);
        pipeline::claim_output(config, request);
    }
    std::vector<std::string> words = arguments.words;
    words.insert(words.begin(), "chasm");
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    std::vector<pid_t> helpers;
    for (std::size_t index = 0; index < config.devices.size(); ++index) {
        helpers.push_back(fork());
        if (helpers.back() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGTERM);
            setenv(share_variable, std::to_string(index).c_str(), 1);
            execv("/proc/self/exe", pointers.data());
            _exit(1);
        }
    }
    bool all_ended_well = true;
    for (const pid_t helper : helpers) {
        int status = 1;
        while (helper > 0 && waitpid(helper, &status, WNOHANG) == 0) {
            pipeline::check_interrupt();
            usleep(20000);
        }
        all_ended_well = all_ended_well && status == 0;
    }
    pipeline::check_interrupt();
    if (!all_ended_well) {
        throw Error(
            R"(the work on one of the GPUs ended early (see above); correct "device", and run again)");
    }
}

}  // namespace chasm::cli
