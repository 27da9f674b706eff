#include "habitat/cohort_rules.hpp"

#include <fmt/format.h>

#include <map>

#include <numeric>
#include "core/quantile.hpp"

namespace chasm::habitat {
namespace {

/// Among equals, the first to get there. Empty texts do not count.
std::string commonest(const std::vector<ChannelKind>& kinds, std::string ChannelKind::* field) {
    std::map<std::string, int> counts;
    std::string best;
    for (const ChannelKind& kind : kinds) {
        if (const std::string& own = kind.*field; !own.empty() && ++counts[own] > counts[best]) {
            best = own;
        }
    }
    return best;
}

double median_of(std::vector<double> values) {
    std::erase_if(values, [](double value) { return std::isnan(value); });
    return values.empty() ? NAN : quantile_of(values, 0.5);
}

}  // namespace

TrainingFacts facts_of(const std::vector<const StudyCase*>& cases) {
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
        for (int axis = 0; axis < 3; ++axis) {
            std::vector<double> steps(kinds.size());
            std::ranges::transform(kinds, steps.begin(),
                                   [=](const ChannelKind& own) { return own.spacing.at(axis); });
            usual.spacing.at(axis) = median_of(steps);
        }
    }
    return facts;
}

void judge_kind(const StudyCase& subject, const TrainingFacts& usual, const std::string& others,
                const Settings& settings, const Context& context) {
    const std::vector<ChannelKind>& kinds = subject.facts.channels;
    for (std::size_t channel = 0; channel < std::min(kinds.size(), usual.channels.size());
         ++channel) {
        const std::string& name = settings.channels.at(channel).name;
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
                break;
            }
        }
    }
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
