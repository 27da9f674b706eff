#include <cstdio>
#include <cstdlib>

#include "core/error.hpp"
#include "core/simd.hpp"
#include "pipeline/artifacts/examine.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/console.hpp"
#include "system/terminal.hpp"

namespace chasm::cli {
namespace {

enum ExitStatus : std::uint8_t { done = 0, failed = 1, bad_usage = 2 };

int fail(ExitStatus status, const std::string& message) {
    pipeline::say_lines("error: ", message);
    return status;
}

/// Python's chasm.run names its process, so that the work does not outlive it.
void end_with_caller() {
    if (const char* caller = std::getenv("CHASM_CALLER")) {
        system::stop_with(std::strtoll(caller, nullptr, 10));
        pipeline::check_interrupt();
    }
}

int run_program(int count, char** arguments) {
    end_with_caller();
    if (const char* target = std::getenv("CHASM_SIMD"); target != nullptr && *target != '\0') {
        in_context("CHASM_SIMD", [&] { use_simd_target(target); });
    }
    const bool ran = run_command_line(count, arguments);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
        throw Error(
            "cannot write the results to standard output; check the free space where it goes");
    }
    return ran ? done : bad_usage;
}

}  // namespace
}  // namespace chasm::cli

int main(int count, char** arguments) {
    using namespace chasm;
    system::start_program();
    io::serve_reads_if_asked(count, arguments, pipeline::reader_jobs);
    pipeline::catch_interrupts();
    try {
        return cli::run_program(count, arguments);
    } catch (const Interrupted&) {
        pipeline::say(pipeline::interrupted_message);
        return pipeline::interrupted_status;
    } catch (const cli::Ended& ended) {
        return ended.status;
    } catch (const UsageError& error) {
        return cli::fail(cli::bad_usage, error.what());
    } catch (const std::bad_alloc&) {
        return cli::fail(cli::failed,
                         "there is not enough memory; lower memory_mb or som.max_samples");
    } catch (const std::exception& error) {
        return cli::fail(cli::failed, error.what());
    }
}
