#include "pipeline/cli/command.hpp"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <charconv>

#include "core/error.hpp"
#include "core/version.hpp"
#include "io/text.hpp"
#include "pipeline/cli/advice.hpp"
#include "pipeline/config/cases.hpp"

namespace chasm::cli {
namespace {

void declare(CLI::App& command, const Option& option, Arguments& arguments) {
    const auto keep = [&arguments, &option](const std::string& text) {
        // A shell leaves the ~ of --output=~/results alone.
        arguments.values[option.name].push_back(option.value == "DIR" || option.value == "FILE"
                                                    ? pipeline::path_from({}, text).string()
                                                    : text);
    };
    if (option.takes == Takes::nothing) {
        command.add_flag_callback(option.name, [=] { keep(""); }, option.help);
        return;
    }
    CLI::Option* added = nullptr;
    if ((option.takes == Takes::many && option.positional()) || option.takes == Takes::two) {
        added = command.add_option_function<std::vector<std::string>>(
            option.name, [=](const auto& texts) { std::ranges::for_each(texts, keep); },
            option.help);
    } else {
        // One value at a time, because CLI11 would split a list in brackets.
        added = command.add_option_function<std::string>(option.name, keep, option.help);
        added->trigger_on_parse(option.takes == Takes::many);
    }
    added->type_name(option.value)->required(option.required);
    if (option.takes == Takes::two) {
        added->expected(2);
    }
    if (option.takes == Takes::one_or_none) {
        added->expected(0, 1);
    } else {
        added->check(CLI::Validator(
            [](const std::string& text) { return text.empty() ? "it is empty" : ""; }, ""));
    }
    if (!option.choices.empty()) {
        added->check(CLI::IsMember(option.choices));
    }
}

}  // namespace

double Arguments::number(const std::string& name, double otherwise, double least,
                         double most) const {
    const double value = has(name) ? io::parse_number(text(name)).value_or(NAN) : otherwise;
    if (!(value >= least && value <= most)) {
        throw UsageError(fmt::format(R"({} is "{}"; it must be a number from {:g} to {:g})", name,
                                     text(name), least, most));
    }
    return value;
}

std::int64_t Arguments::whole(const std::string& name, std::int64_t otherwise, std::int64_t least,
                              std::int64_t most) const {
    const std::string given = text(name);
    std::int64_t value = otherwise;
    const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), value);
    if (has(name) && (error != std::errc{} || *end != '\0' || value < least || value > most)) {
        throw UsageError(fmt::format(R"({} is "{}"; it must be a whole number from {} to {})", name,
                                     given, least, most));
    }
    return value;
}

int Arguments::choice(const std::string& name, const std::vector<std::string>& choices) const {
    return has(name) ? static_cast<int>(std::ranges::find(choices, text(name)) - choices.begin())
                     : 0;
}

const std::vector<Command>& commands() {
    static const std::vector<Command> all{
        run_command(),     apply_command(),      describe_command(),  init_command(),
        check_command(),   stability_command(),  compare_command(),   associate_command(),
        inspect_command(), export_command(),     report_command(),    phantom_command(),
        doctor_command(),  som_command(),        radiomics_command(), glcm_command(),
        defects_command(), similarity_command(), reference_command()};
    return all;
}

bool run_command_line(int count, char** words) {
    CLI::App app(program_summary, "chasm");
    app.footer(
        "From a folder of patients to a report:\n"
        "  chasm init --cases FOLDER > cohort.csv\n"
        "  chasm run cohort.csv --output results");
    app.set_version_flag("--version", fmt::format("chasm {}", version));
    app.require_subcommand(0, 1);
    Arguments arguments;
    for (const Command& command : commands()) {
        CLI::App& added = *app.add_subcommand(command.name, command.summary);
        for (const Option& option : command.options) {
            declare(added, option, arguments);
        }
    }
    const auto chosen = [&] {
        return app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name();
    };
    try {
        app.parse(count, words);
    } catch (const CLI::Success& request) {
        app.exit(request);
        return true;
    } catch (const CLI::ParseError& error) {
        if (const std::string advice = advice_on_line({words + 1, words + count});
            !advice.empty()) {
            throw UsageError(advice);
        }
        throw UsageError(fmt::format("{}; see chasm {}{}--help", error.what(), chosen(),
                                     chosen().empty() ? "" : " "));
    }
    if (chosen().empty()) {
        fmt::print(stderr, "{}", app.help());
        return false;
    }
    arguments.command = chosen();
    std::ranges::find(commands(), chosen(), &Command::name)->run(arguments);
    return true;
}

}  // namespace chasm::cli
