#pragma once

// How long work reports back, and how it is stopped. Override what you need. All calls come on the
// thread that started the work.

#include <string>
#include <string_view>

namespace chasm {

class Observer {
public:
    virtual ~Observer() = default;

    /// `share` runs from 0 to 1 in each step: "features", "som", "cluster" and "label".
    virtual void progress(std::string_view /*step*/, double /*share*/) {}

    /// Something that the user should hear of, with its remedy. The work goes on.
    virtual void warn(const std::string& /*text*/) {}

    /// Asked often. Once it is true, the work throws Interrupted.
    virtual bool cancelled() { return false; }
};

}  // namespace chasm
