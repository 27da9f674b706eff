// All use of GDCM.

#include <fmt/format.h>
#include <gdcmPixmapReader.h>
#include <gdcmPrivateTag.h>
#include <gdcmSequenceOfItems.h>
#include <gdcmTrace.h>

#include <algorithm>
#include <fstream>
#include <regex>

#include "core/error.hpp"
#include "io/dicom/readers.hpp"
#include "io/library_messages.hpp"
#include "io/text.hpp"

namespace chasm::io::dicom {
namespace {

gdcm::Tag pixel_tag(std::uint16_t element = 0x0010) {
    return {0x7fe0, element};
}

std::string bytes_of(const gdcm::DataSet& data, const gdcm::Tag& tag) {
    const gdcm::ByteValue* value =
        data.FindDataElement(tag) ? data.GetDataElement(tag).GetByteValue() : nullptr;
    return value == nullptr || value->GetLength() == 0
               ? ""
               : std::string(value->GetPointer(), value->GetLength());
}

void add_private_values(const gdcm::DataSet& data, Item& item) {
    const std::string manufacturer = lower_case(item.text(Tag::manufacturer));
    for (const auto& [tag, creator, maker] :
         {std::tuple{Tag::siemens_b_value, "SIEMENS MR HEADER", ""},
          {Tag::ge_b_value, "GEMS_PARM_01", ""},
          {Tag::philips_b_value, "Philips Imaging DD 001", ""},
          {Tag::philips_scale, "Philips MR Imaging DD 001", ""},
          {Tag::ge_scan_date_time, "GEMS_PETD_01", "ge"},
          {Tag::siemens_decay_date_time, "SIEMENS MED PT", "siemens"},
          {Tag::philips_suv_scale, "Philips PET Private Group", "philips"},
          {Tag::philips_activity_scale, "Philips PET Private Group", "philips"}}) {
        const auto code = static_cast<std::uint32_t>(tag);
        if (const gdcm::PrivateTag own(code >> 16, code & 0xff, creator);
            data.FindDataElement(own)) {
            item.values[tag] = bytes_of(data, data.GetDataElement(own).GetTag());
        } else if (*maker != '\0' && manufacturer.starts_with(maker) &&
                   bytes_of(data, gdcm::Tag(code >> 16, 0x10)).empty()) {
            // Anonymizers keep what SUV needs, but not always its creator.
            item.values[tag] = bytes_of(data, gdcm::Tag(code));
        }
    }
}

Item item_of(const gdcm::DataSet& data, int depth) {
    Item item;
    for (const gdcm::DataElement& element : data.GetDES()) {
        const gdcm::Tag& tag = element.GetTag();
        const auto sequence = static_cast<Sequence>(tag.GetElementTag());
        if (tag.IsPrivate() || tag.GetGroup() > 0x5200 || element.IsEmpty()) {
            continue;
        }
        if (std::ranges::count(all_sequences, sequence) == 0) {
            item.values[static_cast<Tag>(tag.GetElementTag())] = bytes_of(data, tag);
            continue;
        }
        const gdcm::SmartPointer<gdcm::SequenceOfItems> items = element.GetValueAsSQ();
        for (std::size_t index = 1;
             depth < 4 && items.GetPointer() != nullptr && index <= items->GetNumberOfItems();
             ++index) {
            item.sequences[sequence].push_back(
                item_of(items->GetItem(index).GetNestedDataSet(), depth + 1));
        }
    }
    add_private_values(data, item);
    if (const gdcm::PrivateTag of_frame(0x2005, 0x0f, "Philips MR Imaging DD 005");
        depth < 4 && !item.has(Tag::philips_scale) && data.FindDataElement(of_frame)) {
        const gdcm::SmartPointer<gdcm::SequenceOfItems> items =
            data.GetDataElement(of_frame).GetValueAsSQ();
        if (items.GetPointer() != nullptr && items->GetNumberOfItems() > 0) {
            add_private_values(items->GetItem(1).GetNestedDataSet(), item);
        }
    }
    return item;
}

/// Names the transfer syntax if that, and not damage, is what GDCM gave up on.
void require_read(bool succeeded, const std::filesystem::path& path) {
    if (succeeded) {
        return;
    }
    const std::string opening = opening_of(path, 1024);
    std::smatch found;
    std::regex_search(opening, found, std::regex(R"(\x02\x00\x10\x00UI[\s\S]{2}([0-9.]{1,64}))"));
    for (const auto& [ending, name] :
         {std::pair{R"(4\.20[1-5])", "High-Throughput JPEG 2000 (HTJ2K)"},
          {R"(4\.11[0-2])", "JPEG XL"},
          {R"(4\.10[0-8](\.1)?)", "MPEG or HEVC video"},
          {R"(4\.9[45])", "JPIP"}}) {
        if (std::regex_match(found.str(1),
                             std::regex(std::string(R"(1\.2\.840\.10008\.1\.2\.)") + ending))) {
            throw Error(fmt::format(
                "it is encoded as {}, which chasm cannot decode; export it without compression",
                name));
        }
    }
    if (found.length(1) > 0 &&
        gdcm::TransferSyntax::GetTSType(found.str(1).c_str()) == gdcm::TransferSyntax::TS_END) {
        throw Error(
            fmt::format("it has the transfer syntax {}, which chasm cannot decode; export it "
                        "without compression",
                        found.str(1)));
    }
    throw Error(unreadable_because("GDCM cannot parse or decode it"));
}

void read_up_to_pixels(gdcm::Reader& reader, std::istream& stream,
                       const std::filesystem::path& path) {
    // Its warnings are about its own workarounds, and about attributes that we apply.
    gdcm::Trace::WarningOff();
    reader.SetStream(stream);
    require_read(reader.ReadUpToTag(pixel_tag(), {pixel_tag()}), path);
}

const gdcm::TransferSyntax& syntax_of(const gdcm::Reader& reader) {
    return reader.GetFile().GetHeader().GetDataSetTransferSyntax();
}

bool ends_in_pixels(const gdcm::Reader& reader, const std::istream& stream,
                    const std::filesystem::path& path) {
    if (const auto& elements = reader.GetFile().GetDataSet().GetDES();
        !elements.empty() && elements.rbegin()->GetTag().GetGroup() == 0x7fe0 &&
        elements.rbegin()->GetTag().GetElement() > 0) {
        return true;
    }
    if (!syntax_of(reader).IsEncoded()) {
        return stream.good();
    }
    // The end of a deflated file says nothing about the end of its data.
    gdcm::Reader whole;
    whole.SetFileName(path.string().c_str());
    return !whole.Read() || whole.GetFile().GetDataSet().FindDataElement(pixel_tag());
}

/// GDCM would fill a truncated file up with zeros.
void check_whole(const gdcm::Reader& reader, const std::filesystem::path& path, double bytes) {
    const gdcm::TransferSyntax& syntax = syntax_of(reader);
    const std::size_t size = std::filesystem::file_size(path);
    const std::size_t start = std::min(reader.GetStreamCurrentPosition(), size);
    bool whole = static_cast<double>(size - start) >= bytes;
    if (syntax.IsEncapsulated()) {
        whole = opening_of(path, size).find("\xfe\xff\xdd\xe0", start) != std::string::npos;
    } else if (syntax.IsEncoded()) {
        whole = static_cast<double>(size) * 1032 >= bytes;
    }
    if (!whole) {
        throw Error("it is too short for its pixels, so it is truncated; copy or export it again");
    }
}

/// Reads the pixels of any class of object. GDCM's own refuses those that are newer than itself.
struct AnyPixmapReader final : gdcm::PixmapReader {
    bool Read() override {
        if (!Reader::Read()) {  // NOLINT(bugprone-parent-virtual-call): the parent is what refuses
            return false;
        }
        GetPixmap().SetTransferSyntax(syntax_of(*this));
        gdcm::MediaStorage kind;
        kind.SetFromFile(GetFile());
        return ReadImage(
            gdcm::MediaStorage::IsImage(kind)
                ? kind
                : gdcm::MediaStorage(gdcm::MediaStorage::SecondaryCaptureImageStorage));
    }
};

/// From frames that hold `planes` planes of `pixels` values each, to values side by side. `order`
/// gives a plane's place among them.
template <class Order>
std::string interleaved(const std::string& bytes, std::size_t pixels, std::size_t planes,
                        std::size_t value_bytes, const Order& order) {
    std::string result = bytes;
    for (std::size_t at = 0; at < bytes.size() / value_bytes; ++at) {
        const std::size_t pixel = at / (planes * pixels) * pixels + at % pixels;
        std::copy_n(&bytes[at * value_bytes], value_bytes,
                    &result[(pixel * planes + order(at / pixels % planes)) * value_bytes]);
    }
    return result;
}

std::string decode(const std::filesystem::path& path, const Item& header, Palette palette) {
    AnyPixmapReader reader;
    reader.SetFileName(path.string().c_str());
    require_read(reader.Read(), path);
    gdcm::Pixmap& pixmap = reader.GetPixmap();
    const std::size_t sample = pixmap.GetPixelFormat().GetBitsAllocated() / 8;
    const std::size_t pixels = std::size_t{pixmap.GetRows()} * pixmap.GetColumns();
    // GDCM shuffles RLE's planes of bytes for deep colors, so it gets them as one tall gray
    // picture.
    const bool byte_planes = syntax_of(reader) == gdcm::TransferSyntax::RLELossless && sample > 1 &&
                             pixmap.GetPixelFormat().GetSamplesPerPixel() == 3;
    if (byte_planes) {
        pixmap.SetPlanarConfiguration(0);
        pixmap.SetPixelFormat(gdcm::PixelFormat::UINT8);
        pixmap.SetPhotometricInterpretation(gdcm::PhotometricInterpretation::MONOCHROME2);
        pixmap.SetRows(static_cast<unsigned>(3 * sample * pixmap.GetRows()));
    }
    std::string bytes(pixmap.GetBufferLength(), '\0');
    require_read(pixmap.GetBuffer(bytes.data()), path);
    if (byte_planes) {
        // Each sample's highest byte comes first.
        return interleaved(bytes, pixels, 3 * sample, 1,
                           [=](std::size_t plane) { return plane ^ (sample - 1); });
    }
    if (header.text(Tag::photometric) == "PALETTE COLOR" && palette == Palette::colors) {
        std::string colors(3 * bytes.size(), '\0');
        require_read(
            pixmap.GetLUT().Decode(colors.data(), colors.size(), bytes.data(), bytes.size()), path);
        return colors;
    }
    return pixmap.GetPlanarConfiguration() == 0
               ? bytes
               : interleaved(bytes, pixels, 3, sample, std::identity{});
}

}  // namespace

bool is_dicom_file(const std::filesystem::path& path) {
    const std::string opening = opening_of(path, 512);
    const bool first_tag = opening.size() >= 132 && (opening[0] == 2 || opening[0] == 8) &&
                           opening[1] == 0 && opening[3] == 0 && opening[2] >= 0 &&
                           opening[2] <= 0x18;
    return (opening.size() >= 132 && opening.substr(128, 4) == "DICM") ||
           (first_tag && opening.find("1.2.840.10008") != std::string::npos);
}

FileHeader read_header(const std::filesystem::path& path) {
    std::ifstream stream(path, std::ios::binary);
    gdcm::Reader reader;
    read_up_to_pixels(reader, stream, path);
    FileHeader header{item_of(reader.GetFile().GetDataSet(), 0),
                      ends_in_pixels(reader, stream, path)};
    header.attributes.values.try_emplace(Tag::sop_class,
                                         bytes_of(reader.GetFile().GetHeader(), {0x0002, 0x0002}));
    return header;
}

Pixels read_pixels(const std::filesystem::path& path, const Item& header, Palette palette) {
    std::ifstream stream(path, std::ios::binary);
    gdcm::Reader reader;
    read_up_to_pixels(reader, stream, path);
    for (const std::uint16_t floating : {0x0008, 0x0009}) {
        if (reader.GetFile().GetDataSet().FindDataElement(pixel_tag(floating))) {
            return {bytes_of(reader.GetFile().GetDataSet(), pixel_tag(floating)), true};
        }
    }
    const int bits = header.word(Tag::bits_allocated);
    check_whole(reader, path,
                1.0 * header.word(Tag::rows) * header.word(Tag::columns) *
                    static_cast<double>(frame_count(header)) * bits / 8 *
                    (header.text(Tag::photometric) == "RGB" ? 3 : 1));
    if (bits != 1) {
        return {decode(path, header, palette)};
    }
    // GDCM would align each row of bits to a byte.
    gdcm::Reader whole;
    whole.SetFileName(path.string().c_str());
    require_read(whole.Read(), path);
    return {bytes_of(whole.GetFile().GetDataSet(), pixel_tag())};
}

}  // namespace chasm::io::dicom
