#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "pipeline/console.hpp"
#include "pipeline/machine.hpp"
#include "pipeline/study/case_images.hpp"

namespace chasm::python {

namespace nb = nanobind;
using pipeline::Json;

/// Raises what a signal's handler raises, such as KeyboardInterrupt.
void check_signals();

/// Once, at import: lets the program read for this process, and makes forks safe.
void settle_in(const std::string& program);

/// Text for Python, whatever its bytes.
nb::str text_of(const std::string& text);
nb::object object_of(const Json& value);

/// Each of an object's keys.
std::vector<pipeline::Override> overrides_of(const Json& given);

/// One call from Python, which gets its warnings and progress and holds its arrays; see
/// chasm/_call.py. It is made and destroyed with the GIL, and its functions take that themselves.
class Call final : public Observer, public pipeline::HeldImages {
public:
    /// The config must outlive it.
    Call(nb::handle caller, const pipeline::Config& config);

    habitat::Context context() { return machine_.context(*this); }

    /// What follows is about that case of the config, or with none about all.
    void enter(std::string_view step, std::optional<std::size_t> index = std::nullopt);
    pipeline::CaseImages load(const pipeline::Case& subject, pipeline::Estimates* known = nullptr);

    void progress(std::string_view step, double share) override;
    void warn(const std::string& text) override;
    /// As accepted_in() gives them, for the case of the last enter().
    std::string accepted() { return accepted_in(warnings_[case_]); }
    bool cancelled() override;

    std::optional<habitat::Image> find(const std::filesystem::path& path) override;
    void arrange(const std::vector<habitat::Image*>& images, const Doubts& accepted) override;

private:
    nb::handle caller_;
    const pipeline::Config& config_;
    pipeline::Machine machine_;
    std::vector<nb::ndarray<nb::ro, nb::ndim<3>>> arrays_;
    double share_ = 0;
    std::optional<std::size_t> case_;
    std::map<std::optional<std::size_t>, std::vector<std::string>> warnings_;
    pipeline::Stopwatch since_report_;
};

}  // namespace chasm::python
