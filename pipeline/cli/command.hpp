#pragma once

// Each command is declared once. Parsing, help, the reference page, the man page and completion
// come from that.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace chasm::cli {

enum class Takes : std::uint8_t { nothing, one, one_or_none, two, many };

struct Option {
    /// "--name", or a word in capitals for an argument by position.
    std::string name;
    /// Stands for the value in the help.
    std::string value;
    std::string help;
    Takes takes = Takes::one;
    bool required = false;
    std::vector<std::string> choices = {};

    bool positional() const { return !name.starts_with("--"); }
};

/// The values given for each option, by its name.
struct Arguments {
    std::string command;
    std::map<std::string, std::vector<std::string>> values;

    bool has(const std::string& name) const { return values.contains(name); }
    std::vector<std::string> all(const std::string& name) const {
        return has(name) ? values.at(name) : std::vector<std::string>{};
    }
    /// Empty if it was not given.
    std::string text(const std::string& name) const {
        return has(name) ? values.at(name).back() : "";
    }
    /// These throw UsageError for anything but a number in that range.
    double number(const std::string& name, double otherwise, double least, double most) const;
    std::int64_t whole(const std::string& name, std::int64_t otherwise, std::int64_t least,
                       std::int64_t most) const;
    /// The place of the option's value among `choices`; 0 if it was not given.
    int choice(const std::string& name, const std::vector<std::string>& choices) const;
};

struct Command {
    std::string name;
    std::string summary;
    std::vector<Option> options;
    std::function<void(const Arguments&)> run;
};

/// In the order of the help.
const std::vector<Command>& commands();

/// Parses the command line and runs its command. Returns false if there was none.
bool run_command_line(int count, char** words);

/// The work has failed, and has said why.
struct Ended {
    int status;
};

/// Leaves a command to the Python package. Throws UsageError unless that started this program.
void run_in_python(const Arguments& arguments);

inline constexpr const char* program_summary =
    "Finds tumor habitats: regions of a lesion with distinct texture";

Command run_command();
Command apply_command();
Command describe_command();
Command compare_command();
Command associate_command();
Command init_command();
Command check_command();
Command stability_command();
Command inspect_command();
Command export_command();
Command report_command();
Command phantom_command();
Command doctor_command();
Command som_command();
Command radiomics_command();
Command glcm_command();
Command defects_command();
Command similarity_command();
Command reference_command();

}  // namespace chasm::cli
