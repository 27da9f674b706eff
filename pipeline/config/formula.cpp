#include "pipeline/config/formula.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <muParser.h>

#include <cfloat>
#include <numeric>
#include <regex>

#include "core/error.hpp"
#include "core/portable_math.hpp"
#include "io/text.hpp"

namespace chasm::pipeline {
namespace {

constexpr std::size_t longest_formula = 1000;

UsageError mistake_at(std::size_t place, const std::string& cause) {
    return UsageError{fmt::format(R"("formula", at character {}: {})", place + 1, cause)};
}

bool is_name_letter(unsigned char letter) {
    return letter < 128 && (std::isalnum(letter) != 0 || letter == '_');
}

bool takes_several(const std::string& before_bracket) {
    return before_bracket.ends_with("min") || before_bracket.ends_with("max");
}

/// In lower case, and a byte for each character. muparser would also compare and assign.
std::string plain_arithmetic(std::string formula) {
    for (const auto& [typeset, plain] : {std::pair<std::string, char>{"−", '-'},
                                         {"–", '-'},
                                         {"×", '*'},
                                         {"÷", '/'},
                                         {"\u00a0", ' '}}) {
        for (std::size_t at = formula.find(typeset); at != std::string::npos;
             at = formula.find(typeset)) {
            formula.replace(at, typeset.size(), 1, plain);
        }
    }
    std::ranges::replace_if(
        formula, [](char letter) { return letter >= '\t' && letter <= '\r'; }, ' ');
    formula = io::lower_case(formula);
    // muparser wants a function's bracket right behind its name.
    formula = std::regex_replace(formula.substr(0, longest_formula + 1),
                                 std::regex(R"(\b(log|exp|abs|min|max)( +)\()"), "$1($2");
    // Where each bracket that is still open lies.
    std::vector<std::size_t> open;
    for (std::size_t at = 0; at < formula.size(); ++at) {
        const char letter = formula[at];
        if (at == longest_formula) {
            throw mistake_at(at,
                             "it is past the limit of 1,000; derive a channel for a part of it");
        }
        if (!is_name_letter(letter) &&
            std::string_view("+-*/(),. ").find(letter) == std::string::npos) {
            throw mistake_at(at,
                             "that sign is no arithmetic; use + - * /, brackets, numbers, "
                             "channels, log, exp, abs, min and max");
        }
        if (letter == ',' && (open.empty() || !takes_several(formula.substr(0, open.back())))) {
            throw mistake_at(
                at, "a comma only parts the values of min and max; write decimals with a point");
        }
        if (letter == ')' && open.empty()) {
            throw mistake_at(at, "that bracket was not opened");
        }
        if (letter == '(') {
            open.push_back(at);
        } else if (letter == ')') {
            open.pop_back();
        }
    }
    if (!open.empty()) {
        throw mistake_at(open.back(), "that bracket is not closed");
    }
    return formula;
}

// The C library's would round differently from one machine to the next.
double formula_log(double x) {
    if (x >= DBL_MIN && x <= DBL_MAX) {
        return portable::log(x);
    }
    return x > 0 && x < DBL_MIN ? portable::log(x * 0x1p64) - 64 * portable::ln2 : std::log(x);
}

double formula_exp(double x) {
    return std::abs(x) <= 700 ? portable::exp(x) : std::exp(x * HUGE_VAL);
}

template <int Sign>
double formula_extreme(const double* values, int count) {
    return std::accumulate(values, values + count, values[0], [](double best, double value) {
        return std::isnan(value) || Sign * value > Sign * best ? value : best;
    });
}

/// Reads the variables from `values`.
void set_up(mu::Parser& parser, const std::string& text, const std::vector<std::string>& names,
            std::vector<double>& values) {
    // It would reorder the arithmetic, and differently in each version.
    parser.EnableOptimizer(false);
    parser.ClearConst();
    parser.ClearFun();
    parser.DefineFun("log", formula_log);
    parser.DefineFun("exp", formula_exp);
    parser.DefineFun("abs", +[](double x) { return std::abs(x); });
    parser.DefineFun("min", formula_extreme<-1>);
    parser.DefineFun("max", formula_extreme<1>);
    values.resize(names.size());
    for (std::size_t at = 0; at < names.size(); ++at) {
        parser.DefineVar(names[at], &values[at]);
    }
    parser.SetExpr(text);
}

UsageError explained(const mu::ParserError& error, const std::string& text,
                     std::vector<std::string> names) {
    names.insert(names.end(), {"log(...)", "exp(...)", "abs(...)", "min(...)", "max(...)"});
    const std::size_t place = std::min<std::size_t>(error.GetPos(), text.size());
    const std::string rest = text.substr(place);
    const std::string word(rest.begin(), std::ranges::find_if_not(rest, is_name_letter));
    switch (error.GetCode()) {
        case mu::ecUNASSIGNABLE_TOKEN:
            return mistake_at(place, fmt::format(R"("{}" is no channel, number or function; {})",
                                                 word.empty() ? rest.substr(0, 1) : word,
                                                 io::suggestion(word, names)));
        case mu::ecTOO_FEW_PARAMS:
            return mistake_at(std::min(text.rfind(')', place), place),
                              "a function needs a value in its brackets");
        case mu::ecUNEXPECTED_EOF:
        case mu::ecEMPTY_EXPRESSION:
            return mistake_at(text.size(), "it ends where a value should follow");
        default:
            // Some positions lie behind the token.
            return mistake_at(
                std::min(text.rfind(error.GetToken(), place), place),
                fmt::format(R"("{}" cannot stand there; check the signs and brackets before it)",
                            io::trimmed(error.GetToken())));
    }
}

}  // namespace

habitat::Derivation derivation_from(const std::string& formula,
                                    const std::vector<std::string>& channels) {
    const std::string text = plain_arithmetic(formula);
    std::vector<std::string> usable;
    for (const std::string& name : channels) {
        if (std::ranges::all_of(name, is_name_letter) && std::isdigit(name.front()) == 0) {
            usable.push_back(io::lower_case(name));
        } else if (const std::size_t at = text.find(io::lower_case(name));
                   at != std::string::npos && !io::parse_number(name)) {
            throw mistake_at(
                at,
                fmt::format(
                    R"(the channel "{}" would be read as arithmetic; give it a name that starts with a letter and has no -)",
                    name));
        }
    }
    habitat::Derivation derivation;
    std::vector<std::string> used;
    try {
        mu::Parser parser;
        std::vector<double> values;
        set_up(parser, text, usable, values);
        parser.Eval();
        const mu::varmap_type found = parser.GetUsedVar();
        for (std::size_t place = 0; place < channels.size(); ++place) {
            if (found.contains(io::lower_case(channels[place]))) {
                derivation.sources.push_back(place);
                used.push_back(io::lower_case(channels[place]));
            }
        }
    } catch (const mu::ParserError& error) {
        throw explained(error, text, usable);
    }
    if (used.empty()) {
        throw UsageError(fmt::format(R"("formula" has no channel in it; use some of {})",
                                     fmt::join(usable, ", ")));
    }
    derivation.compute = [text, used](const std::vector<Volume<double>>& sources) {
        mu::Parser parser;
        std::vector<double> values;
        set_up(parser, text, used, values);
        Volume<double> result(sources.front().size());
        for (std::size_t at = 0; at < result.values().size(); ++at) {
            std::ranges::transform(sources, values.begin(),
                                   [=](const Volume<double>& own) { return own.values()[at]; });
            const double value = parser.Eval();
            // Pictures are in single precision.
            result.values()[at] = std::abs(value) <= FLT_MAX ? value : NAN;
        }
        return result;
    };
    return derivation;
}

}  // namespace chasm::pipeline
