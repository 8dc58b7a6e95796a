#include "rpc/address.h"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/places.h"
#include "support/files.h"

namespace millrace {
namespace {

using ::testing::HasSubstr;

class AddressTest : public ::testing::Test {
 protected:
  AddressTest() {
    mkdir(folder_.c_str(), 0700);
    address_.set_job_id("job");
    address_.set_endpoint("socket");
    address_.set_certificate("two\nlines\n");
  }

  std::string Error() const {
    return MessageOf(ReadAddress(Places(dir_.path())).status());
  }

  const TempDir dir_;
  const std::string folder_ = Places(dir_.path()).state();
  JobAddress address_;
};

TEST_F(AddressTest, OnlyItsOwnerCanReadIt) {
  EXPECT_TRUE(absl::IsNotFound(ReadAddress(Places(dir_.path())).status()));
  ASSERT_OK(WriteAddress(Places(dir_.path()), address_));
  EXPECT_EQ(ReadAddress(Places(dir_.path())).value().certificate(),
            "two\nlines\n");
  struct stat info;
  ASSERT_EQ(stat(AddressPath(Places(dir_.path())).c_str(), &info), 0);
  EXPECT_EQ(info.st_mode & 0777, 0600);
}

TEST_F(AddressTest, RefusesANewerVersionAndDamage) {
  dir_.Write(".millrace/address", "version: 2\nroute { via: 1 }\n");
  EXPECT_THAT(Error(), HasSubstr("version 2, from a newer Millrace"));
  for (const char* text : {"", "version: 1", "\xff\xfe"}) {
    dir_.Write(".millrace/address", text);
    EXPECT_THAT(Error(), HasSubstr("address is damaged"));
  }
}

TEST_F(AddressTest, RefusesALink) {
  ASSERT_OK(WriteAddress(Places(dir_.path()), address_));
  ASSERT_EQ(rename(folder_.c_str(), dir_.Path("elsewhere").c_str()), 0);
  ASSERT_EQ(symlink("elsewhere", folder_.c_str()), 0);
  EXPECT_THAT(Error(), HasSubstr(".millrace: it is a link"));
}

TEST_F(AddressTest, RefusesAFolderThatOthersCanWriteTo) {
  ASSERT_OK(WriteAddress(Places(dir_.path()), address_));
  ASSERT_EQ(chmod(folder_.c_str(), 0777), 0);
  EXPECT_THAT(Error(), HasSubstr("other users can write to it"));
}

TEST_F(AddressTest, RefusesAnotherUsersFolder) {
  ASSERT_OK(WriteAddress(Places(dir_.path()), address_));
  if (chown(folder_.c_str(), geteuid() + 1, -1) != 0) {
    GTEST_SKIP() << "only root can give a folder away";
  }
  EXPECT_THAT(Error(), HasSubstr("it belongs to another user"));
}

}  // namespace
}  // namespace millrace
