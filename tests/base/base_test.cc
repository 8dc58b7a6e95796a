// The helpers in base that no other folder's tests pin down.

#include <gtest/gtest.h>

#include "base/host_port.h"
#include "base/log.h"

namespace millrace {
namespace {

TEST(HostPortTest, NeedsBothPartsUnlessTheyHaveDefaults) {
  EXPECT_EQ(HostPort::Parse("node1:0").value().host, "node1");
  EXPECT_EQ(HostPort::Parse("[::1]:65535").value().host, "::1");
  EXPECT_EQ(HostPort::Parse("[::1]:65535").value().ToString(), "[::1]:65535");
  for (const char* bad :
       {"", "a", "7000", ":7000", "a:", "a:65536", "a:-1", "::1:80"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(HostPort::Parse(bad).status())) << bad;
  }
  EXPECT_EQ(HostPort::Parse("7000", "h", 1).value().ToString(), "h:7000");
  EXPECT_EQ(HostPort::Parse("node1", "h", 1).value().ToString(), "node1:1");
  EXPECT_EQ(HostPort::Parse("[::1]", "h", 1).value().ToString(), "[::1]:1");
}

TEST(PrintableTest, KeepsTextAndEscapesTheRest) {
  EXPECT_EQ(Printable("né\t\x1b[2J\xC2\x9B\xFF\n"),
            "né\t\\x1b[2J\\xc2\\x9b\\xff\n");
}

}  // namespace
}  // namespace millrace
