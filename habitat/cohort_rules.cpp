#include "habitat/cohort_rules.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <numeric>
#include "clustering/agreement.hpp"
#include "core/quantile.hpp"
#include "habitat/odd_values.hpp"
#include "habitat/survey.hpp"

namespace chasm::habitat {

TrainingFacts facts_of(const std::vector<const StudyCase*>& cases, const Settings& settings) {
    TrainingFacts facts{{}, !cases.empty()};
    std::vector<std::vector<ChannelKind>> channels;
    for (const StudyCase* subject : cases) {
        const CaseFacts& own = subject->facts;
        facts.had_masks = facts.had_masks && own.has_mask == true;
        facts.scans.insert(own.scan);
        channels.resize(std::max(channels.size(), own.channels.size()));
        for (std::size_t channel = 0; channel < own.channels.size(); ++channel) {
            channels[channel].push_back(own.channels[channel]);
        }
    }
    facts.scans.erase("");
    for (std::vector<ChannelKind>& kinds : channels) {
        ChannelKind& usual = facts.channels.emplace_back();
        usual.modality = commonest(kinds, &ChannelKind::modality);
        std::erase_if(kinds, [&](const ChannelKind& own) {
            return !own.modality.empty() && own.modality != usual.modality;
        });
        usual.unit = commonest(kinds, &ChannelKind::unit);
        std::vector<std::array<double, 3>> spacings(kinds.size());
        std::ranges::transform(kinds, spacings.begin(), &ChannelKind::spacing);
        const CommonGrid grid = common_grid_of(std::move(spacings), settings);
        usual.spacing = grid.mm;
        if (facts.channels.size() == 1 && settings.seeks_common_grid && !settings.resample_mm) {
            facts.grid = settings.common_grid.mm[0] > 0 ? settings.common_grid : grid;
        }
        facts.scatters.push_back(summarize_values(kinds, usual));
    }
    facts.cases = std::ssize(cases);
    return facts;
}

void judge_kind(const StudyCase& subject, const TrainingFacts& usual, const std::string& others,
                const Settings& settings, const Context& context) {
    const std::vector<ChannelKind>& kinds = subject.facts.channels;
    for (std::size_t channel = 0; channel < std::min(kinds.size(), usual.channels.size());
         ++channel) {
        const std::string& name = settings.channels.at(channel).name;
        bool is_of_kind = true;
        for (const auto& [field, word] :
             {std::pair{&ChannelKind::modality, "modality"}, {&ChannelKind::unit, "unit"}}) {
            const std::string& own = kinds[channel].*field;
            const std::string& theirs = usual.channels[channel].*field;
            if (!own.empty() && !theirs.empty() && own != theirs) {
                context.doubt(
                    Doubt::other_modality, subject.accepted,
                    fmt::format(
                        "{} has the {} {}, and that of {} has {}, so their values do not compare; "
                        "give it a scan of their kind, or leave it out",
                        name.empty() ? "its image" : "its channel " + name, word, own, others,
                        theirs));
                is_of_kind = false;
                break;
            }
        }
        if (is_of_kind) {
            judge_values(subject, channel, usual, others, settings, context);
        }
    }
    if (!kinds.empty() && !usual.channels.empty() &&
        spacing_ratio(kinds[0].spacing, usual.channels[0].spacing, settings) > most_spacing_ratio) {
        context.doubt(
            Doubt::odd_spacing, subject.accepted,
            fmt::format(
                "its spacing is {:.3g} mm, and that of {} {:.3g} mm, as when a header "
                "is in metres or has lost its voxel size; correct its header, or leave it out",
                fmt::join(kinds[0].spacing, " x "), others,
                fmt::join(usual.channels[0].spacing, " x ")));
    }
}

std::vector<int> match_habitats(const Model& earlier, const Model& model) {
    const std::vector<std::string>& names = model.map.feature_names;
    const int count = model.habitats.count;
    // Cuts number their habitats by their channels alone.
    if (!model.map.cuts.empty()) {
        const auto cut_features = [](const Map& map) {
            std::vector<std::string> own(map.cuts.size());
            std::ranges::transform(map.cuts, own.begin(), [&](const Cut& cut) {
                return map.feature_names.at(cut.feature);
            });
            return own;
        };
        std::vector<int> same(cut_features(model.map) == cut_features(earlier.map) ? count : 0);
        std::iota(same.begin(), same.end(), 1);
        return same;
    }
    if (count != earlier.habitats.count ||
        !std::ranges::is_permutation(names, earlier.map.feature_names)) {
        return {};
    }
    // Two trainings shift and weigh a feature otherwise, which does not change the largest
    // products.
    const auto likeness = [&](int other, int own) {
        double sum = 0;
        for (std::size_t feature = 0; feature < names.size(); ++feature) {
            const auto there = std::ranges::find(earlier.map.feature_names, names[feature]) -
                               earlier.map.feature_names.begin();
            sum += model.habitats.centroids[(own - 1) * names.size() + feature] *
                   earlier.habitats.centroids[(other - 1) * names.size() + there];
        }
        return std::llround(1e9 * std::clamp(sum, -1e6, 1e6));
    };
    const std::vector<int> matched = clustering::heaviest_assignment(count, likeness);
    return {matched.begin() + 1, matched.end()};
}

std::vector<HabitatProfile> profile_of(const std::vector<const StudyCase*>& cases) {
    std::vector<HabitatProfile> profile(cases.empty() ? 0 : cases.front()->values.size());
    for (std::size_t habitat = 0; habitat < profile.size(); ++habitat) {
        HabitatProfile& own = profile[habitat];
        double shares = 0;
        double counted = 0;
        for (const StudyCase* subject : cases) {
            const std::vector<std::int64_t>& voxels = subject->tally.value().habitat_voxels;
            const auto all = static_cast<double>(std::reduce(voxels.begin(), voxels.end()));
            own.cases += voxels.at(habitat) > 0 ? 1 : 0;
            shares += all > 0 ? static_cast<double>(voxels[habitat]) / all : 0;
            counted += all > 0 ? 1 : 0;
        }
        own.share = shares / std::max(counted, 1.0);
        own.values.resize(cases.front()->values[habitat].size());
        for (std::size_t channel = 0; channel < own.values.size(); ++channel) {
            for (const ValueField& field : value_fields) {
                std::vector<double> values(cases.size());
                std::ranges::transform(cases, values.begin(), [&](const StudyCase* subject) {
                    return subject->values.at(habitat).at(channel).*field.member;
                });
                own.values[channel].*field.member = median_of(values);
            }
        }
    }
    return profile;
}

}  // namespace chasm::habitat
