#include <fmt/format.h>

#include <set>
#include <sstream>

#include "haralick/features.hpp"
#include "io/csv.hpp"
#include "io/text.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/console.hpp"
#include "pipeline/results/results.hpp"

namespace chasm::pipeline {
namespace {

/// A row as its columns' names and cells.
using Cells = std::vector<std::pair<std::string, Json>>;

struct TableShape {
    std::size_t habitats = 0;
    /// What each channel's columns start with.
    std::vector<std::string> prefixes;
};

Cells descriptor_cells(const habitat::RegionSummary& part, double voxel_mm3, std::size_t habitats) {
    const auto all = static_cast<double>(part.voxels);
    Cells cells{{"habitats", part.habitats.size()},
                {"voxels", part.voxels},
                {"volume_mm3", all * voxel_mm3},
                {"share_entropy", part.share_entropy},
                {"ith_score", part.ith_score}};
    // With a model for each case, another case may have more habitats.
    const auto add = [&](std::size_t number, const std::string& name, const Json& value) {
        cells.emplace_back(name, number <= part.habitats.size() ? value : Json());
    };
    for (std::size_t number = 1; number <= habitats; ++number) {
        const habitat::HabitatSummary own =
            number <= part.habitats.size() ? part.habitats[number - 1] : habitat::HabitatSummary{};
        const auto voxels = static_cast<double>(own.voxels);
        for (const auto& [name, value] : Cells{{"voxels", own.voxels},
                                               {"volume_mm3", voxels * voxel_mm3},
                                               {"share", voxels / all},
                                               {"pieces", own.pieces},
                                               {"mean", own.mean},
                                               {"sd", own.deviation}}) {
            add(number, fmt::format("h{}_{}", number, name), value);
        }
    }
    for (std::size_t lower = 0; lower < habitats; ++lower) {
        for (std::size_t higher = lower + 1; higher <= habitats; ++higher) {
            const auto faces = part.faces.find({lower, higher});
            add(higher, fmt::format("faces_{}_{}", lower, higher),
                faces == part.faces.end() ? 0 : faces->second);
        }
    }
    cells.insert(cells.end(), {{"voxels_without_features", part.without_features},
                               {"voxels_in_small_pieces", part.in_small_pieces}});
    return cells;
}

void add_region_cells(const habitat::RegionSummary& whole, const TableShape& shape, Cells& cells) {
    for (std::size_t number = 0; number <= shape.habitats; ++number) {
        habitat::RegionFeatures channels =
            number == 0 ? whole.region_features : habitat::RegionFeatures{};
        if (number > 0 && number <= whole.habitats.size()) {
            channels = whole.habitats[number - 1].region_features;
        }
        channels.resize(whole.region_features.size());
        for (std::size_t channel = 0; channel < channels.size(); ++channel) {
            if (!whole.region_features[channel]) {
                continue;
            }
            for (const haralick::Feature feature : haralick::ibsi_features()) {
                cells.emplace_back(
                    fmt::format("{}glcm_{}{}", number == 0 ? "" : fmt::format("h{}_", number),
                                shape.prefixes.at(channel), feature_name(feature)),
                    channels[channel] ? channels[channel]->at(static_cast<int>(feature)) : NAN);
            }
        }
    }
}

/// Writes rows as they come.
class TableWriter {
public:
    TableWriter(std::ostream& stream, std::vector<std::string> carried)
        : stream_(stream), carried_(std::move(carried)) {}

    void add(Cells keys, const std::vector<std::string>& carried, const Cells& values) {
        if (!std::exchange(has_header_, true)) {
            write_header(keys, values);
        }
        for (const std::string& cell : carried) {
            keys.emplace_back("", cell);
        }
        keys.insert(keys.end(), values.begin(), values.end());
        for (const auto& [name, value] : keys) {
            stream_ << (&name == &keys.front().first ? "" : ",");
            if (value.is_number() ? std::isfinite(value.get<double>()) : !value.is_null()) {
                stream_ << (value.is_string() ? io::csv_cell(value.get<std::string>())
                                              : value.dump());
            }
        }
        stream_ << '\n';
    }

private:
    void write_header(const Cells& keys, const Cells& values) {
        std::set<std::string> ours{"lesion"};
        for (const auto& cell : values) {
            ours.insert(cell.first);
        }
        for (const auto& cell : keys) {
            stream_ << (&cell == keys.data() ? "" : ",") << cell.first;
        }
        for (const std::string& name : io::names_beside(ours, carried_)) {
            stream_ << ',' << io::csv_cell(name);
        }
        for (const auto& cell : values) {
            stream_ << ',' << cell.first;
        }
        stream_ << '\n';
    }

    std::ostream& stream_;
    std::vector<std::string> carried_;
    bool has_header_ = false;
};

/// Later versions add columns, and so may users.
bool has_same_cells(const std::filesystem::path& path, const std::string& wanted) try {
    const std::string text = io::read_text(path, 1 << 20);
    io::CsvReader stored(text, ',');
    io::CsvReader fresh(wanted, ',');
    io::CsvRow own;
    io::CsvRow other;
    if (!stored.next(own) || !fresh.next(other) || own.cells.front() != "id") {
        return false;
    }
    std::vector<std::pair<std::size_t, std::size_t>> shared;
    for (std::size_t column = 0; column < own.cells.size(); ++column) {
        if (const auto found = std::ranges::find(other.cells, own.cells[column]);
            found != other.cells.end()) {
            shared.emplace_back(column, found - other.cells.begin());
        }
    }
    const std::size_t width = std::max(own.cells.size(), other.cells.size());
    while (fresh.next(other)) {
        stored.next(own);
        own.cells.resize(width);
        other.cells.resize(width);
        if (std::ranges::any_of(shared, [&](const auto& pair) {
                return own.cells[pair.first] != other.cells[pair.second];
            })) {
            return false;
        }
    }
    return !stored.next(own);
} catch (const Error&) {
    return false;
}

void fill_tables(const Record& record, const std::filesystem::path& output, std::ostream& case_rows,
                 std::ostream& lesion_rows) {
    const std::vector<std::string> ids = record.labelled_ids();
    TableShape shape;
    for (const std::string& id : ids) {
        shape.habitats = std::max(shape.habitats, record.cases.at(id).tally->habitat_voxels.size());
    }
    for (const std::string& channel :
         record.config.value("channel_order", std::vector<std::string>{""})) {
        shape.prefixes.push_back(channel.empty() ? "" : channel + "__");
    }
    TableWriter cases(case_rows, record.carried_columns);
    TableWriter lesions(lesion_rows, record.carried_columns);
    for (const std::string& id : ids) {
        check_interrupt();
        const HabitatReader reader(output / "cases" / id / "habitats.h5");
        const std::vector<std::string>& carried = record.cases.at(id).carried;
        const std::array<double, 3>& spacing = reader.grid().spacing;
        const double voxel_mm3 = spacing[0] * spacing[1] * spacing[2];
        int number = 0;
        const habitat::RegionSummary whole =
            reader
                .description([&](const habitat::RegionSummary& lesion) {
                    lesions.add({{"id", id}, {"lesion", ++number}}, carried,
                                descriptor_cells(lesion, voxel_mm3, shape.habitats));
                })
                .whole;
        Cells cells = descriptor_cells(whole, voxel_mm3, shape.habitats);
        add_region_cells(whole, shape, cells);
        cases.add({{"id", id}}, carried, cells);
    }
}

}  // namespace

void write_tables(const Record& record, const std::filesystem::path& output) {
    io::StreamedFile cases(output / "habitats.csv");
    io::StreamedFile lesions(output / "lesions.csv");
    fill_tables(record, output, cases.stream, lesions.stream);
    cases.commit();
    lesions.commit();
}

std::set<std::string> differing_tables(const Record& record, const std::filesystem::path& output) {
    std::ostringstream cases;
    std::ostringstream lesions;
    fill_tables(record, output, cases, lesions);
    std::set<std::string> names;
    for (const auto& [name, rows] :
         {std::pair{"habitats.csv", &cases}, {"lesions.csv", &lesions}}) {
        if (!has_same_cells(output / name, rows->str())) {
            names.emplace(name);
        }
    }
    return names;
}

}  // namespace chasm::pipeline
