// Feeds bytes to the Gearman codec, and what it decodes to the job table.

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "gearman/protocol/protocol.h"
#include "gearman/server/admin.h"
#include "gearman/server/job_table.h"

namespace millrace::gearman {
namespace {

constexpr size_t kLargestBody = 1 << 10;

void Require(bool condition) {
  if (!condition) std::abort();
}

// A message encodes back to its bytes, and no part of it passes for a whole.
void CheckMessage(const Message& message, std::string_view bytes) {
  Require(message.size > 0 && message.size == bytes.size());
  for (const size_t cut : {bytes.size() / 2, bytes.size() - 1}) {
    Require(Decode(bytes.substr(0, cut), kLargestBody).kind ==
            Message::kIncomplete);
  }
  if (message.kind != Message::kPacket) return;
  const Packet& packet = message.packet;
  std::string encoded;
  Encode(packet.magic, packet.type, {packet.body}, encoded);
  Require(encoded == bytes && packet.body.ends_with(packet.last));
}

// Whatever a server sends, a client can decode.
void CheckReplies(JobTable& table) {
  while (Session* session = table.TakeNews()) {
    session->outbox.Release(table.batch_number());
    std::string sent;
    for (std::string_view part; !(part = session->outbox.Sendable()).empty();) {
      sent += part;
      table.MarkSent(*session, part.size());
    }
    for (std::string_view replies = sent; !replies.empty();) {
      const Message reply = Decode(replies, kLargestPacket);
      if (reply.kind == Message::kGarbage && replies[0] != '\0')
        break;  // Long.
      Require(reply.kind == Message::kPacket || reply.kind == Message::kLine);
      replies.remove_prefix(reply.size);
    }
  }
  Require(table.unsent_bytes() == 0);
  const ChangeBatch changes = table.TakeChanges();
  for (std::string_view records = changes.records; !records.empty();) {
    const auto record = ParseRecord(records);
    Require(record.has_value());
    records.remove_prefix(record->bytes.size());
  }
}

// Makes a well-formed packet of a type byte, a size byte and a body. Raw bytes
// alone would seldom get far into a conversation.
std::string TakeShorthand(std::string_view& bytes) {
  const auto type = static_cast<Type>(1 + static_cast<uint8_t>(bytes[0]) % 42);
  const std::string_view body = bytes.substr(2, bytes[1] & 0x7F);
  bytes.remove_prefix(2 + body.size());
  std::string packet;
  Encode(Magic::kRequest, type, {body}, packet);
  return packet;
}

// Before each message, a byte picks its sender, its form and what comes first.
void Converse(std::string_view bytes) {
  JobTable table({.handle_prefix = "", .tries = 3, .durable = true});
  std::array<Session, 4> sessions;
  for (Session& session : sessions) table.Connect(session);
  for (uint64_t seconds = 0; !bytes.empty();) {
    const uint8_t choice = bytes[0];
    bytes.remove_prefix(1);
    Session& session = sessions[choice % sessions.size()];
    seconds += (choice >> 2) & 1;
    table.Advance(Clock::time_point(std::chrono::seconds(seconds)), seconds);
    if (choice >= 0xF0) {
      table.Disconnect(session);
      table.Connect(session = Session());
    }

    const bool shorthand = (choice & 8) != 0 && bytes.size() >= 2;
    const std::string packet = shorthand ? TakeShorthand(bytes) : "";
    const std::string_view wire = shorthand ? packet : bytes;
    const Message message = Decode(wire, kLargestBody);
    if (message.size == 0) break;
    CheckMessage(message, wire.substr(0, message.size));
    if (message.kind == Message::kPacket) table.Handle(session, message.packet);
    if (message.kind == Message::kLine) {
      RunAdminCommand(message.line, {}, table, session);
    }
    CheckReplies(table);
    if (!shorthand) bytes.remove_prefix(message.size);
  }

  for (Session& session : sessions) table.Disconnect(session);
  size_t counted = 0;
  for (const auto& [name, function] : table.functions()) {
    Require(function->running == 0 && function->workers == 0);
    counted += function->total();
  }
  for (const Job* job : table.jobs().All()) Require(job->background());
  Require(counted == table.jobs().All().size());
}

}  // namespace
}  // namespace millrace::gearman

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  millrace::gearman::Converse(bytes);
  millrace::gearman::ParseRecord(bytes);
  return 0;
}
