// interlockd: the daemon. `interlock serve` reads the command line and executes this with the options as one JSON
// object.

#include "api/daemon/daemon.h"
#include "api/daemon/host.h"
#include "base/os/diagnostics.h"
#include "base/text/path.h"
#include "engine/retention/erasure.h"
#include "rules/load/load.h"

namespace interlock::api {
namespace {

// For `interlock audit erase` while no daemon runs. The answer goes to stdout.
int erase_alone(const Home& home, const Json& params) {
  const std::optional<int64_t> user = params["user"].is_null() ? std::nullopt : std::optional(params["user"].integer());
  const Result<Json> done = engine::erase_without_daemon(
      home.path, {params["session"].string(), params["agent"].string(), user}, params["why"].string());
  fmt::print("{}\n", (done ? *done : Json::object({{"error", done.error().message}})).dump());
  return done ? 0 : 3;
}

}  // namespace
}  // namespace interlock::api

int main(int argc, char** argv) {
  using namespace interlock;
  const Result<Json> options = Json::parse(argc == 2 ? argv[1] : "");
  if (!options) {
    diagnose(Severity::error, "exit", "start the daemon with `interlock serve`");
    return 2;
  }
  api::prepare_process();
  if ((*options)["json_log"].boolean()) write_diagnostics_as_json();
  const Home home{(*options)["home"].string()};
  if (const Json* erasure = options->find("erase")) return api::erase_alone(home, *erasure);
  const std::string& given = (*options)["policy"].string();
  const auto policy = rules::load_policy_file(given.empty() ? home.policy_file() : given, given.empty());
  if (!policy) {
    diagnose(Severity::error, "exit", policy.error().message);
    return policy.error().kind == Error::Kind::invalid ? 1 : 3;
  }
  // A link is left as it is, so that a reload follows it to wherever it leads by then.
  const std::string file = given.empty() ? home.policy_file() : normal_path(join_path(current_folder(), given));
  const Result<void> served = api::serve(codec::read<api::DaemonOptions>(*options), home, {*policy, home.path, file});
  if (!served) diagnose(Severity::error, "exit", served.error().message);
  return served ? 0 : 3;
}
