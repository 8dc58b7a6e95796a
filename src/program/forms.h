// A plugin may have several forms, of which a job's settings choose one.

#ifndef MILLRACE_PROGRAM_FORMS_H_
#define MILLRACE_PROGRAM_FORMS_H_

#include <vector>

#include "program/program.h"
#include "proto/job.pb.h"

namespace millrace {

// Each takes the steps of all the forms, and leaves those of the first that
// fits.
Programs ChooseForm(Programs steps, const StepSpec& spec);
std::vector<ProgramIdentity> ChooseForm(std::vector<ProgramIdentity> steps,
                                        const StepSpec& spec);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_FORMS_H_
