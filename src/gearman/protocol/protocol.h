// The Gearman wire format: binary packets and lines of admin text.

#ifndef MILLRACE_GEARMAN_PROTOCOL_PROTOCOL_H_
#define MILLRACE_GEARMAN_PROTOCOL_PROTOCOL_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace millrace::gearman {

inline constexpr uint16_t kDefaultPort = 4730;
inline constexpr size_t kHeaderBytes = 12;
inline constexpr size_t kLargestPacket = 1 << 30;  // Whatever the options say.
inline constexpr size_t kLongestLine = 16 << 10;
inline constexpr size_t kLongestFunction = 8 << 10;
inline constexpr size_t kLongestUnique = 64;  // And the longest reducer name.

// Our one extension. A client that sets this option gets a WORK_WARNING with
// this text when its job starts over, which voids any WORK_DATA so far.
inline constexpr std::string_view kRestartOption = "millrace-restart";

enum class Type : uint32_t {
  kCanDo = 1,
  kCantDo = 2,
  kResetAbilities = 3,
  kPreSleep = 4,
  kNoop = 6,
  kSubmitJob = 7,
  kJobCreated = 8,
  kGrabJob = 9,
  kNoJob = 10,
  kJobAssign = 11,
  kWorkStatus = 12,
  kWorkComplete = 13,
  kWorkFail = 14,
  kGetStatus = 15,
  kEchoReq = 16,
  kEchoRes = 17,
  kSubmitJobBg = 18,
  kError = 19,
  kStatusRes = 20,
  kSubmitJobHigh = 21,
  kSetClientId = 22,
  kCanDoTimeout = 23,
  kAllYours = 24,
  kWorkException = 25,
  kOptionReq = 26,
  kOptionRes = 27,
  kWorkData = 28,
  kWorkWarning = 29,
  kGrabJobUniq = 30,
  kJobAssignUniq = 31,
  kSubmitJobHighBg = 32,
  kSubmitJobLow = 33,
  kSubmitJobLowBg = 34,
  kSubmitJobSched = 35,
  kSubmitJobEpoch = 36,
  kSubmitReduceJob = 37,
  kSubmitReduceJobBg = 38,
  kGrabJobAll = 39,
  kJobAssignAll = 40,
  kGetStatusUnique = 41,
  kStatusResUnique = 42,
};

enum class Magic { kRequest, kResponse };

// Its views point into the bytes that it was decoded from.
struct Packet {
  Magic magic = Magic::kRequest;
  Type type = {};
  std::string_view body;
  std::array<std::string_view, 8> args;  // As many as the type has.
  std::string_view last;                 // The last of them: the payload.
};

// What a stream of bytes starts with.
struct Message {
  enum Kind {
    kIncomplete,
    kPacket,
    kLine,
    kTooFewArguments,
    // After these two the stream cannot be followed.
    kTooLarge,  // packet.type is set.
    kGarbage,
  };
  Kind kind = kIncomplete;
  size_t size = 0;  // The bytes that it takes up.
  Packet packet;
  std::string_view line;  // Without its LF or CRLF.
};

Message Decode(std::string_view bytes, size_t largest_body);

using Arguments = std::initializer_list<std::string_view>;

size_t EncodedSize(Arguments args);
// Appends a packet to `out`. Only the last argument may hold a NUL.
void Encode(Magic magic, Type type, Arguments args, std::string& out);

// The decimal number that `text` starts with.
std::optional<uint64_t> LeadingNumber(std::string_view text);

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_PROTOCOL_PROTOCOL_H_
