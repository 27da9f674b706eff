#pragma once

// What the libraries throw. Catch Error for bad input, and show its message: it names the remedy.
// A std::logic_error is a mistake in the calling code.

#include <exception>
#include <stdexcept>
#include <string>

namespace chasm {

/// The work failed. The message says where, what, and what to do.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The request itself is wrong: a bad command line, config or parameter.
class UsageError : public Error {
public:
    using Error::Error;
};

/// Thrown from a progress callback to stop the work.
class Interrupted : public std::exception {
public:
    const char* what() const noexcept override { return "interrupted"; }
};

/// Runs `work`, and puts `context` before the message of an error that leaves it.
template <class Work>
decltype(auto) in_context(const std::string& context, const Work& work) {
    try {
        return work();
    } catch (const UsageError& error) {
        throw UsageError(context + ": " + error.what());
    } catch (const Error& error) {
        throw Error(context + ": " + error.what());
    }
}

/// Guards a caller's side of a contract, as opposed to a user's input.
inline void expect(bool holds, const char* contract) {
    if (!holds) {
        throw std::logic_error(std::string("broken contract: ") + contract);
    }
}

}  // namespace chasm
