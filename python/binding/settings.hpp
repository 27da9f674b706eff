#pragma once

// A call's keyword arguments come as a config's text, and go through the program's declarations.

#include "pipeline/config/config.hpp"
#include "pipeline/stage.hpp"

namespace chasm::python {

/// A call's keys, apart from its cases. Those are a config's, or {"table": a cohort table's text}.
struct Given {
    explicit Given(const std::string& text);

    pipeline::Json keys;
    pipeline::Json cases;

    pipeline::Cohort cohort() const;
    /// Every key's value. Throws UsageError for one that "has no effect `where`", since it acts
    /// only after the stage `last`, or on files.
    pipeline::Json resolved(pipeline::Stage last, const std::string& where) const;
    pipeline::Config config(pipeline::Stage last, const std::string& where) const;
};

}  // namespace chasm::python
