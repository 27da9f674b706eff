#include "python/binding/call.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <mutex>

#include "io/formats.hpp"
#include "pipeline/study/survey.hpp"
#include "python/binding/arrays.hpp"
#include "system/machine.hpp"

namespace chasm::python {
namespace {

/// Opening a card and checking it takes longer than most calls, so each process does it once.
struct Cards {
    std::mutex mutex;
    /// By the devices, and whether they were asked for.
    std::map<std::pair<std::vector<int>, bool>, std::shared_ptr<habitat::Cards>> by_devices;
};

/// Never freed: CUDA has shut down by the time of exit, and is unusable after a fork.
Cards* cards = nullptr;

pipeline::Machine machine_for(const pipeline::Config& config) {
    if (config.backend.value_or(Backend::cuda) != Backend::cuda) {
        return pipeline::Machine(config);
    }
    const nb::gil_scoped_release unlocked;
    const std::lock_guard lock(cards->mutex);
    std::shared_ptr<habitat::Cards>& known =
        cards->by_devices[{config.devices, config.backend.has_value()}];
    pipeline::Machine machine(config, known);
    known = machine.cards;
    return machine;
}

VoxelType voxel_type(nb::dlpack::dtype type) {
    std::optional<VoxelType> found;
    const auto among = [&]<class... T>(T... /*examples*/) {
        ((found = type == nb::dtype<T>() ? voxel_type_of<T>() : found), ...);
    };
    among(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{}, std::int8_t{},
          std::int16_t{}, std::int32_t{}, std::int64_t{}, float{}, double{});
    if (!found) {
        throw std::logic_error("Python has converted the array");
    }
    return *found;
}

/// One case's; see CaseArrays in chasm/_call.py.
class HeldArrays final : public pipeline::HeldImages {
public:
    HeldArrays(nb::handle caller, const pipeline::Case& subject) : accepted_(subject.accepted) {
        const nb::gil_scoped_acquire locked;
        own_ = caller.attr("arrays_of")(text_of(subject.id));
    }
    ~HeldArrays() override {
        const nb::gil_scoped_acquire locked;
        arrays_.clear();
        own_.reset();
    }
    HeldArrays(const HeldArrays&) = delete;
    HeldArrays& operator=(const HeldArrays&) = delete;

    std::optional<habitat::Image> find(const std::filesystem::path& path, bool is_series) override {
        const nb::gil_scoped_acquire locked;
        const nb::object found = own_.attr("image")(text_of(path.string()), is_series);
        return found.is_none() ? std::nullopt : std::optional(image_over(found, arrays_));
    }

    void arrange(const std::vector<habitat::Image*>& images,
                 const habitat::Context& context) override {
        const nb::gil_scoped_acquire locked;
        nb::list facts;
        for (const habitat::Image* image : images) {
            facts.append(nb::make_tuple(text_of(image->name), geometry_of(image->grid),
                                        image->has_geometry));
        }
        nb::list doubts;
        const nb::object shared = own_.attr("arrange")(facts, resamples, doubts);
        for (const nb::handle text : doubts) {
            context.doubt(Doubt::axis_order, accepted_, nb::cast<std::string>(text));
        }
        for (habitat::Image* image : shared.is_none() ? std::vector<habitat::Image*>{} : images) {
            image->grid = std::exchange(image->has_geometry, true) ? image->grid : grid_of(shared);
        }
    }

    bool resamples = false;

private:
    Doubts accepted_;
    nb::object own_;
    Arrays arrays_;
};

}  // namespace

habitat::Image image_over(nb::handle held, Arrays& arrays) {
    const auto view_of = [&](nb::handle values) {
        const auto& array = arrays.emplace_back(nb::cast<Arrays::value_type>(values));
        const auto length = [&](int axis) { return static_cast<double>(array.shape(axis)); };
        const auto stride = [&](int axis) {
            return array.stride(axis) * static_cast<std::int64_t>(array.itemsize());
        };
        return ImageView(array.data(), voxel_type(array.dtype()),
                         io::grid_of_size({length(2), length(1), length(0)}).size,
                         {stride(2), stride(1), stride(0)});
    };
    habitat::Image image(view_of(held.attr("values")));
    for (const nb::handle volume : held.attr("volumes")) {
        image.series.volumes.push_back(view_of(volume));
    }
    if (const nb::object frame = held.attr("frame"); !frame.is_none()) {
        // As the readers of files do it, so that both give one grid.
        const auto [x, y, z, origin] = nb::cast<std::array<std::array<double, 3>, 4>>(frame);
        image.grid.origin = origin;
        io::set_axes(image.grid, {x, y, z});
        image.has_geometry = true;
    }
    return image;
}

void check_signals() {
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) {
        throw nb::python_error();
    }
}

void settle_in(const std::string& program) {
    io::reader_host() = {program, check_signals};
    if (std::exchange(cards, new Cards) == nullptr) {
        system::around_forks(nullptr, nullptr, [] { cards = new Cards; });
    }
}

nb::str text_of(const std::string& text) {
    return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::object object_of(const Json& value) {
    return nb::module_::import_("json").attr("loads")(
        value.dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::vector<pipeline::Override> overrides_of(const Json& given) {
    std::vector<pipeline::Override> overrides;
    for (const auto& [key, value] : given.items()) {
        overrides.emplace_back(key, value);
    }
    return overrides;
}

Call::Call(nb::handle caller, pipeline::Config& config)
    : caller_(caller), machine_(machine_for(config)) {
    config.cohort.held =
        [caller, resamples = config.method.resample_mm.has_value()](const pipeline::Case& subject) {
            const auto held = std::make_shared<HeldArrays>(caller, subject);
            held->resamples = resamples;
            return held;
        };
    config.cohort.is_held = [caller](const pipeline::Case& subject) {
        const nb::gil_scoped_acquire locked;
        return nb::cast<bool>(caller.attr("holds")(text_of(subject.id)));
    };
}

const pipeline::Config& settled(pipeline::Config& config, Call& call) {
    const nb::gil_scoped_release unlocked;
    pipeline::settle_config(config, call.context());
    return config;
}

Call::~Call() {
    gpu::restore_card();
    io::stop_spare_readers(1);
}

void Call::progress(std::string_view step, double share) {
    share_ = share;
    if (std::exchange(step_, step) != step) {
        const nb::gil_scoped_acquire locked;
        caller_.attr("advance")(step_, share_);
    }
}

void Call::warn(const std::string& text) {
    const nb::gil_scoped_acquire locked;
    caller_.attr("warn")(text_of(text));
}

bool Call::cancelled() {
    // Taking the GIL can mean a wait of 5 ms for another thread.
    if (since_report_.seconds() > 0.1) {
        check_signals();
        const nb::gil_scoped_acquire locked;
        caller_.attr("advance")(step_, share_);
        since_report_ = {};
    }
    return false;
}

}  // namespace chasm::python
