#include "pipeline/config/filter_keys.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "filters/wavelets.hpp"
#include "io/text.hpp"
#include "pipeline/config/fields.hpp"
#include "pipeline/config/schema.hpp"

namespace chasm::pipeline {
namespace {

using filters::FilterType;
using filters::ImageFilter;

constexpr std::size_t most_filters = 256;

struct Parameter {
    std::string name;
    /// Empty: all.
    std::vector<FilterType> of;
    Json type;
    std::function<void(const Json&, ImageFilter&)> set = nullptr;
    bool is_needed = false;
};

template <class T>
std::function<void(const Json&, ImageFilter&)> into(T ImageFilter::* field) {
    return [=](const Json& value, ImageFilter& filter) { take_value(value, filter.*field); };
}

/// In the order in which lists are combined, the first slowest.
const std::vector<Parameter>& parameters() {
    using namespace schema;
    using enum FilterType;
    const Json millimetres = number(1e-3, 1e3);
    const std::vector spatial{mean, log, laws, gabor, wavelet, simoncelli, gradient};
    static const std::vector<Parameter> table{
        {"type", {}, one_of(names_of<FilterType>()), into(&ImageFilter::type)},
        {"dimensions", spatial, one_of({2, 3}), into(&ImageFilter::dimensions)},
        {"padding", spatial, one_of(names_of<filters::Border>()), into(&ImageFilter::border)},
        {"size", {mean}, integer(1, 999), into(&ImageFilter::size)},
        {"sigma_mm", {log, gabor}, millimetres, into(&ImageFilter::sigma_mm), true},
        {"truncate", {log, gabor}, number(1, 20), into(&ImageFilter::truncate)},
        {"kernels", {laws}, text(), into(&ImageFilter::kernels), true},
        {"energy", {laws}, integer(0, 499), into(&ImageFilter::energy)},
        {"wavelength_mm", {gabor}, millimetres, into(&ImageFilter::wavelength_mm), true},
        {"gamma", {gabor}, number(0.01, 100), into(&ImageFilter::gamma)},
        {"angle", {gabor}, number(0, 360), into(&ImageFilter::angle)},
        {"angle_step", {gabor}, number(1, 180), into(&ImageFilter::angle_step)},
        {"family", {wavelet}, one_of(filters::wavelet_families()), into(&ImageFilter::family)},
        {"level", {wavelet, simoncelli}, integer(1, 8), into(&ImageFilter::level)},
        {"band", {wavelet}, text(), into(&ImageFilter::band), true},
        {"invariance",
         {laws, gabor, wavelet},
         one_of(names_of<filters::Pooling>()),
         into(&ImageFilter::invariance)}};
    return table;
}

/// Those that only an entry of "filters" has.
const Json& description_types() {
    using namespace schema;
    static const Json types{{"name", text()},
                            {"bin_width", number(1e-30, 1e30)},
                            {"bin_count", integer(1, 65536)},
                            {"start_level", integer(0, 7)}};
    return types;
}

void require_type(const std::string& name, const Json& value, const Json& type) {
    if (!schema::matches(type, value)) {
        throw UsageError(fmt::format(R"("{}" is {}; it must be {})", name, brief(value),
                                     schema::describe(type)));
    }
}

std::string in_capitals(std::string text) {
    std::ranges::for_each(text, [](char& letter) {
        letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    });
    return text;
}

/// Such as "log_1_5mm".
std::string usual_name(const ImageFilter& filter, const std::string& start) {
    const std::string level = filter.level > 1 ? std::to_string(filter.level) : "";
    std::string rest;
    switch (filter.type) {
        case FilterType::mean:
            rest = std::to_string(filter.size);
            break;
        case FilterType::log:
            rest = fmt::format("_{}mm", filter.sigma_mm);
            break;
        case FilterType::laws:
            rest = "_" + filter.kernels + (filter.energy ? "_energy" : "");
            break;
        case FilterType::gabor:
            rest =
                fmt::format("_{}mm_{}mm", filter.sigma_mm, filter.wavelength_mm) +
                (filter.invariance == filters::Pooling::none ? fmt::format("_{}deg", filter.angle)
                                                             : "");
            break;
        case FilterType::wavelet:
            rest = level + (filter.family == ImageFilter{}.family ? "" : "_" + filter.family) +
                   "_" + filter.band;
            break;
        default:
            rest = level;
    }
    std::ranges::replace(rest, '.', '_');
    return start + io::lower_case(rest) +
           (filter.dimensions == 2 && filter.band.empty() && filter.kernels.empty() ? "_2d" : "");
}

void follow_pyradiomics(ImageFilter& filter, const Json& given, int start_level) {
    filter.as_pyradiomics = true;
    filter.level += start_level;
    filter.border =
        filter.type == FilterType::log ? filters::Border::nearest : filters::Border::periodic_even;
    for (const char* name : {"padding", "truncate", "invariance",
                             filter.type == FilterType::log ? "dimensions" : "padding"}) {
        if (given.contains(name)) {
            throw UsageError(fmt::format(
                R"(PyRadiomics' {} has no "{}"; remove it, or set "conventions" to "ibsi")",
                name_of(filter.type), name));
        }
    }
}

habitat::DescribedFilter described_filter_from(Json given, habitat::Conventions conventions) {
    Json own = Json::object();
    for (const auto& [name, type] : description_types().items()) {
        if (given.contains(name)) {
            require_type(name, own[name] = given[name], type);
            given.erase(name);
        }
    }
    habitat::DescribedFilter described{own.value("name", ""), filter_from(given)};
    ImageFilter& filter = described.filter;
    if (!std::ranges::all_of(described.name, [](unsigned char letter) {
            return letter < 128 && (std::isalnum(letter) != 0 || letter == '_');
        })) {
        throw UsageError(R"(its "name" starts those of columns; use only letters, digits and _)");
    }
    described.name = usual_name(filter, own.value("name", name_of(filter.type)));
    const bool is_theirs = conventions == habitat::Conventions::pyradiomics &&
                           (filter.type == FilterType::log || filter.type == FilterType::wavelet);
    if (own.contains("start_level") && !(is_theirs && filter.type == FilterType::wavelet)) {
        throw UsageError(R"(only PyRadiomics' wavelets have a "start_level"; remove it)");
    }
    if (is_theirs) {
        follow_pyradiomics(filter, given, own.value("start_level", 0));
    }
    if (own.contains("bin_width") && own.contains("bin_count")) {
        throw UsageError(R"("bin_width" and "bin_count" exclude each other; remove one)");
    }
    described.bins.count = own.value("bin_count", described.bins.count);
    if (own.contains("bin_width")) {
        described.bins = {windowing::LevelMode::bin_width, own["bin_width"], 0, true};
    }
    return described;
}

void add_combinations(Json given, habitat::Conventions conventions,
                      std::vector<habitat::DescribedFilter>& all) {
    for (const Parameter& parameter : parameters()) {
        if (const Json values = given.value(parameter.name, Json());
            values.is_array() && !values.empty()) {
            for (const Json& value : values) {
                given[parameter.name] = value;
                add_combinations(given, conventions, all);
            }
            return;
        }
    }
    if (given.value("type", Json()) == "wavelet" && !given.contains("band")) {
        given["band"] = given.value("dimensions", Json()) == 2
                            ? Json{"LH", "HL", "HH", "LL"}
                            : Json{"LLH", "LHL", "LHH", "HLL", "HLH", "HHL", "HHH", "LLL"};
        add_combinations(given, conventions, all);
        return;
    }
    if (all.size() == most_filters) {
        throw UsageError("they give more images than the limit of 256; list fewer");
    }
    all.push_back(described_filter_from(given, conventions));
}

}  // namespace

Json filter_type() {
    Json properties{{"of", schema::text()}};
    for (const Parameter& parameter : parameters()) {
        properties[parameter.name] = parameter.type;
    }
    return schema::or_null(
        schema::record(properties, R"({"type": "log", "sigma_mm": 2, "of": "ct"})"));
}

Json filters_type() {
    using namespace schema;
    Json properties = description_types();
    for (const Parameter& parameter : parameters()) {
        properties[parameter.name] = either({parameter.type, list(parameter.type, most_filters)});
    }
    const Json entry = either({one_of(names_of<FilterType>()),
                               record(properties, R"({"type": "log", "sigma_mm": [1, 3]})")});
    return either({entry, one_of(Json::array({Json::array()})), list(entry, most_filters)});
}

ImageFilter filter_from(Json given) {
    const std::vector<std::string> types = names_of<FilterType>();
    if (!given.is_object() || !given.contains("type")) {
        throw UsageError(
            fmt::format(R"(a filter needs a "type", which is one of {})", fmt::join(types, ", ")));
    }
    ImageFilter filter;
    std::vector<std::string> known;
    for (const Parameter& parameter : parameters()) {
        if (!parameter.of.empty() && std::ranges::count(parameter.of, filter.type) == 0) {
            continue;
        }
        known.push_back(parameter.name);
        if (given.contains(parameter.name)) {
            require_type(parameter.name, given[parameter.name], parameter.type);
            parameter.set(given[parameter.name], filter);
        }
    }
    for (const auto& [name, value] : given.items()) {
        if (std::ranges::count(known, name) == 0) {
            throw UsageError(fmt::format("the filter {} has no {}; {}", name_of(filter.type),
                                         brief(name), io::suggestion(name, known)));
        }
    }
    for (const Parameter& parameter : parameters()) {
        if (parameter.is_needed && std::ranges::count(known, parameter.name) > 0 &&
            !given.contains(parameter.name)) {
            throw UsageError(fmt::format(R"(the filter {} needs "{}"; see docs/filters.md)",
                                         name_of(filter.type), parameter.name));
        }
    }
    filter.band = in_capitals(filter.band);
    filter.kernels = in_capitals(filter.kernels);
    if (!given.contains("dimensions") && (filter.band.size() == 2 || filter.kernels.size() == 4)) {
        filter.dimensions = 2;
    }
    if (filter.type == FilterType::gabor && !given.contains("invariance") &&
        (given.contains("angle_step") || !given.contains("angle"))) {
        filter.invariance = filters::Pooling::mean;
    }
    if (given.contains("angle_step") && filter.invariance == filters::Pooling::none) {
        throw UsageError(
            R"("angle_step" has no effect while "invariance" is "none"; remove one of them)");
    }
    validate(filter);
    return filter;
}

std::vector<habitat::DescribedFilter> described_filters_from(const Json& given,
                                                             habitat::Conventions conventions) {
    std::vector<habitat::DescribedFilter> all;
    for (const Json& entry : given.is_array() ? given : Json::array({given})) {
        in_context("filters", [&] {
            add_combinations(entry.is_string() ? Json{{"type", entry}} : entry, conventions, all);
        });
    }
    return all;
}

}  // namespace chasm::pipeline
