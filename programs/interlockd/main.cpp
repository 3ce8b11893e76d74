// interlockd: the daemon. `interlock serve` reads the command line and executes this with the options as one JSON
// object.

#include <grp.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "api/methods.h"
#include "api/monitor.h"
#include "api/operator/identity_methods.h"
#include "api/operator/key_methods.h"
#include "api/operator/log_methods.h"
#include "api/operator/notify_methods.h"
#include "api/operator/secret_methods.h"
#include "api/operator/status_method.h"
#include "api/operator/storage_methods.h"
#include "api/own_console.h"
#include "base/os/diagnostics.h"
#include "base/text/path.h"
#include "engine/operator/operator_api.h"
#include "engine/services/indexer.h"
#include "model/home.h"
#include "rules/load/load.h"

namespace interlock::api {
namespace {

using Callers = net::RpcServer::Callers;

// Time for the last answers to be written to their clients.
constexpr Millis kLastWords = 20;

void prepare_process() {
  ::umask(077);
  // A client that vanishes and a file-size limit are errors to handle, not reasons to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

Result<void> protect(const Home& home, mode_t mode) {
  if (::chmod(home.path.c_str(), mode) != 0) return system_failure("protect", home.path);
  return {};
}

Result<void> prepare_home(const Home& home) {
  TRY(make_folders(home.path));
  struct stat status{};
  if (::stat(home.path.c_str(), &status) != 0) return system_failure("use", home.path);
  if (status.st_uid != ::geteuid() || (status.st_mode & S_ISVTX) != 0) {
    return unavailable("{} is not this user's own folder; choose one that is with --home", home.path);
  }
  // Others keep their way through for now, since a daemon that they use may have this home.
  return protect(home, (status.st_mode & 011) | 0700);
}

Result<std::optional<gid_t>> find_group(const std::string& name) {
  if (name.empty()) return std::optional<gid_t>();
  const group* entry = ::getgrnam(name.c_str());
  if (entry == nullptr) return invalid("there is no group \"{}\"", name);
  return std::optional(entry->gr_gid);
}

// Without an address, no socket.
Result<Fd> listen_for_metrics(const std::string& address) {
  if (address.empty()) return Fd();
  TRY_SET(const Endpoint endpoint, Endpoint::parse(address));
  Result<net::ListeningSocket> listening = net::listen_tcp(endpoint);
  if (!listening) return unavailable("{}; choose another address with --metrics", listening.error().message);
  diagnose(Severity::info, "metrics", fmt::format("metrics are at http://{}/metrics", listening->endpoint.text()));
  return std::move(listening->socket);
}

// The stop must be the last record, or the next start would take it for a crash.
net::Methods until_stop(const engine::Engine& engine, net::Methods methods) {
  for (auto& entry : methods) {
    entry.second = [&engine, method = std::move(entry.second)](
                       const Json& params, const std::shared_ptr<net::Peer>& peer, const Reply<Json>& reply) {
      engine.is_stopping() ? reply(unavailable("the daemon is shutting down")) : method(params, peer, reply);
    };
  }
  return methods;
}

Result<void> serve(const Json& options, const Home& home, const engine::Context& context) {
  TRY_SET(const std::optional<gid_t> group, find_group(options["agent_group"].string()));
  if (group && ::geteuid() != 0)
    return invalid("--agent-group needs root, since each caller's commands run as that caller");
  TRY_SET(const std::optional<gid_t> operator_group, find_group(options["operator_group"].string()));
  TRY(prepare_home(home));
  // Before the log is opened, so that a bad address leaves no start without a stop in it.
  TRY_SET(console::Site site, console::Site::claim(codec::read<console::Site::Options>(options), home.path));
  TRY_SET(Fd for_metrics, listen_for_metrics(options["metrics"].string()));
  TRY(audit::check_key_service_region(home.path, context.policy->region));

  net::Loop loop;
  std::function<void(int)> on_signal;
  loop.on_signals({SIGTERM, SIGINT, SIGHUP}, [&](int number) { on_signal(number); });

  TRY_SET(const auto engine,
          engine::Engine::start(loop, {context, INTERLOCK_VERSION, options["heartbeat"].integer() * kSecond}));
  TRY(protect(home, group || operator_group ? 0711 : 0700));
  const engine::Indexer indexer(home.path);
  Reviews reviews(loop, *engine);
  engine::Notifier notifier(loop, *engine, site.url);
  for (const std::string& remark : site.remarks) diagnose(Severity::info, "console", remark);
  const auto status = status_method(*engine, site);
  engine::Witnesses witnesses(loop, *engine);
  OwnConsole::Methods for_browsers = operator_table(*engine);
  for_browsers["log.witnesses"] = witnesses_method(*engine, witnesses);
  for_browsers["log.damage"] = std::bind_front(&Reviews::tell_damage, &reviews);
  OwnConsole console(loop, *engine, reviews, for_browsers, std::move(site));
  net::Methods desk = with_notify_methods(*engine, notifier, operator_methods(*engine, reviews));
  desk = with_log_methods(*engine, witnesses, std::move(desk));
  engine::AgentKeeper keeper(loop, *engine);
  desk = with_identity_methods(*engine, keeper, std::move(desk));
  desk = with_secret_methods(*engine, std::move(desk));
  desk = with_storage_methods(*engine, std::move(desk));
  engine::KeyKeeper key_keeper(loop, *engine);
  desk = with_key_methods(*engine, key_keeper, std::move(desk));
  Monitor monitor(loop, *engine, std::move(for_metrics));
  desk = monitor.with_methods(std::move(desk));
  desk["status"] = status;
  desk["console.link"] = console.link_method();
  TRY_SET(const auto operators, net::RpcServer::open(loop, home.operator_socket(), until_stop(*engine, desk),
                                                     Callers{operator_group.has_value(), operator_group}));
  // `interlock stop` leaves only a mark for as long as that socket is not there.
  for (const auto& [agent, stop] : engine::Stops::load(home.path).agents) {
    if (!engine->context().stops->agents.contains(agent)) engine->halt(agent, stop, [](const Result<Json>&) {});
  }
  TRY_SET(const auto agents,
          net::RpcServer::open(loop, home.agent_socket(),
                               until_stop(*engine, agent_methods(*engine, options["default_agent"].boolean())),
                               Callers{::geteuid() == 0, group}));
  diagnose(Severity::info, "serving",
           fmt::format("serving {} with {} rules{}", home.agent_socket(), context.policy->rules.size(),
                       context.policy->watch ? ", in watch mode: nothing is held" : ""));

  net::Timer last_words(loop);
  on_signal = [&](int number) {
    if (engine->is_stopping()) return;
    if (number == SIGHUP) {
      return engine::OperatorApi(*engine, {::geteuid()}).reload_policy([](const Result<Json>& done) {
        diagnose(done ? Severity::info : Severity::error, "reload",
                 done ? "the policy was reloaded" : done.error().message);
      });
    }
    agents->stop_accepting();
    operators->stop_accepting();
    engine->stop([&](const Result<void>& result) {
      // The journal's thread may be stuck on the disk, and could then not be waited for.
      if (!result) {
        diagnose(Severity::error, "exit", result.error().message);
        ::_exit(3);
      }
      witnesses.finish([&] { last_words.set(kLastWords, [&] { loop.stop(); }); });
    });
  };
  loop.run();
  return {};
}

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
  const Result<void> served = api::serve(*options, home, {*policy, home.path, file});
  if (!served) diagnose(Severity::error, "exit", served.error().message);
  return served ? 0 : 3;
}
