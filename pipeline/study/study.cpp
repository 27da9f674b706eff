#include "pipeline/study/study.hpp"

#include <fmt/format.h>

#include <fmt/chrono.h>
#include "pipeline/machine.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/results/carried.hpp"
#include "pipeline/results/results.hpp"
#include "pipeline/study/failures.hpp"
#include "pipeline/study/folder_store.hpp"
#include "pipeline/study/output_folder.hpp"
#include "pipeline/study/same_study.hpp"
#include "pipeline/study/survey.hpp"

namespace chasm::pipeline {
namespace {

/// Throws Error unless the cases that the study needs can be read.
void read_all_cases(const Config& config) {
    Problems problems;
    for (const Case& subject : config.cohort.cases) {
        check_interrupt();
        bool is_read = false;
        problems.attempt([&] {
            in_context("case " + subject.id, [&] { read_case(config, subject, {}); });
            is_read = true;
        });
        if (is_read && config.skip_failed) {
            return;
        }
    }
    problems.throw_if_any<Error>();
}

void check_request(const Config& config, const Request& request) {
    config.cohort.problems.throw_if_any<UsageError>();
    const Stage first = request.stages.first;
    if (first == Stage::average && !config.keep_directions) {
        throw UsageError(
            "the average stage runs alone only with haralick.keep_directions; set that, or use "
            "--only features");
    }
    const bool trains = first == Stage::som || first == Stage::cluster;
    if (!request.cases.empty() &&
        (first == Stage::report || (trains && config.design == Design::cohort))) {
        throw UsageError(fmt::format("the {} stage belongs to the whole study; leave --case out",
                                     stage_name(first)));
    }
    for (const std::string& id : request.cases) {
        if (!std::ranges::binary_search(config.cohort.cases, id, {}, &Case::id)) {
            throw UsageError(fmt::format("--case: the study has no case {}; its first is {}",
                                         brief(id), brief(config.cohort.cases.front().id)));
        }
    }
}

/// Under the lock of the output folder; see output_folder.hpp.
void claim_for_study(const Config& config, const Request& request) {
    const Work own = config.describes ? Work::describing : Work::training;
    require_inputs_elsewhere(config);
    claim_output(
        config.output,
        {config.model ? Work::applying : own,
         request.force && request.cases.empty() && request.stages.first == Stage::features,
         request.dry_run, request.cases, config.model_file, [&] { read_all_cases(config); }});
    if (!request.force) {
        require_same_study(config, request);
    }
    if (config.model && !request.dry_run && request.cases.empty()) {
        claim_for_source(config.output, config.model_file, "model",
                         request.force || work_in(config.output) != Work::applying);
    }
}

/// One command's work in a folder, with its run.json.
class FolderRun {
public:
    FolderRun(const Config& config, const Request& request)
        : config_(config), request_(request), machine_(config), record_(config, request.cases) {
        record_.circumstances = {
            {"started", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
            {"threads", machine_.execution.threads},
            {"memory_mb", machine_.memory_bytes >> 20},
            {"stages",
             {{"first", stage_name(request.stages.first)},
              {"last", stage_name(request.stages.last)}}}};
        const std::string description = machine_.description();
        announce(description, machine_.execution.backend, machine_.hardware, machine_.why_no_gpu);
        if (machine_.cards) {
            machine_.cards->on_change = [this](int device, const GpuContext* card,
                                               const std::string& cause) {
                card != nullptr
                    ? announce(fmt::format("cuda on GPU {} ({})", device, card->card().name),
                               Backend::cuda, card->card().name, "")
                    : announce(fmt::format("cpu; no GPU {}, because {}", device, cause),
                               Backend::cpu, machine_.hardware, cause);
            };
        }
    }

    Outcome run() {
        // A run that labels no case leaves the record of a finished study alone.
        std::optional<io::AtomicFile> earlier;
        if (const std::filesystem::path path = config_.output / "run.json";
            writes_record() && std::filesystem::is_regular_file(path) &&
            std::filesystem::exists(config_.output / "habitats.csv")) {
            io::copy_file(path, earlier.emplace(path).temporary());
        }
        bool is_reported = false;
        try {
            write_record(State::running);
            is_reported = run_stages();
        } catch (const std::exception& error) {
            record_failure(dynamic_cast<const Interrupted*>(&error) != nullptr ? State::interrupted
                                                                               : State::failed,
                           record_.shareable(nullptr, error.what()));
            throw;
        }
        const std::string failure = describe_failures();
        if (failure.empty()) {
            write_record(State::done);
        } else if (earlier && has_no_results()) {
            earlier->commit();
        } else {
            record_failure(State::failed, record_.shareable(&record_.cases.front(), failure));
        }
        return {std::move(record_), failure, is_reported};
    }

private:
    bool writes_record() const { return request_.cases.empty() && !request_.dry_run; }
    std::size_t failures() const {
        return record_.cases.size() - std::ranges::count(record_.cases, "", &CaseStatus::failure);
    }
    bool has_no_results() const {
        return record_.is_untrained || failures() == record_.cases.size();
    }

    void announce(const std::string& text, Backend backend, const std::string& hardware,
                  const std::string& why_no_gpu) {
        record_.circumstances.update({{"backend", name_of(backend)}, {"hardware", hardware}});
        if (!why_no_gpu.empty()) {
            record_.circumstances["why_no_gpu"] = why_no_gpu;
        }
        say("back end: " + text);
    }

    /// Returns whether it wrote the report.
    bool run_stages() {
        using habitat::StudyPlan;
        Listener listener;
        habitat::Context context = machine_.context(listener);
        // Its lines are then in order.
        context.execution.threads = request_.dry_run ? 1 : context.threads();
        const Stage last = request_.stages.last;
        RepeatedFailures repeated;
        StudyPlan plan{.end = last < Stage::som ? StudyPlan::End::features
                                                : (last < Stage::label ? StudyPlan::End::model
                                                                       : StudyPlan::End::labels),
                       .failures = config_.skip_failed ? StudyPlan::Failures::train_on_others
                                                       : StudyPlan::Failures::train_no_model,
                       .is_whole = request_.cases.empty()};
        plan.failed = [&](std::size_t index) {
            if (const CaseStatus& status = record_.cases[index];
                config_.cohort.cases.size() > 1 && !repeated.repeats(status.id, status.failure)) {
                say_lines(fmt::format("error: case {}: ", status.id), status.failure);
            }
        };
        FolderStore store(config_, request_, record_, clock_);
        record_.run(store, plan, context);
        say_lines("error: ", repeated.summary());
        if (!writes_record() || last < Stage::report || has_no_results()) {
            return false;
        }
        const Timer timer(clock_, Stage::report);
        write_results(record_, Machine::host(config_).context(listener),
                      request_.force || request_.stages.first == Stage::report);
        return true;
    }

    std::string describe_failures() const {
        if (failures() == 0 || config_.cohort.cases.size() == 1) {
            return failures() == 0 ? ""
                                   : fmt::format("case {}: {}", record_.cases.front().id,
                                                 record_.cases.front().failure);
        }
        return fmt::format("{} of {} cases failed{} (see above, or their status.json)", failures(),
                           record_.cases.size(),
                           record_.is_untrained && request_.stages.last >= Stage::som
                               ? ", so no cohort model was trained; correct or remove them, or set "
                                 "study.skip_failed"
                               : ", and are missing from the results; correct or remove them");
    }

    void write_record(State state) {
        record_.state = state;
        Json& seconds = record_.circumstances["seconds"] = Json::object();
        for (std::size_t stage = 0; stage < clock_.size(); ++stage) {
            if (const auto& [all, io] = clock_.at(stage); all > 0) {
                seconds[stage_names.at(stage)] = {{"compute", all - io}, {"io", io.load()}};
            }
        }
        if (writes_record()) {
            if (state != State::running) {
                write_carried(record_, config_.output);
            }
            pipeline::write_record(record_, config_.output / "run.json");
        }
    }

    /// Does not throw, so that the first error is the one that the user sees.
    void record_failure(State state, const std::string& error) {
        record_.error = error;
        try {
            write_record(state);
        } catch (const std::exception& second) {
            say(fmt::format("warning: {}", second.what()));
        }
    }

    const Config& config_;
    const Request& request_;
    Machine machine_;
    Record record_;
    StageClock clock_;
};

}  // namespace

Outcome run_study(Config& config, const Request& request) {
    check_request(config, request);
    io::start_reader();
    const habitat::Settings asked = config.method;
    Listener listener;
    settle_config(config, Machine::host(config).context(listener),
                  !request.stages.has(Stage::features));
    std::ranges::for_each(choices_made(asked, config), say);
    FolderRun study(config, request);
    if (request.dry_run) {
        claim_for_study(config, request);
        return study.run();
    }
    const io::FolderLock lock = lock_folder(
        config.output, request.cases.empty() ? io::Access::exclusive : io::Access::shared);
    claim_for_study(config, request);
    const LastWords on_interrupt(
        [path = config.output / "run.json", whole = request.cases.empty()] {
            if (whole) {
                mark_interrupted(path);
            }
        });
    return study.run();
}

}  // namespace chasm::pipeline
