#include "pipeline/study/survey.hpp"

#include <fmt/format.h>

#include "habitat/pool.hpp"
#include "habitat/survey.hpp"
#include "pipeline/study/units.hpp"

namespace chasm::pipeline {
namespace {

using Kinds = std::vector<habitat::ChannelKind>;

Kinds kinds_in_headers(const Config& config, const Case& subject,
                       const habitat::Context& context) try {
    const io::WhileReading watch([&] { context.check(); });
    Kinds kinds;
    const auto add = [&](const io::Image& header, const Grid& grid, bool has_spacing) {
        kinds.push_back({modality_of(subject.images[kinds.size()], header.notes), "",
                         has_spacing ? habitat::upright_spacing(grid, config.method)
                                     : std::array<double, 3>{}});
    };
    if (config.cohort.is_held && config.cohort.is_held(subject)) {
        // An array's spacing may come from any of the case's images.
        habitat::Silent silent(context.observer);
        const CaseImages images = read_case(config, subject, context.with(&silent));
        for (const habitat::Image& image : images.placed.channels) {
            add(images.channels[kinds.size()], image.grid, image.has_spacing());
        }
        return kinds;
    }
    // One that lacks its mask will not be trained on.
    if (!subject.mask.empty()) {
        io::source_files(subject.mask);
    }
    for (const Source& source : subject.images) {
        const bool is_needed = kinds.empty() || !config.method.channels[kinds.size()].modality;
        const io::Image header =
            is_needed ? io::read_header(source.path, source.choice) : io::Image{};
        add(header, header.grid, header.has_geometry);
    }
    return kinds;
} catch (const Error&) {
    return {};
}

void write_keys(const habitat::Channel& channel, Json& keys) {
    Json& steps = keys["preprocess"];
    keys["modality"] = channel.modality ? name_of(*channel.modality) : "auto";
    if (steps["normalize"] == "auto") {
        steps["normalize"] = channel.preprocess.from_background
                                 ? "relative"
                                 : (channel.preprocess.normalize ? "mean" : "none");
        steps["normalize_over"] = name_of(channel.preprocess.baseline);
    }
    if (steps["range"] == "auto" && !channel.preprocess.drops_foreign_tissue) {
        steps["range"] = nullptr;
    }
}

}  // namespace

void settle_config(Config& config, const habitat::Context& context, bool as_last_run) {
    if (config.model) {
        return;
    }
    habitat::Settings& method = config.method;
    const std::vector<Case>& all = config.cohort.cases;
    const bool share_a_model = config.design == Design::cohort && !config.describes;
    const bool is_needed =
        (share_a_model && method.seeks_common_grid) ||
        std::ranges::any_of(std::span(method.channels).first(method.image_count()),
                            [&](const habitat::Channel& own) {
                                return !own.modality &&
                                       (share_a_model || own.preprocess.normalizes_mr ||
                                        own.preprocess.drops_foreign_tissue);
                            });
    std::vector<Kinds> cases;
    map_cases(
        context, is_needed ? all.size() : 0, "",
        [&](std::size_t index, const habitat::Context& own) {
            if (all[index].is_test) {
                return Kinds{};
            }
            const std::optional<CaseStatus> last =
                as_last_run ? read_status(config.output / "cases" / all[index].id / "status.json")
                            : std::nullopt;
            return last && !last->facts.channels.empty()
                       ? last->facts.channels
                       : kinds_in_headers(config, all[index], own);
        },
        [&](std::size_t /*index*/, Kinds& kinds) { cases.push_back(std::move(kinds)); });
    // Every voxel that another tool has labelled is described.
    for (habitat::Channel& channel : method.channels) {
        channel.preprocess.drops_foreign_tissue =
            channel.preprocess.drops_foreign_tissue && !config.describes;
    }
    habitat::settle(method, cases, share_a_model);
    for (const habitat::Channel& channel : method.channels) {
        write_keys(channel, channel.name.empty() ? config.resolved
                                                 : config.resolved["channels"][channel.name]);
    }
}

std::vector<std::string> choices_made(const habitat::Settings& asked, const Config& settled) {
    std::vector<std::string> sentences;
    if (const habitat::CommonGrid& grid = settled.method.common_grid; grid.is_exact) {
        sentences.push_back(fmt::format(
            "the training cases differ in spacing, so all cases get pixels of {:.3g} x {:.3g} mm",
            grid.mm[0], grid.mm[1]));
    }
    for (std::size_t place = 0; place < asked.channels.size(); ++place) {
        const habitat::Channel& own = settled.method.channels[place];
        if (own.preprocess.normalize && !asked.channels[place].preprocess.normalize) {
            sentences.push_back(fmt::format("{} is MR, which has no unit, so it is normalized",
                                            own.name.empty() ? "the image" : own.name));
        } else if (asked.channels[place].preprocess.normalizes_mr && !own.modality &&
                   !own.derivation && !own.features.empty() && !settled.model) {
            sentences.push_back(
                fmt::format("nothing tells what {} is, so its values are taken as they are; if it "
                            "is CT or MR, set {}",
                            own.name.empty() ? "the image" : own.name, key_in(own, "modality")));
        }
    }
    return sentences;
}

}  // namespace chasm::pipeline
