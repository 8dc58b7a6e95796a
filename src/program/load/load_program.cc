#include "program/load/load_program.h"

#include "base/status.h"
#include "program/command/command_program.h"
#include "program/plugin/plugin.h"
#include "program/python/python_program.h"

namespace millrace {

absl::StatusOr<Programs> LoadProgram(const ProgramSpec& spec) {
  if (spec.has_python()) return MakePythonProgram(spec.python());
  Programs programs;
  if (spec.has_commands()) {
    MR_ASSIGN_OR_RETURN(programs.emplace_back(),
                        MakeCommandProgram(spec.commands()));
    return programs;
  }
  MR_ASSIGN_OR_RETURN(programs, LoadPluginSteps(spec.plugin()));
  if (!spec.content_hash().empty() &&
      spec.content_hash() != programs[0]->identity().content_hash()) {
    return absl::FailedPreconditionError(
        "the plugin " + spec.plugin() +
        " is not the one that the job was started with");
  }
  return programs;
}

std::vector<ProgramIdentity> IdentitiesOf(const Programs& programs) {
  std::vector<ProgramIdentity> identities;
  for (const auto& program : programs)
    identities.push_back(program->identity());
  return identities;
}

}  // namespace millrace
