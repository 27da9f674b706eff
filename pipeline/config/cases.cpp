#include "pipeline/config/cases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <set>
#include <sstream>

#include "io/table_text.hpp"
#include "io/text.hpp"
#include "pipeline/config/json.hpp"
#include "pipeline/config/keys.hpp"
#include "pipeline/config/kinetic_keys.hpp"
#include "pipeline/config/schema.hpp"
#include "system/encodings.hpp"
#include "system/files.hpp"

namespace chasm::pipeline {
namespace {

/// Ids name folders, also on file systems that ignore case.
void check_id(const std::string& id) {
    const auto unsafe = [](unsigned char letter) {
        return letter < ' ' || letter == '/' || letter == '\\';
    };
    if (id == "." || id.find("..") != std::string::npos || id.size() > 200 ||
        std::ranges::any_of(id, unsafe)) {
        throw UsageError(fmt::format(
            R"(the id {} cannot name a folder; use up to 200 characters, without "/", "\" or "..")",
            brief(id)));
    }
}

std::string text_field(const std::string& name, const Json& value) {
    if (value == "") {
        throw UsageError(fmt::format(R"("{}" is empty; fill it in, or remove the case)", name));
    }
    if (!value.is_string()) {
        throw UsageError(
            fmt::format("\"{}\" is {}; it must be a text in quotes", name, brief(value)));
    }
    return value;
}

std::vector<Source> named_sources(const Json& images) {
    std::vector<Source> sources;
    std::vector<std::string> names;
    for (const Json& entry : images.is_array() ? images : Json::array()) {
        if (!entry.is_object() || entry.size() != 1) {
            sources.clear();
            break;
        }
        const std::string name = entry.begin().key();
        check_channel_name(name, names);
        names.push_back(name);
        sources.push_back({name, text_field("images." + name, entry.front())});
    }
    if (sources.empty()) {
        throw UsageError(
            R"("images" must name each channel's file, as in {"ct": "ct.nii.gz", "t1": "t1.nii.gz"})");
    }
    return sources;
}

/// "series" and "volume" are the first channel's; "series_NAME" and "volume_NAME" any channel's.
bool read_choice(const std::string& name, const Json& value, std::vector<Source>& sources) {
    for (Source& source : sources) {
        const auto is = [&](const std::string& field) {
            return name == field + "_" + source.channel ||
                   (name == field && &source == sources.data());
        };
        if (is("series")) {
            source.choice.series = text_field(name, value);
            return true;
        }
        if (is("volume") && !schema::matches(schema::integer(0, 1 << 30), value)) {
            throw UsageError(fmt::format(
                R"("{}" is {}; it must be the index of a volume, from 0 (rename a column that means something else))",
                name, brief(value)));
        }
        if (is("volume")) {
            source.choice.volume = value;
            return true;
        }
    }
    return false;
}

/// A field is for all channels. Being sorted, one with a channel's name comes later, and wins.
bool read_suv_fact(const std::string& name, const Json& value, std::vector<Source>& sources) {
    bool known = false;
    for (const std::string field : io::suv_fields) {
        for (Source& source : sources) {
            if (name == field || name == field + "_" + source.channel) {
                source.choice.suv_facts[field] =
                    value.is_string() ? value.get<std::string>() : value.dump();
                known = true;
            }
        }
    }
    return known;
}

/// Likewise "times_s", and "baseline_volumes", which a listed case may call "baseline".
bool read_series_fact(const std::string& name, const Json& value, std::vector<Source>& sources) {
    bool known = false;
    for (Source& source : sources) {
        const auto is = [&](const std::string& field, const Json& type) {
            const bool is_named = name == field ||
                                  name == field + "_" + io::lower_case(source.channel) ||
                                  name == field + "_" + source.channel;
            if (is_named && !schema::matches(type, value)) {
                throw UsageError(fmt::format(R"("{}" is {}; it must be {})", name, brief(value),
                                             schema::describe(type)));
            }
            known = known || is_named;
            return is_named;
        };
        if (is("times_s", schema::list(schema::number(-1e12, 1e12), 10000))) {
            value.get_to(source.times_s);
        } else if (const Json count = schema::integer(1, 10000);
                   is("baseline_volumes", count) || is("baseline", count)) {
            source.baseline = value;
        }
    }
    return known;
}

void read_field(const std::string& name, const Json& value, Case& subject) {
    if (name == "mask" || name == "reference_mask") {
        (name == "mask" ? subject.mask : subject.reference_mask) = text_field(name, value);
    } else if (name == "label" || name == "reference_label") {
        (name == "label" ? subject.labels : subject.reference_labels) = labels_from(value);
    } else if (name == "accept") {
        subject.accepted = doubts_from(value);
    } else if (!read_choice(name, value, subject.images) &&
               !read_suv_fact(name, value, subject.images) &&
               !read_series_fact(name, value, subject.images)) {
        std::vector<std::string> known{
            "id",     "image",          "images",          "mask",   "label",   "series",
            "volume", "reference_mask", "reference_label", "accept", "times_s", "baseline_volumes"};
        known.insert(known.end(), io::suv_fields.begin(), io::suv_fields.end());
        throw UsageError(
            fmt::format("unknown key {}; {}", brief(name), io::suggestion(name, known)));
    }
}

Case case_from(const Json& entry) {
    if (!entry.is_object()) {
        throw UsageError(R"(a case must be an object, as in {"id": "p01", "image": "ct.nii.gz"})");
    }
    Case subject;
    if (entry.contains("images")) {
        subject.images = named_sources(entry["images"]);
    } else {
        subject.images.emplace_back();
    }
    for (const auto& [name, value] : entry.items()) {
        if (name == "id") {
            subject.id = text_field(name, value);
        } else if (name == "image" && entry.contains("images")) {
            throw UsageError(R"(it has both "image" and channels; keep one of them)");
        } else if (name == "image") {
            subject.images.front().path = text_field(name, value);
        } else if (name != "images" && !value.is_null()) {
            read_field(name, value, subject);
        }
    }
    if (subject.id.empty() || subject.images.front().path.empty()) {
        throw UsageError(fmt::format("\"{}\" is missing; each case needs an id and an image",
                                     subject.id.empty() ? "id" : "image"));
    }
    if (subject.mask.empty() && !subject.labels.empty()) {
        throw UsageError(R"("label" has no effect without a "mask"; give one, or remove it)");
    }
    // A segmentation often has the reference tissue as another of its labels.
    if (subject.reference_mask.empty() && !subject.reference_labels.empty()) {
        subject.reference_mask = subject.mask;
    }
    check_id(subject.id);
    return subject;
}

/// Puts the case's further channels in the order of another's.
void match_channels(Case& subject, const Case& model) {
    const auto place = [&](const Source& source) {
        return std::ranges::find(model.images, source.channel, &Source::channel);
    };
    std::ranges::sort(subject.images.begin() + 1, subject.images.end(), {}, place);
    if (!std::ranges::equal(subject.images, model.images, {}, &Source::channel, &Source::channel)) {
        throw UsageError(fmt::format(
            "case {} has other channels than case {}, or another first; give all cases the same",
            subject.id, model.id));
    }
}

}  // namespace

std::vector<io::Label> labels_from(const Json& value) {
    std::vector<io::Label> labels;
    for (const Json& label : value.is_array() && !value.empty() ? value : Json::array({value})) {
        if (!label.is_number() && (!label.is_string() || label == "")) {
            throw UsageError(fmt::format(
                R"("label" is {}; it must be a number, a name, or a list of them)", brief(value)));
        }
        labels.push_back(
            {label.is_number() ? label.dump() : label.get<std::string>(), label.is_number()});
    }
    return labels;
}

Doubts doubts_from(const Json& value) {
    Doubts doubts;
    for (const Json& name : value) {
        const std::string text = text_field("accept", name);
        const std::optional<Doubt> doubt = doubt_named(text);
        if (!doubt) {
            throw UsageError(fmt::format(R"("accept" has the unknown name {}; {})", brief(name),
                                         io::suggestion(text, doubt_names())));
        }
        doubts.insert(*doubt);
    }
    return doubts;
}

std::vector<CaseFile> files_of(const Case& subject) {
    std::vector<CaseFile> files;
    files.reserve(subject.images.size() + 3);
    for (const Source& source : subject.images) {
        files.push_back(
            {source.channel.empty() ? "image" : "image_" + source.channel, source.path,
             fmt::format("{} {}", source.choice.series, source.choice.volume.value_or(0))});
    }
    const auto add = [&](const char* role, const std::filesystem::path& path,
                         const std::vector<io::Label>& labels) {
        std::set<std::string> texts;
        std::ranges::transform(labels, std::inserter(texts, texts.end()), &io::Label::text);
        if (!path.empty()) {
            files.push_back({role, path, fmt::format("{}", fmt::join(texts, "|"))});
        }
    };
    add("mask", subject.mask, subject.labels);
    add("habitats", subject.habitats, {});
    add("reference_mask", subject.reference_mask, subject.reference_labels);
    return files;
}

std::filesystem::path path_from(const std::filesystem::path& folder, std::string written) {
    // JSON cannot hold a name that is not UTF-8, so Python writes its bytes as U+EF80 to U+EFFF.
    for (std::size_t at = 0; at + 2 < written.size(); ++at) {
        if (written[at] == '\xee' && (written[at + 1] & 0xfe) == 0xbe) {
            written.replace(at, 3, 1,
                            static_cast<char>(written[at + 2] | (written[at + 1] & 1) << 6));
        }
    }
    if (written != "~" && !written.starts_with("~/") && !written.starts_with("~\\")) {
        return folder / written;
    }
    const std::optional<std::filesystem::path> home = system::home_folder();
    if (!home) {
        throw UsageError(fmt::format("{} starts with ~, but HOME is not set; write the folder out",
                                     brief(written)));
    }
    return home->string() + written.substr(1);
}

void check_channel_name(const std::string& name, const std::vector<std::string>& others) {
    const auto plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
    };
    if (name.empty() || name.size() > 40 || !std::ranges::all_of(name, plain) ||
        std::ranges::count(others, io::lower_case(name), io::lower_case) > 0 ||
        others.size() == 64) {
        throw UsageError(
            fmt::format("{} cannot name a channel; give up to 64 channels different names of "
                        "up to 40 letters, digits, _ and -",
                        brief(name)));
    }
}

bool is_suv_field(const std::string& name) {
    return std::ranges::any_of(io::suv_fields, [&](const std::string& field) {
        return name == field || name.starts_with(field + "_");
    });
}

Json without_patient_facts(Json config) {
    if (config.contains("cases") && config["cases"].is_array()) {
        for (Json& entry : config["cases"]) {
            if (entry.is_object()) {
                std::erase_if(entry.get_ref<Json::object_t&>(),
                              [](const auto& field) { return is_suv_field(field.first); });
            }
        }
    }
    return config;
}

void check_case_count(std::size_t count) {
    if (count > max_cases) {
        throw UsageError("there are more cases than the limit of 100,000; split the study");
    }
}

/// Backslashes are Windows' separators, unless a file has them in its name.
std::filesystem::path CohortBuilder::locate(std::string path) const {
    std::error_code ignored;
    if (path.find('\\') != std::string::npos && !std::filesystem::exists(folder_ / path, ignored)) {
        std::ranges::replace(path, '\\', '/');
    }
    return path_from(folder_, path);
}

void CohortBuilder::add(Json entry, std::vector<std::string> carried) {
    const Json habitats = entry.contains("habitats") ? entry["habitats"] : Json();
    if (entry.is_object() && entry.erase("habitats") > 0 && !with_habitats_) {
        throw UsageError(
            R"("habitats" is a label image for chasm describe; use that command, or remove it)");
    }
    for (auto field = entry.begin(); entry.is_object() && field != entry.end(); ++field) {
        if (field.key().starts_with("times_s") && field->is_string()) {
            *field = times_from_text(*field, std::bind_front(&CohortBuilder::locate, this));
        }
    }
    Case subject = case_from(entry);
    if (with_habitats_ && habitats.is_null()) {
        throw UsageError(R"("habitats" is missing; give each case its label image)");
    }
    subject.habitats = with_habitats_ ? locate(text_field("habitats", habitats)) : "";
    for (Source& source : subject.images) {
        source.path = locate(source.path.string());
    }
    for (std::filesystem::path* mask : {&subject.mask, &subject.reference_mask}) {
        *mask = mask->empty() ? *mask : locate(mask->string());
    }
    subject.carried = std::move(carried);
    subject.position = cases_.size();
    if (const auto [earlier, added] = cases_.try_emplace(io::lower_case(subject.id), subject);
        !added) {
        throw UsageError(fmt::format(
            R"(the id "{}" repeats "{}"; give each case its own, differing in more than letter case)",
            subject.id, earlier->second.id));
    }
}

Cohort CohortBuilder::finish(Cohort cohort) {
    if (cases_.empty()) {
        cohort.problems.throw_if_any<UsageError>();
        throw UsageError("there are no cases; list at least one");
    }
    for (auto& entry : cases_) {
        cohort.problems.attempt([&] {
            if (!cohort.cases.empty()) {
                match_channels(entry.second, cohort.cases.front());
            }
            cohort.has_masks = cohort.has_masks || !entry.second.mask.empty();
            cohort.cases.push_back(std::move(entry.second));
        });
    }
    std::ranges::sort(cohort.cases, {}, &Case::id);
    return cohort;
}

Cohort read_cases(const Json& value, const std::filesystem::path& folder,
                  const FurtherFields& further) {
    if (value.is_string()) {
        const std::filesystem::path table = path_from(folder, value);
        try {
            const std::string text =
                io::read_table_text(table, further.encoding, max_config_megabytes);
            Cohort cohort = in_context(
                table.string(), [&] { return parse_cohort(text, table.parent_path(), further); });
            Problems named;
            named.attempt([&] {
                in_context(table.string(), [&] { cohort.problems.throw_if_any<Error>(); });
            });
            cohort.problems = named;
            cohort.table = table;
            return cohort;
        } catch (const Error& error) {
            throw UsageError(error.what());
        }
    }
    if (!value.is_array()) {
        throw UsageError(
            "\"cases\" is needed; set it to a list of cases, or to the path of a cohort table");
    }
    check_case_count(value.size());
    CohortBuilder builder(folder, further.habitats);
    Cohort cohort;
    cohort.carried_columns = further.carried;
    const auto add = [&](Json entry) {
        std::vector<std::string> carried;
        for (const std::string& name : further.carried) {
            const Json cell = entry.contains(name) ? entry[name] : Json();
            carried.push_back(
                cell.is_null() ? "" : (cell.is_number() ? cell.dump() : text_field(name, cell)));
            if (entry.contains(name)) {
                entry.erase(name);
            }
        }
        builder.add(std::move(entry), std::move(carried));
    };
    for (std::size_t index = 0; index < value.size(); ++index) {
        cohort.problems.attempt(
            [&] { in_context(fmt::format("cases[{}]", index), [&] { add(value[index]); }); });
    }
    return builder.finish(std::move(cohort));
}

Json label_from_text(const std::string& text) {
    const std::optional<double> number = io::parse_number(text);
    if (!number) {
        return text.size() > 2 && text.front() == '"' && text.back() == '"'
                   ? text.substr(1, text.size() - 2)
                   : text;
    }
    return std::abs(*number) < 0x1p53 && *number == std::floor(*number)
               ? Json(static_cast<std::int64_t>(*number))
               : Json(*number);
}

Json listed_names(std::string text) {
    std::ranges::replace_if(
        text,
        [](char letter) {
            return std::string_view(R"(,;|[]"')").find(letter) != std::string_view::npos;
        },
        ' ');
    std::istringstream words(io::lower_case(text));
    return std::vector(std::istream_iterator<std::string>(words), {});
}

std::string id_from_file(const std::filesystem::path& image) {
    std::filesystem::path name = (image.has_filename() ? image : image.parent_path()).filename();
    if (io::lower_case(name.extension().string()) == ".gz") {
        name = name.stem();
    }
    std::string id = name.stem().string();
    if (!system::to_utf8(id, "UTF-8")) {
        std::ranges::replace_if(id, [](unsigned char byte) { return byte > 0x7f; }, '_');
    }
    // Cuts before a character's first byte.
    std::size_t end = std::min<std::size_t>(id.size(), 200);
    while (end < id.size() && (id[end] & 0xc0) == 0x80) {
        --end;
    }
    id.resize(end);
    std::ranges::replace_if(
        id, [](unsigned char letter) { return letter < ' ' || letter == '\\'; }, '_');
    for (std::size_t at = id.find(".."); at != std::string::npos; at = id.find("..")) {
        id[at] = '_';
    }
    return id.empty() || id == "." ? "image" : id;
}

}  // namespace chasm::pipeline
