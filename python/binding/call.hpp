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

using Arrays = std::vector<nb::ndarray<nb::ro, nb::ndim<3>>>;

/// Of a Held of chasm/_images.py. It is valid for as long as `arrays` keeps its voxels.
habitat::Image image_over(nb::handle held, Arrays& arrays);

/// Each of an object's keys.
std::vector<pipeline::Override> overrides_of(const Json& given);

/// One call from Python, which gets its warnings and progress and has its arrays; see
/// chasm/_call.py. It is made and destroyed with the GIL, and its functions take that themselves.
class Call final : public Observer {
public:
    /// Gives the config's cohort those arrays.
    Call(nb::handle caller, pipeline::Config& config);
    ~Call() override;
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    habitat::Context context() { return machine_.context(*this); }

    void progress(std::string_view step, double share) override;
    void warn(const std::string& text) override;
    bool cancelled() override;

private:
    nb::handle caller_;
    pipeline::Machine machine_;
    std::string step_;
    double share_ = 0;
    pipeline::Stopwatch since_report_;
};

/// After pipeline::settle_config().
const pipeline::Config& settled(pipeline::Config& config, Call& call);

}  // namespace chasm::python
