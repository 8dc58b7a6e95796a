#include "program/forms.h"

#include <fnmatch.h>

#include <algorithm>

namespace millrace {
namespace {

bool Fits(const Traits& traits, const StepSpec& spec) {
  return std::ranges::all_of(traits.when(), [&](const Setting& wanted) {
    const auto given =
        std::ranges::find(spec.settings(), wanted.name(), &Setting::name);
    return given != spec.settings().end() &&
           fnmatch(wanted.value().c_str(), given->value().c_str(), 0) == 0;
  });
}

template <typename Step, typename TraitsOf>
std::vector<Step> Choose(std::vector<Step> steps, const StepSpec& spec,
                         TraitsOf traits_of) {
  uint32_t form = 0;
  for (const Step& step : steps) {
    form = traits_of(step).form();
    if (Fits(traits_of(step), spec)) break;
  }
  std::erase_if(
      steps, [&](const Step& step) { return traits_of(step).form() != form; });
  return steps;
}

}  // namespace

Programs ChooseForm(Programs steps, const StepSpec& spec) {
  return Choose(std::move(steps), spec, [](const auto& step) -> const Traits& {
    return step->traits();
  });
}

std::vector<ProgramIdentity> ChooseForm(std::vector<ProgramIdentity> steps,
                                        const StepSpec& spec) {
  return Choose(std::move(steps), spec, [](const auto& step) -> const Traits& {
    return step.traits();
  });
}

}  // namespace millrace
