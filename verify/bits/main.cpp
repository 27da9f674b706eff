// Prints a digest of each case's results, so that two systems can be compared line by line. All of
// this processor's SIMD targets must give the same.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/simd.hpp"
#include "verify/feature_cases.hpp"
#include "verify/filter_cases.hpp"
#include "verify/method_cases.hpp"
#include "verify/som_cases.hpp"
#include "verify/texture_cases.hpp"

namespace chasm::verify {
namespace {

/// FNV-1a.
struct Digest {
    std::uint64_t value = 0xcbf29ce484222325;

    template <class... Ranges>
    Digest& add(const Ranges&... ranges) {
        const auto add_bytes = [&](std::span<const std::byte> bytes) {
            for (const std::byte byte : bytes) {
                value = (value ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3;
            }
        };
        (add_bytes(std::as_bytes(std::span(ranges))), ...);
        return *this;
    }
};

template <class MapCase>
Digest digest_of(const MapCase& test, const Execution& execution) {
    return Digest().add(test.compute(execution));
}

Digest digest_of(const FilterCase& test, const Execution& execution) {
    const FilterCase::Results all = test.compute(execution);
    return Digest().add(all.defects, all.defects_of_bytes, all.local_difference, all.similarity,
                        all.neighbor, all.region_features, all.matrix, all.response);
}

Digest digest_of(const SomCase& test, const Execution& execution) {
    const som::TrainedMap map = test.train(execution);
    return Digest().add(map.weights, map.hits, map.u_matrix, map.quantization_error);
}

Digest digest_of(const MethodCase& test, const Execution& execution) {
    const std::vector<habitat::Case> cohort = test.cohort();
    const habitat::Model model = habitat::fit(cohort, test.settings, {execution});
    Digest digest;
    for (const habitat::Case& subject : cohort) {
        const habitat::FeatureMaps maps =
            extract(prepare(subject, test.settings), test.settings, {execution});
        const habitat::Labels labels = predict(model, maps, {execution});
        digest.add(maps.values(), labels.values.values(), labels.units, labels.confidence.values());
    }
    return digest;
}

template <class Case>
void print_digests(const char* kind, const std::vector<Case>& cases) {
    for (const Case& test : cases) {
        std::optional<std::uint64_t> first;
        for (const std::string& target : simd_targets()) {
            use_simd_target(target);
            const std::uint64_t own = digest_of(test, {Backend::cpu, available_threads()}).value;
            if (own != first.value_or(own)) {
                throw Error(fmt::format("{} has other bits on {}", test.name, target));
            }
            first = own;
        }
        fmt::print("{:016x} {}: {}\n", first.value(), kind, test.name);
    }
}

}  // namespace
}  // namespace chasm::verify

int main() try {
    using namespace chasm::verify;
    fmt::print(stderr, "SIMD targets: {}\n", fmt::join(chasm::simd_targets(), ", "));
    print_digests("features", feature_cases());
    print_digests("texture", texture_cases());
    print_digests("filters", filter_cases());
    print_digests("som", som_cases());
    print_digests("method", method_cases());
} catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
}
