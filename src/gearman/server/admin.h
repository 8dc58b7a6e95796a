// The text commands that gearadmin and monitoring tools send.

#ifndef MILLRACE_GEARMAN_SERVER_ADMIN_H_
#define MILLRACE_GEARMAN_SERVER_ADMIN_H_

#include <string>
#include <string_view>

#include "gearman/server/job_table.h"

namespace millrace::gearman {

// What the commands tell about the server.
struct ServerFacts {
  int pid = 0;
  std::string verbose;
};

// Does what `line` says, and sends the whole reply at once: gearadmin takes a
// pause for the end.
void RunAdminCommand(std::string_view line, const ServerFacts& facts,
                     JobTable& table, Session& session);

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_SERVER_ADMIN_H_
