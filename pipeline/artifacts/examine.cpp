#include "pipeline/artifacts/examine.hpp"

#include <fmt/format.h>

#include "io/image_file.hpp"
#include "io/text.hpp"

namespace chasm::pipeline {
namespace {

std::string compare_with(const ArtifactReader& artifact, const Provenance& wanted) {
    if (artifact.format() < chasm_format) {
        return "an earlier version of chasm made it";
    }
    if (const std::string key = changed_key(artifact.provenance().settings, wanted.settings);
        !key.empty()) {
        return fmt::format("\"{}\" changed", key);
    }
    if (artifact.provenance().inputs != wanted.inputs) {
        return wanted.kind <= Kind::features ? "its image or mask changed"
                                             : "an earlier stage's result changed";
    }
    if (artifact.fingerprint() != wanted.fingerprint()) {
        return "another version of chasm computed it differently";
    }
    artifact.verify();
    return "";
}

struct ArtifactJob final : io::ReadJob {
    enum class Question : std::uint8_t { ours, intact, current };

    std::filesystem::path path;
    Question question = Question::ours;
    /// For `current`. For `intact`, its kind is the answer.
    Provenance wanted{};
    std::string why_stale;
    bool newer = false;

    void ask(const std::filesystem::path& file, Question asked) {
        io::check_readable(file);
        path = file;
        question = asked;
        io::run_in_reader(*this, static_cast<std::int64_t>(std::filesystem::file_size(file)));
    }

    void carry_request(io::Channel& channel) override {
        std::string settings = wanted.settings.dump();
        for (std::string* text : {&settings, &wanted.inputs, &wanted.revisions}) {
            channel.carry(*text);
        }
        wanted.settings = Json::parse(settings);
        channel.carry(wanted.kind);
        channel.carry(path);
        channel.carry(question);
    }

    void read() override {
        if (question == Question::ours) {
            expect(io::Hdf5File::open(path).has_attribute("/", "chasm_format"), "it has our mark");
        } else if (question == Question::intact) {
            ArtifactReader(path, wanted.kind = kind_of(path)).verify();
        } else {
            try {
                why_stale = compare_with(ArtifactReader(path, wanted.kind), wanted);
            } catch (const NewerFormat& error) {
                newer = true;
                why_stale = error.what();
            }
        }
    }

    void carry_result(io::Channel& channel) override {
        channel.carry(wanted.kind);
        channel.carry(why_stale);
        channel.carry(newer);
    }
};

}  // namespace

io::JobList reader_jobs() {
    io::JobList jobs = io::image_jobs();
    jobs.push_back(std::make_unique<ArtifactJob>());
    return jobs;
}

std::string why_stale(const std::filesystem::path& path, const Provenance& wanted) {
    const std::string name = path.filename().string();
    if (!std::filesystem::exists(path)) {
        return name + " does not exist yet";
    }
    io::check_readable(path);
    ArtifactJob job;
    job.wanted = wanted;
    try {
        job.ask(path, ArtifactJob::Question::current);
    } catch (const Error&) {
        return name + " is damaged";
    }
    if (job.newer) {
        throw NewerFormat(job.why_stale);
    }
    return job.why_stale;
}

Kind require_intact(const std::filesystem::path& path) try {
    ArtifactJob job;
    job.ask(path, ArtifactJob::Question::intact);
    return job.wanted.kind;
} catch (const Error& error) {
    const std::string message = error.what();
    throw Error(message.find(path.string()) == std::string::npos ? path.string() + ": " + message
                                                                 : message);
}

bool is_artifact(const std::filesystem::path& path) try {
    ArtifactJob().ask(path, ArtifactJob::Question::ours);
    return true;
} catch (const Error&) {
    return false;
}

}  // namespace chasm::pipeline
