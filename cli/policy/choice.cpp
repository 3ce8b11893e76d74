#include "cli/policy/choice.h"

#include "base/os/process.h"
#include "rules/load/load.h"

namespace interlock::cli {

Parameter policy_option() { return option("--policy", "FILE", "The policy (else the daemon's, else the home's)"); }

Result<PolicyPtr> chosen_policy(const Invocation& given, std::string& file) {
  file = given.text("--policy", given.home.policy_file());
  const Result<Json> live = given.has("--policy") ? Result<Json>(invalid("")) : given.ask("policy.show");
  if (!live) return rules::load_policy_file(file, !given.has("--policy"));
  file = (*live)["file"].string();
  // The files that it extends may have changed since the daemon read them.
  if (const Json* source = live->find("source")) return rules::load_recorded_policy(*source);
  return rules::load_policy((*live)["text"].string(), file);
}

rules::Places own_places(const Invocation& given, const std::string& policy_file) {
  return {.home = User::of(::geteuid()).home,
          .interlock = given.home.path,
          .policy = resolve_path(policy_file),
          .programs = programs_folder()};
}

}  // namespace interlock::cli
