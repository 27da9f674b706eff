#include "pipeline/cli/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "io/formats.hpp"
#include "io/text.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/discovery/words.hpp"

namespace chasm::cli {
namespace {

bool is_there(const std::filesystem::path& path) {
    std::error_code unknown;
    return std::filesystem::exists(path, unknown);
}

bool has_ending(const std::filesystem::path& file, std::initializer_list<const char*> endings) {
    return std::ranges::count(endings, io::lower_case(file.extension().string())) > 0;
}

/// A pipe would lose what is read of it.
std::string first_bytes(const std::filesystem::path& file) {
    std::error_code unknown;
    return std::filesystem::is_regular_file(file, unknown) ? io::opening_of(file, 132) : "";
}

std::string advice_on_folder(const std::filesystem::path& folder, const std::string& command) {
    const std::string name = shell_word(folder.string());
    if (is_there(folder / "run.json")) {
        return fmt::format(
            "{} holds results, whose report is {}; for more work on that study, give its table or "
            "config again: chasm {} cohort.csv --output {}",
            folder.string(), (folder / "report.html").string(), command, name);
    }
    for (const char* file : {"config.json", "cohort.csv"}) {
        if (is_there(folder / file)) {
            return fmt::format("{} is a folder; name the file in it: chasm {} {} --output results",
                               folder.string(), command, shell_word((folder / file).string()));
        }
    }
    return fmt::format(
        "{} is a folder; list its patients in a table, check that, and run it:\n"
        "  chasm init --cases {} > cohort.csv\n"
        "  chasm {} cohort.csv --output results",
        folder.string(), name, command);
}

}  // namespace

bool is_cohort_table(const std::filesystem::path& file) {
    return has_ending(file, {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"}) ||
           (has_ending(file, {".txt"}) && first_bytes(file).find('{') == std::string::npos &&
            !first_bytes(file).starts_with("//"));
}

std::string shell_word(const std::string& word) {
    const auto is_plain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               std::string_view("_-./:,+=").find(letter) != std::string_view::npos;
    };
    if (std::ranges::all_of(word, is_plain)) {
        return word;
    }
    // Windows' shells take double quotes too.
    if (word.find_first_of("\"$`!") == std::string::npos && !word.ends_with('\\')) {
        return '"' + word + '"';
    }
    std::string text = "'";
    for (const char letter : word) {
        text += letter == '\'' ? R"('\'')" : std::string(1, letter);
    }
    return text + "'";
}

std::string advice_on(const std::vector<std::string>& paths, const std::string& command) {
    const std::filesystem::path path = paths.front();
    const std::string name = shell_word(paths.front());
    std::error_code unknown;
    const bool is_folder = std::filesystem::is_directory(path, unknown);
    if (!is_there(path) || (!is_folder && has_ending(path, {".json"}))) {
        return "";
    }
    if (is_folder && paths.size() == 1) {
        return advice_on_folder(path, command);
    }
    if (is_folder && std::filesystem::is_directory(paths[1], unknown)) {
        return advice_on_folder(std::filesystem::absolute(path / "..").lexically_normal(), command);
    }
    const auto is_named_mask = [](const std::filesystem::path& file) {
        return std::ranges::any_of(pipeline::discovery::words_in(file.filename().string()),
                                   pipeline::discovery::is_mask_word);
    };
    if (paths.size() > 1 && is_named_mask(path) && !is_named_mask(paths[1])) {
        return advice_on({paths[1], paths[0]}, command);
    }
    if (is_folder || !pipeline::discovery::stem_of_image(path).empty() ||
        has_ending(path, {".dcm", ".img", ".jpg", ".jpeg", ".bmp", ".pgm"}) ||
        first_bytes(path).ends_with("DICM")) {
        return fmt::format(
            "{} is an image; give it with its mask: chasm {} --image {} --mask {} --output results",
            paths.front(), command,
            // One slice stands for its series.
            first_bytes(path).ends_with("DICM") && path.has_parent_path()
                ? shell_word(path.parent_path().string())
                : name,
            paths.size() > 1 ? shell_word(paths[1]) : "MASK");
    }
    if (has_ending(path, {".h5"})) {
        return fmt::format(
            "{} is a result; a model labels new cases: chasm apply {} cohort.csv --output results",
            paths.front(), name);
    }
    if (has_ending(path, {".yaml", ".yml"}) && !first_bytes(path).starts_with('{')) {
        return fmt::format(
            "{} is YAML, and a config is JSON; PyRadiomics' parameters become one with: chasm init "
            "--from-pyradiomics {} > config.json",
            paths.front(), name);
    }
    return has_ending(path, {".zip", ".tar", ".tgz", ".7z"})
               ? fmt::format(
                     "{} is an archive; unpack it, and list its patients: chasm init "
                     "--cases FOLDER > cohort.csv",
                     paths.front())
               : "";
}

std::string advice_on_line(const std::vector<std::string>& words) {
    std::vector<std::string> names(commands().size());
    std::ranges::transform(commands(), names.begin(), &Command::name);
    if (words.empty() || words.front().starts_with('-')) {
        return std::ranges::count(words, "--image") > 0 ? "put run before the options" : "";
    }
    const std::string& first = words.front();
    const bool has_command = std::ranges::count(names, first) > 0;
    const auto start = words.begin() + (has_command ? 1 : 0);
    const std::vector<std::string> paths(start, std::find_if_not(start, words.end(), is_there));
    if (paths.empty()) {
        return has_command ? ""
                           : fmt::format("there is no command {} (see chasm --help); {}",
                                         io::in_quotes(first), io::suggestion(first, names));
    }
    if (first == "init" && std::filesystem::is_directory(paths.front())) {
        return fmt::format(
            "a folder of patients goes after --cases: chasm init --cases {} > cohort.csv",
            shell_word(paths.front()));
    }
    const bool has_stray_word = words.size() > 2 && !words[2].starts_with('-');
    if (has_command && (!has_stray_word || (first != "run" && first != "check"))) {
        return "";
    }
    const std::string advice = advice_on(paths, has_command ? first : "run");
    return advice.empty() ? fmt::format("a study is started so: chasm run {} --output results",
                                        shell_word(paths.front()))
                          : advice;
}

}  // namespace chasm::cli
