#include "gearman/protocol/protocol.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace millrace::gearman {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kRequestMagic = "\0REQ"sv;
constexpr std::string_view kResponseMagic = "\0RES"sv;

// How many arguments each type has, ten types to a row.
constexpr std::array<uint8_t, 43> kArgumentCounts = {
    0, 1, 1, 0, 0, 0, 0, 3, 1, 0,  //
    0, 3, 3, 2, 1, 1, 1, 1, 3, 2,  //
    5, 3, 1, 2, 0, 2, 1, 1, 2, 2,  //
    0, 4, 3, 3, 3, 8, 4, 5, 5, 0,  //
    5, 1, 6};

struct Header {
  char magic[4];
  uint32_t type;  // Both are big-endian.
  uint32_t body_size;
};
static_assert(sizeof(Header) == kHeaderBytes);

bool SplitArguments(size_t count, Packet& packet) {
  if (count == 0) return true;
  std::string_view rest = packet.body;
  for (size_t i = 0; i + 1 < count; ++i) {
    const size_t end = rest.find('\0');
    if (end == std::string_view::npos) return false;
    packet.args[i] = rest.substr(0, end);
    rest.remove_prefix(end + 1);
  }
  packet.args[count - 1] = packet.last = rest;
  return true;
}

Message::Kind DecodeLine(std::string_view bytes, Message& message) {
  const size_t end = bytes.substr(0, kLongestLine).find('\n');
  if (end == std::string_view::npos) {
    return bytes.size() < kLongestLine ? Message::kIncomplete
                                       : Message::kGarbage;
  }
  message.size = end + 1;
  message.line = bytes.substr(0, end);
  if (message.line.ends_with('\r')) message.line.remove_suffix(1);
  return Message::kLine;
}

Message::Kind DecodePacket(std::string_view bytes, size_t largest_body,
                           Message& message) {
  const std::string_view magic = bytes.substr(0, kRequestMagic.size());
  if (!kRequestMagic.starts_with(magic) && !kResponseMagic.starts_with(magic)) {
    return Message::kGarbage;
  }
  if (bytes.size() < kHeaderBytes) return Message::kIncomplete;

  Header header;
  std::memcpy(&header, bytes.data(), sizeof header);
  const uint32_t type = ntohl(header.type);
  const size_t body_size = ntohl(header.body_size);
  if (type == 0 || type >= kArgumentCounts.size()) return Message::kGarbage;

  Packet& packet = message.packet;
  packet.magic = magic == kRequestMagic ? Magic::kRequest : Magic::kResponse;
  packet.type = static_cast<Type>(type);
  if (body_size > largest_body) return Message::kTooLarge;
  if (bytes.size() < kHeaderBytes + body_size) return Message::kIncomplete;
  message.size = kHeaderBytes + body_size;
  packet.body = bytes.substr(kHeaderBytes, body_size);
  return SplitArguments(kArgumentCounts[type], packet)
             ? Message::kPacket
             : Message::kTooFewArguments;
}

}  // namespace

Message Decode(std::string_view bytes, size_t largest_body) {
  Message message;
  if (!bytes.empty()) {
    message.kind = bytes[0] == '\0' ? DecodePacket(bytes, largest_body, message)
                                    : DecodeLine(bytes, message);
  }
  return message;
}

size_t EncodedSize(Arguments args) {
  size_t size = kHeaderBytes + std::max<size_t>(args.size(), 1) - 1;
  for (const std::string_view arg : args) size += arg.size();
  return size;
}

void Encode(Magic magic, Type type, Arguments args, std::string& out) {
  Header header = {.type = htonl(static_cast<uint32_t>(type)),
                   .body_size = htonl(EncodedSize(args) - kHeaderBytes)};
  (magic == Magic::kRequest ? kRequestMagic : kResponseMagic)
      .copy(header.magic, sizeof header.magic);
  out.append(reinterpret_cast<const char*>(&header), sizeof header);
  for (const std::string_view& arg : args) {
    if (&arg != args.begin()) out += '\0';
    out += arg;
  }
}

std::optional<uint64_t> LeadingNumber(std::string_view text) {
  uint64_t number = 0;
  const auto result =
      std::from_chars(text.data(), text.data() + text.size(), number);
  if (result.ec != std::errc()) return std::nullopt;
  return number;
}

}  // namespace millrace::gearman
