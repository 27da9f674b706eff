#include "pipeline/artifacts/artifact.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/sha256.hpp"
#include "habitat/features.hpp"
#include "habitat/filtered.hpp"
#include "habitat/prepare.hpp"
#include "pipeline/migration.hpp"

namespace chasm::pipeline {
namespace {

constexpr const char* attribute_checksum = "attribute_checksum";

struct KindFacts {
    const char* name;
    Stage stage;
    /// Raise it whenever the same settings and inputs would give other bits. Each family of
    /// features has its own too.
    int revision;
};

const KindFacts& facts_of(Kind kind) {
    static constexpr std::array<KindFacts, 5> facts{{{"directions", Stage::features, 4},
                                                     {"features", Stage::features, 4},
                                                     {"som", Stage::som, 4},
                                                     {"model", Stage::cluster, 2},
                                                     {"habitats", Stage::label, 4}}};
    return facts.at(static_cast<int>(kind));
}

io::Hdf5File open_existing(const std::filesystem::path& path, Kind kind) {
    if (!std::filesystem::exists(path)) {
        throw Error(fmt::format("{} does not exist; run the {} stage first", path.string(),
                                stage_name(facts_of(kind).stage)));
    }
    return io::Hdf5File::open(path);
}

}  // namespace

std::string kind_name(Kind kind) {
    return facts_of(kind).name;
}

std::string Provenance::fingerprint() const {
    return digest_of({kind_name(kind), std::to_string(facts_of(kind).revision) + revisions,
                      settings.dump(), inputs});
}

Provenance provenance_of(Kind kind, const Config& config, const std::string& inputs) {
    Provenance made{kind, recorded_keys(config, facts_of(kind).stage), inputs};
    made.settings["reference"] = config.backend == Backend::reference;
    if (kind <= Kind::features) {
        made.revisions = habitat::family_revisions(habitat::columns_of(config.method)) +
                         correction_revisions(config);
        // Features keep as much around the region as the widest ring needs.
        made.settings["rings_mm"] = habitat::context_mm(config.method);
        // They also keep the images of the descriptors' filters, as far as the rings go.
        if (const int pictures = habitat::further_pictures(config.method); pictures > 0) {
            Json filters{pictures, config.resolved["filters"], config.resolved["rings_mm"]};
            for (const Json& channel : config.resolved.value("channels", Json::object())) {
                filters.push_back(channel["filters"]);
            }
            made.revisions += " filters " + digest_of({filters.dump()});
        }
    }
    for (const habitat::Channel& channel : config.method.channels) {
        // The modality is no setting of the labels, but it may choose the descriptors' bins.
        made.revisions += kind == Kind::habitats && channel.bins_by_modality &&
                                  channel.modality == habitat::Modality::ct
                              ? " ct " + channel.name
                              : "";
    }
    return made;
}

void require_known_format(const std::filesystem::path& path, double format) {
    if (format > chasm_format) {
        throw NewerFormat(
            fmt::format("{} has format {}, and this chasm reads up to {}; upgrade chasm",
                        path.string(), format, chasm_format));
    }
}

std::string digest_of(const std::vector<std::string>& fingerprints) {
    Sha256 hash;
    for (const std::string& fingerprint : fingerprints) {
        hash.add_text(fingerprint);
    }
    return hash.finish();
}

ArtifactWriter::ArtifactWriter(const std::filesystem::path& path, const Provenance& provenance,
                               const std::string& fingerprint)
    : target_(path.empty() ? std::optional<io::AtomicFile>()
                           : std::optional<io::AtomicFile>(std::in_place, path)),
      file_(target_ ? io::Hdf5File::create(target_->temporary(), path)
                    : io::Hdf5File::in_memory("the model")) {
    file_.set_number("/", "chasm_format", chasm_format);
    file_.set_text("/", "kind", kind_name(provenance.kind));
    file_.set_text("/", "settings", provenance.settings.dump());
    file_.set_text("/", "inputs", provenance.inputs);
    file_.set_text("/", "fingerprint",
                   fingerprint.empty() ? provenance.fingerprint() : fingerprint);
}

void ArtifactWriter::write_grid(const std::string& name, const Grid& grid) {
    file_.create_group(name);
    file_.set_numbers(name, "size",
                      std::array<std::int64_t, 3>{grid.size.x, grid.size.y, grid.size.z});
    file_.set_numbers(name, "spacing", grid.spacing);
    file_.set_numbers(name, "origin", grid.origin);
    file_.set_numbers(name, "direction", grid.direction);
}

void ArtifactWriter::write_input_region(const habitat::InputRegion& region) {
    if (region.empty()) {
        return;
    }
    const Index3 size = region.mask.size();
    file_.write("/input_region", {size.z, size.y, size.x}, region.mask.values(),
                io::Compression::deflate);
    file_.set_numbers("/input_region", "start",
                      std::array<std::int64_t, 3>{region.start.x, region.start.y, region.start.z});
}

std::string ArtifactWriter::commit() {
    file_.set_text("/", "checksum", file_.checksum());
    file_.set_text("/", attribute_checksum, file_.attribute_checksum(attribute_checksum));
    if (!target_) {
        return file_.bytes();
    }
    file_.close();
    target_->commit();
    return "";
}

ArtifactReader::ArtifactReader(const std::filesystem::path& path, Kind kind)
    : ArtifactReader(open_existing(path, kind), kind) {}

ArtifactReader::ArtifactReader(io::Hdf5File file, Kind kind)
    : file_(std::move(file)), provenance_{kind, {}, {}} {
    std::array<double, 1> format{};
    file_.read_numbers("/", "chasm_format", format);
    require_known_format(file_.path(), format[0]);
    require(format[0] >= 1 && file_.text("/", "kind") == kind_name(kind), "its kind");
    format_ = static_cast<int>(format[0]);
    provenance_.inputs = file_.text("/", "inputs");
    try {
        provenance_.settings = parse_json(file_.text("/", "settings"));
        if (format_ == 1) {
            provenance_.settings = migrated_settings(provenance_.settings, facts_of(kind).stage);
        }
    } catch (const UsageError&) {
        provenance_.settings = nullptr;
    } catch (const Json::exception&) {
        provenance_.settings = nullptr;
    }
    require(provenance_.settings.is_object(), "its settings");
}

std::string ArtifactReader::remedy() const {
    return fmt::format("run the {} stage again", stage_name(facts_of(provenance_.kind).stage));
}

void ArtifactReader::require(bool holds, const std::string& what) const {
    if (!holds) {
        throw Error(
            fmt::format("{} is damaged (see {}); {}", file_.path().string(), what, remedy()));
    }
}

void ArtifactReader::verify() const {
    require(file_.attribute_checksum(attribute_checksum) == file_.text("/", attribute_checksum),
            "its attributes");
    require(file_.checksum() == file_.text("/", "checksum"), "its checksum");
}

std::string changed_key(const Json& before, const Json& after) {
    const Json changes = Json::diff(before, after);
    std::string key = changes.empty() ? "/" : changes[0]["path"].get<std::string>();
    std::ranges::replace(key, '/', '.');
    return key == ".reference" ? "backend" : key.substr(std::min<std::size_t>(key.size(), 1));
}

Kind kind_of(const std::filesystem::path& path) {
    const io::Hdf5File file = io::Hdf5File::open(path);
    const std::string name = file.has_attribute("/", "chasm_format") ? file.text("/", "kind") : "";
    for (const Kind kind :
         {Kind::directions, Kind::features, Kind::som, Kind::model, Kind::habitats}) {
        if (name == kind_name(kind)) {
            return kind;
        }
    }
    throw Error(
        fmt::format("{} is not an artifact that this chasm knows; name a features.h5, som.h5, "
                    "model.h5 or habitats.h5",
                    path.string()));
}

Grid ArtifactReader::read_grid(const std::string& name) const {
    std::array<double, 3> size{};
    Grid grid;
    file_.read_numbers(name, "size", size);
    file_.read_numbers(name, "spacing", grid.spacing);
    file_.read_numbers(name, "origin", grid.origin);
    file_.read_numbers(name, "direction", grid.direction);
    require(
        std::ranges::all_of(size, [](double length) { return length >= 1 && length <= 0x1p30; }) &&
            size[0] * size[1] * size[2] <= 0x1p32,
        name);
    require(
        std::ranges::all_of(grid.spacing, [](double step) { return step >= 1e-9 && step <= 1e9; }),
        name);
    grid.size = {static_cast<int>(size[0]), static_cast<int>(size[1]), static_cast<int>(size[2])};
    if (name == "/grid") {
        grid.was_thick = thick_axis(read_grid("/input_grid"));
    }
    return grid;
}

habitat::InputRegion ArtifactReader::read_input_region() const {
    const std::string name = "/input_region";
    if (!file_.has(name)) {
        return {};
    }
    const io::Shape shape = file_.shape(name);
    require(shape.size() == 3, name);
    const Box box = read_box(name, read_grid("/input_grid"));
    habitat::InputRegion region{box.start, Mask(box.size)};
    file_.read_part(name, {0}, region.mask.values());
    return region;
}

Box ArtifactReader::read_box(const std::string& name, const Grid& grid) const {
    io::Shape size = file_.shape(name);
    std::ranges::reverse(size);
    std::array<double, 3> start{};
    file_.read_numbers(name, "start", start);
    for (int axis = 0; axis < 3; ++axis) {
        require(size.at(axis) >= 1 && start.at(axis) >= 0 &&
                    start.at(axis) + static_cast<double>(size[axis]) <= grid.size[axis],
                name);
    }
    return {{static_cast<int>(start[0]), static_cast<int>(start[1]), static_cast<int>(start[2])},
            {static_cast<int>(size[0]), static_cast<int>(size[1]), static_cast<int>(size[2])}};
}

}  // namespace chasm::pipeline
