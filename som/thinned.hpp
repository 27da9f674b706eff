#pragma once

#include "core/random.hpp"
#include "gpu/rows.hpp"
#include "som/samples.hpp"

namespace chasm::som {

/// One sample at random from each run of `stride`, of a source that must outlive it. Unlike a
/// shuffle's first part, it streams, and misses no case or slice by chance.
class ThinnedSource final : public SampleSource {
public:
    ThinnedSource(const SampleSource& source, std::int64_t stride, Random random)
        : source_(source), stride_(stride), random_(random) {}

    std::int64_t count() const override { return source_.count() / stride_; }
    int features() const override { return source_.features(); }
    std::span<const float> read(std::int64_t first, std::int64_t count,
                                std::vector<float>& scratch) const override {
        return scratch = gather(source_, indices(first, count));
    }

    gpu::SharedRows on_card() const override {
        const gpu::SharedRows all = source_.on_card();
        return !all ? nullptr : gpu::if_it_fits([&] {
            auto some = std::make_shared<gpu::Rows>(all->resources(), count(), features());
            some->copy(0, *all, indices(0, count()));
            return some;
        });
    }

private:
    std::vector<std::int64_t> indices(std::int64_t first, std::int64_t count) const {
        std::vector<std::int64_t> chosen(count);
        for (std::int64_t run = first; run < first + count; ++run) {
            chosen[run - first] =
                run * stride_ + static_cast<std::int64_t>(random_.bits(run) % stride_);
        }
        return chosen;
    }

    const SampleSource& source_;
    std::int64_t stride_;
    Random random_;
};

}  // namespace chasm::som
