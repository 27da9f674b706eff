#include "pipeline/study/study.hpp"

#include <fmt/format.h>

#include "core/random.hpp"
#include "pipeline/artifacts/examine.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/results/carried.hpp"
#include "pipeline/results/results.hpp"
#include "pipeline/shareable.hpp"
#include "pipeline/study/case_work.hpp"
#include "pipeline/study/judge.hpp"
#include "pipeline/study/output_folder.hpp"
#include "pipeline/study/same_study.hpp"
#include "pipeline/study/training_scans.hpp"

namespace chasm::pipeline {
namespace {

/// Throws Error unless the cases that the study needs can be read.
void read_all_cases(const Config& config) {
    Problems problems;
    for (const Case& subject : config.cohort.cases) {
        check_interrupt();
        bool is_read = false;
        problems.attempt([&] {
            in_context("case " + subject.id, [&] { load_uncorrected(config, subject, {}); });
            is_read = true;
        });
        if (is_read && config.skip_failed) {
            return;
        }
    }
    problems.throw_if_any<Error>();
}

/// Stands in for a worker's card. It hands a case back if one step is so long that the whole
/// machine should take it.
class HandBack final : public GpuOffer {
public:
    explicit HandBack(double most_seconds) : most_seconds_(most_seconds) {}

    const GpuContext* take(double saved_seconds) override {
        return saved_seconds > most_seconds_ ? throw std::runtime_error("a large case") : nullptr;
    }

private:
    double most_seconds_;
};

class Study {
public:
    Study(const Config& config, const Request& request)
        : run_(config), request_(request), planner_(run_, request) {
        for (const Case& subject : run_.config.cohort.cases) {
            if (whole() || std::ranges::binary_search(request.cases, subject.id)) {
                cases_.emplace_back(run_, planner_, subject);
            }
        }
        run_.record.circumstances["stages"] = {{"first", stage_name(request.stages.first)},
                                               {"last", stage_name(request.stages.last)}};
        run_.keeps_features = reaches(Stage::som);
        run_.record.model = request.model.string();
    }

    Outcome run() {
        // A run that labels no case leaves the record of a finished study alone.
        std::optional<io::AtomicFile> earlier;
        if (const std::filesystem::path path = run_.config.output / "run.json";
            whole() && !planner_.dry() && std::filesystem::is_regular_file(path) &&
            std::filesystem::exists(run_.config.output / "habitats.csv")) {
            io::copy_file(path, earlier.emplace(path).temporary());
        }
        try {
            write_record(State::running);
            run_stages();
        } catch (const std::exception& error) {
            record_failure(dynamic_cast<const Interrupted*>(&error) != nullptr ? State::interrupted
                                                                               : State::failed,
                           shareable(error.what(), run_.named_files(nullptr)));
            throw;
        }
        const std::string failure = describe_failures(&CaseWork::error);
        if (failure.empty()) {
            write_record(State::done);
        } else if (earlier && (untrained_ || sound_cases().empty())) {
            earlier->commit();
        } else {
            record_failure(State::failed,
                           describe_failures([](CaseWork& work) { return work.status().error; }));
        }
        return {std::move(run_.record), failure};
    }

private:
    bool whole() const { return request_.cases.empty(); }
    bool applies() const { return !request_.model.empty(); }
    bool trains() const { return !applies() && !run_.config.describes; }
    bool reaches(Stage stage) const { return request_.stages.last >= stage; }
    bool shares_model() const { return run_.config.design == Design::cohort; }

    std::vector<CaseWork*> sound_cases() {
        std::vector<CaseWork*> sound;
        for (CaseWork& work : cases_) {
            if (!work.failed()) {
                sound.push_back(&work);
            }
        }
        return sound;
    }

    std::vector<CaseWork*> training_cases() {
        std::vector<CaseWork*> cases = sound_cases();
        std::erase_if(cases, [](const CaseWork* work) { return work->subject().is_test; });
        return cases;
    }

    /// A test case that failed keeps no model from being trained.
    bool lacks_training_cases() {
        return training_cases().empty() ||
               (!run_.config.skip_failed && std::ranges::any_of(cases_, [](const CaseWork& work) {
                   return work.failed() && !work.subject().is_test;
               }));
    }

    bool on_card() const {
        return run_.record.circumstances["backend"] == "cuda" && !planner_.dry();
    }

    /// Attempts the work from that stage on for each case: several at once on the CPU, and on a
    /// card two in turns while they are read.
    void work_on(const std::vector<CaseWork*>& cases, Stage stage,
                 const std::function<void(CaseWork&)>& work) {
        const Share machine =
            whole() && !planner_.dry() && !on_card() ? run_.machine.whole() : Share{};
        const Workers::Demand demand{cases.size(), 1, true};
        const std::size_t count = Workers::count_for(machine, demand);
        HandBack hand_back(run_.machine.offer
                               ? 0.25
                               : 4.0 * static_cast<double>(divide_up(
                                           cases.size(), std::max<std::size_t>(count, 1))));
        if (count == 0) {
            on_card() ? io::start_reader() : io::fork_reader();
        }
        Workers workers(machine, demand, [&](std::size_t index, const Share& own) {
            run_.machine.execution.threads = own.threads;
            run_.machine.execution.offer = &hand_back;
            run_.machine.memory_bytes = own.memory_bytes;
            return cases[index]->attempt_in_worker([&] { work(*cases[index]); });
        });
        take_turns(
            cases.size(), [&] { return stage == Stage::features && on_card(); },
            [&](std::size_t index) {
                if (const std::optional<std::string> outcome = workers.take(index)) {
                    cases[index]->adopt(*outcome);
                } else {
                    cases[index]->attempt_here([&] { work(*cases[index]); });
                }
            });
    }

    void run_stages() {
        for (const std::string& warning : run_.config.cohort.warnings) {
            run_.record.warn("", warning);
        }
        if (const habitat::Settings& method = run_.config.method;
            reaches(Stage::cluster) && trains()) {
            Listener listener = run_.listener(nullptr);
            habitat::judge_settings(method, {{}, &listener});
        }
        work_on(sound_cases(), Stage::features, [&](CaseWork& work) {
            work.update_features();
            if (!shares_model() && reaches(Stage::som)) {
                finish_case(work, update_model({&work}, work.folder()));
            } else if (!reaches(Stage::som)) {
                finish_case(work, std::nullopt);
            }
        });
        say_lines("error: ", run_.failures.summary());
        untrained_ = sound_cases().empty() ||
                     (shares_model() && whole() && trains() && lacks_training_cases());
        if (shares_model() && reaches(Stage::som) && !untrained_) {
            run_cohort();
        }
        if (whole() && planner_.wants(Stage::report) && !untrained_ && !sound_cases().empty() &&
            !planner_.dry()) {
            run_.clock.time_stage(Stage::report, [&] {
                write_results(run_.record, run_.config.output, run_.machine.whole());
            });
        }
    }

    void run_cohort() {
        if (run_.config.describes) {
            work_on(sound_cases(), Stage::label, [&](CaseWork& work) {
                work.adopt_labels();
                tally_described(run_.record, work.subject().id, work.folder());
                work.status().state = State::done;
            });
            return;
        }
        std::optional<StoredModel> model;
        if (applies()) {
            model = adopt_model();
        } else {
            model = whole() ? update_model(training_cases(), run_.config.output) : existing_model();
        }
        TrainingScans scans;
        if (reaches(Stage::label) && std::ranges::any_of(cases_, [](const CaseWork& work) {
                return work.subject().is_test;
            })) {
            for (CaseWork* work : training_cases()) {
                scans.add(work->subject().id, scan_keys(*work));
            }
        }
        work_on(sound_cases(), Stage::label, [&](CaseWork& work) {
            if (work.subject().is_test && model && !planner_.dry()) {
                Listener listener = run_.listener(&work.subject());
                const habitat::Context context{{}, &listener};
                scans.judge(work.subject(), scan_keys(work), context);
                if (!whole() && model->training_cases.contains(work.features_fingerprint())) {
                    context.doubt(
                        Doubt::test_case_in_training, work.subject().accepted,
                        "the model was trained on its images, so it tests nothing; remove its "
                        "double, or if it was a training case, run the whole study again");
                }
            }
            finish_case(work, model);
        });
        if (whole() && reaches(Stage::label) && !planner_.dry() && !sound_cases().empty()) {
            judge_cohort(run_.record, *model);
        }
    }

    /// From what the status knows, since the files may be gone by the later stages.
    static std::vector<std::string> scan_keys(CaseWork& work) {
        std::vector<std::string> keys{work.features_inputs()};
        const std::map<std::string, InputFile>& inputs = work.status().inputs;
        if (const auto first = inputs.find(files_of(work.subject()).front().role);
            first != inputs.end()) {
            keys.push_back(first->second.sha256 + first->second.choice);
        }
        return keys;
    }

    void finish_case(CaseWork& work, const std::optional<StoredModel>& model) {
        if (model && reaches(Stage::label)) {
            work.update_labels(*model);
            if (!planner_.dry()) {
                judge_case(run_.record, work.subject().id, work.folder(), *model,
                           run_.config.method);
            }
        }
        work.status().state = State::done;
    }

    /// Nothing if the request ends before the labels.
    std::optional<StoredModel> update_model(std::vector<CaseWork*> group,
                                            const std::filesystem::path& folder) {
        if (const Perturbation& perturbation = run_.config.perturbation;
            perturbation.resample_cases) {
            std::vector<CaseWork*> drawn(group.size());
            for (std::size_t draw = 0; draw < group.size(); ++draw) {
                drawn[draw] = group[Random(perturbation.seed).bits(draw) % group.size()];
            }
            std::ranges::sort(group = drawn);
        }
        std::vector<TrainingCase> subjects;
        std::vector<std::string> fingerprints;
        for (const CaseWork* work : group) {
            subjects.push_back(
                {&work->subject(), work->features_inputs(), work->features_fingerprint()});
            fingerprints.push_back(work->features_fingerprint());
        }
        const Provenance map = run_.provenance(Kind::som, digest_of(fingerprints));
        const Provenance model = run_.provenance(Kind::model, map.fingerprint());
        if (planner_.wants(Stage::som)) {
            planner_.update(Stage::som, folder, map,
                            [&] { train_map(run_, subjects, folder, map); });
        } else if (planner_.wants(Stage::cluster)) {
            planner_.require(folder, Kind::som, map.inputs);
        }
        if (planner_.wants(Stage::cluster)) {
            planner_.update(Stage::cluster, folder, model,
                            [&] { cluster_units(run_, folder, model); });
        } else if (reaches(Stage::label)) {
            planner_.require(folder, Kind::model, model.inputs);
        }
        if (!reaches(Stage::label)) {
            return std::nullopt;
        }
        return planner_.dry() ? StoredModel{{}, {}, model.fingerprint()}
                              : read_model(Run::artifact_path(folder, Kind::model));
    }

    /// The cohort's model if it was trained on the chosen cases as they are now.
    std::optional<StoredModel> existing_model() {
        if (!reaches(Stage::label)) {
            return std::nullopt;
        }
        try {
            planner_.require(run_.config.output, Kind::model);
            StoredModel model = read_model(Run::artifact_path(run_.config.output, Kind::model));
            for (const CaseWork* work : training_cases()) {
                if (!model.training_cases.contains(work->features_fingerprint())) {
                    throw Error(fmt::format(
                        "model.h5 was not trained on case {} as it is now; run the som stage again",
                        work->subject().id));
                }
            }
            return model;
        } catch (const Error& error) {
            if (!planner_.wants(Stage::features)) {
                throw;
            }
            say(fmt::format("no labels yet, since --case does not train the cohort's model: {}",
                            error.what()));
            return std::nullopt;
        }
    }

    StoredModel adopt_model() {
        StoredModel model = read_model(request_.model);
        const std::filesystem::path copy = Run::artifact_path(run_.config.output, Kind::model);
        if (whole() && !planner_.dry() &&
            !why_stale(copy, ArtifactReader(request_.model, Kind::model).provenance()).empty()) {
            io::copy_file(request_.model, copy);
        }
        return model;
    }

    std::string describe_failures(const std::function<std::string(CaseWork&)>& error_of) {
        const std::size_t failures = cases_.size() - sound_cases().size();
        if (failures == 0 || run_.config.cohort.cases.size() == 1) {
            return failures == 0 ? ""
                                 : fmt::format("case {}: {}", cases_.front().subject().id,
                                               error_of(cases_.front()));
        }
        const bool blocks_model =
            shares_model() && whole() && trains() && reaches(Stage::som) && untrained_;
        return fmt::format(
            "{} of {} cases failed{} (see above, or their status.json)", failures, cases_.size(),
            blocks_model ? ", so no cohort model was trained; correct or remove them, or set "
                           "study.skip_failed"
                         : ", and are missing from the results; correct or remove them");
    }

    void write_record(State state) {
        run_.record.state = state;
        run_.record.seconds = run_.clock.seconds();
        if (whole() && !planner_.dry()) {
            if (state != State::running) {
                write_carried(run_.record, run_.config.output);
            }
            pipeline::write_record(run_.record, run_.config.output / "run.json");
        }
    }

    /// Does not throw, so that the first error is the one that the user sees.
    void record_failure(State state, const std::string& error) {
        run_.record.error = error;
        try {
            write_record(state);
        } catch (const std::exception& second) {
            say(fmt::format("warning: {}", second.what()));
        }
    }

    Run run_;
    const Request& request_;
    Planner planner_;
    std::vector<CaseWork> cases_;
    bool untrained_ = false;
};

}  // namespace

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

void claim_output(const Config& config, const Request& request) {
    const Work own = config.describes ? Work::describing : Work::training;
    require_inputs_elsewhere(config);
    claim_output(config.output,
                 {request.model.empty() ? own : Work::applying,
                  request.force && request.cases.empty() && request.stages.first == Stage::features,
                  request.dry_run, request.cases, request.model, [&] { read_all_cases(config); }});
    if (!request.force) {
        require_same_study(config, request);
    }
    if (!request.model.empty() && !request.dry_run && request.cases.empty()) {
        claim_for_source(config.output, request.model, "model",
                         request.force || work_in(config.output) != Work::applying);
    }
}

Outcome run_study(const Config& config, const Request& request) {
    check_request(config, request);
    Request sorted = request;
    std::ranges::sort(sorted.cases);
    Study study(config, sorted);
    if (request.dry_run) {
        claim_output(config, request);
        return study.run();
    }
    const io::FolderLock lock = lock_folder(
        config.output, request.cases.empty() ? io::Access::exclusive : io::Access::shared);
    claim_output(config, request);
    const LastWords last_words([path = config.output / "run.json", whole = request.cases.empty()] {
        if (whole) {
            mark_interrupted(path);
        }
    });
    return study.run();
}

}  // namespace chasm::pipeline
