#pragma once

#include <string>

#include "core/error.hpp"

namespace chasm {

/// Collects errors, so that a user hears of all at once.
class Problems {
public:
    /// Runs `work`, and notes an Error that leaves it.
    template <class Work>
    void attempt(const Work& work) {
        try {
            work();
        } catch (const Error& error) {
            if (++count_ <= max_listed) {
                text_ += (text_.empty() ? "" : "\n") + std::string(error.what());
            }
        }
    }

    bool any() const { return count_ > 0; }
    /// A line for each.
    std::string text() const {
        return count_ > max_listed
                   ? text_ + "\nand " + std::to_string(count_ - max_listed) + " more problems"
                   : text_;
    }

    template <class Kind>
    void throw_if_any() const {
        if (any()) {
            throw Kind(text());
        }
    }

private:
    static constexpr int max_listed = 200;
    std::string text_;
    int count_ = 0;
};

}  // namespace chasm
