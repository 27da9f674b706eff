#include "pipeline/study/sample_file.hpp"

#include "core/error.hpp"
#include "io/atomic_file.hpp"
#include "pipeline/console.hpp"

namespace chasm::pipeline {
namespace {

class SampleFile final : public som::SampleSource {
public:
    SampleFile(const som::SampleSource& samples, const std::filesystem::path& folder)
        : file_(folder / "samples"),
          stream_(file_.temporary(), std::ios::binary | std::ios::in | std::ios::out),
          count_(samples.count()),
          features_(samples.features()) {
        for_each_chunk(samples, som::piece_samples(features_), [&](std::span<const float> rows) {
            if (!stream_
                     .write(reinterpret_cast<const char*>(rows.data()),
                            std::ssize(std::as_bytes(rows)))
                     .flush()) {
                io::throw_write_error(file_.temporary());
            }
        });
    }

    std::int64_t count() const override { return count_; }
    int features() const override { return features_; }
    std::span<const float> read(std::int64_t first, std::int64_t count,
                                std::vector<float>& scratch) const override {
        check_interrupt();
        scratch.resize(count * features_);
        if (!stream_.seekg(4 * first * features_)
                 .read(reinterpret_cast<char*>(scratch.data()), 4 * count * features_)) {
            throw Error("reading " + file_.temporary().string() + " failed midway; check the disk");
        }
        return scratch;
    }

private:
    /// Never committed.
    io::AtomicFile file_;
    mutable std::fstream stream_;
    std::int64_t count_;
    int features_;
};

}  // namespace

std::unique_ptr<som::SampleSource> store_samples(const som::SampleSource& samples,
                                                 const std::filesystem::path& folder) {
    // Twice their size, to leave room for the labels.
    const auto wanted = static_cast<std::uintmax_t>(8 * samples.count() * samples.features());
    return std::filesystem::space(folder).available < wanted
               ? nullptr
               : std::make_unique<SampleFile>(samples, folder);
}

}  // namespace chasm::pipeline
