#include "io/image_jobs.hpp"

#include <utility>

namespace chasm::io {
namespace {

/// Without voxels, it begins the image.
struct PartHead {
    Grid grid;
    bool has_geometry = false;
    std::int64_t first = 0;
    std::size_t count = 0;
    std::size_t type = 0;
};

template <std::size_t Type = 0, class Variant>
void choose_type(Variant& values, std::size_t type) {
    if (type == Type && values.index() != Type) {
        values.template emplace<Type>();
    }
    if constexpr (Type + 1 < std::variant_size_v<Variant>) {
        choose_type<Type + 1>(values, type);
    }
}

template <class T>
void send_piece(std::int64_t first, std::span<const T> values) {
    PartHead head{{}, false, first, values.size(), Piece(values).index()};
    Channel channel = send_part();
    channel.carry(head);
    channel.carry_bytes(
        std::as_writable_bytes(std::span(const_cast<T*>(values.data()), values.size())));
}

}  // namespace

void ImageJob::begin(const Grid& grid, bool has_geometry) {
    PartHead head{grid, has_geometry};
    send_part().carry(head);
}

void ImageJob::write(std::int64_t first, const Piece& piece) {
    constexpr std::size_t most = 1 << 16;
    std::visit(
        [&]<class T>(std::span<const T> values) {
            std::vector<std::int16_t> narrow(sizeof(T) > 2 ? std::min(values.size(), most) : 0);
            for (std::size_t at = 0; at < values.size(); at += most, first += most) {
                const std::span part = values.subspan(at, std::min(values.size() - at, most));
                if (sizeof(T) > 2 && convert_exactly(part, narrow.data())) {
                    send_piece<std::int16_t>(first, std::span(narrow).first(part.size()));
                } else {
                    send_piece(first, part);
                }
            }
        },
        piece);
}

void ImageJob::take_part(Channel& channel) {
    PartHead head;
    channel.carry(head);
    if (head.count == 0) {
        sink->begin(head.grid, head.has_geometry);
        return;
    }
    choose_type(part_, head.type);
    std::visit(
        [&](auto& values) {
            values.resize(head.count);
            channel.carry_bytes(std::as_writable_bytes(std::span(values)));
            sink->write(head.first, std::span(std::as_const(values)));
        },
        part_);
}

void carry_region(Channel& channel, MaskImage& mask) {
    constexpr std::int64_t block = 1 << 14;
    if (!channel.sends()) {
        mask.values = Mask(mask.grid.size);
    }
    const std::span bytes = std::as_writable_bytes(mask.values.values());
    const auto block_at = [&](std::int64_t first) {
        return bytes.subspan(first, std::min(block, std::ssize(bytes) - first));
    };
    for (std::int64_t first = 0;; first += block) {
        while (channel.sends() && first < std::ssize(bytes) && all_zero(block_at(first))) {
            first += block;
        }
        channel.carry(first);
        if (first >= std::ssize(bytes)) {
            return;
        }
        channel.carry_bytes(block_at(first));
    }
}

}  // namespace chasm::io
