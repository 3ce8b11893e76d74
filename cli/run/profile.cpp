#include "cli/run/profile.h"

#include "adapters/agent_token.h"
#include "base/crypto/crypto.h"
#include "base/os/process.h"
#include "base/text/path.h"
#include "setup/profiles/profile.h"

namespace interlock::cli {
namespace {

constexpr int64_t kAgentWaitSeconds = 300;
constexpr int64_t kLongestAgentWaitSeconds = 86400;

}  // namespace

Result<void> add_profile(const Invocation& given, Json& params) {
  Strings argv = params["argv"].strings();
  // Under a system daemon, the home is not this user's to write.
  const Strings folders = {environment_variable("HOME") + "/.interlock/profiles", given.home.path + "/profiles"};
  TRY_SET(const std::optional<setup::AgentDescription> agent, setup::find_description(argv.at(0), folders));
  if (!agent) return {};
  TRY_SET(const std::string token, adapters::agent_token());
  if (given.has("--storage") || !token.empty()) {
    complain("{} gets none of your settings or keys here, and its tool calls are not judged one by one", agent->title);
    return {};
  }
  if (find_program(argv[0]).empty()) return invalid("{} is not on your PATH; install {} first", argv[0], agent->title);
  TRY_SET(const int64_t wait, given.number("--wait", kAgentWaitSeconds, kLongestAgentWaitSeconds));
  const std::string workspace = (params.find("workspace") != nullptr ? params["workspace"] : params["cwd"]).string();
  TRY_SET(const AgentProfile profile, setup::profile_for(*agent, {argv[0], workspace, wait}));
  argv.insert(argv.begin() + 1, agent->arguments.begin(), agent->arguments.end());
  params.set("argv", argv).set("profile", codec::write(profile)).set("lasting", true);
  // Each start is clean, and a conversation that is resumed brings its own labels.
  if (!given.has("--session")) params.set("session", fmt::format("{}-{}", shorten(agent->name, 32), random_id(6)));
  return {};
}

}  // namespace interlock::cli
