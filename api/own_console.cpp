#include "api/own_console.h"

#include "base/json/fields.h"

namespace interlock::api {
namespace {

// The operator methods that a browser may call. Each checks the person's role itself.
constexpr std::string_view kExposed[] = {"whoami",
                                         "stop",
                                         "resume",
                                         "approvals.list",
                                         "approvals.show",
                                         "approvals.approve",
                                         "approvals.deny",
                                         "grants.list",
                                         "grants.revoke",
                                         "approvers.list",
                                         "approvers.revoke",
                                         "sessions.list",
                                         "sessions.timeline",
                                         "records.explain",
                                         "holds.list",
                                         "log.damage",
                                         "log.witnesses"};

}  // namespace

OwnConsole::OwnConsole(net::Loop& loop, engine::Engine& engine, Reviews& reviews, const Methods& methods,
                       console::Site site)
    : engine_(engine),
      tasks_(loop, engine, reviews),
      console_(loop, backend_of(methods), std::move(site)),
      subscription_(
          engine.events().subscribe([this](const Json& envelope) { console_.tell(record::from_json(envelope)); })) {}

console::Backend OwnConsole::backend_of(const Methods& methods) {
  console::Backend backend;
  backend.holder_of = [this](std::string_view key) { return engine_.roster().holder_of(key); };
  backend.is_stopping = [this] { return engine_.is_stopping(); };
  backend.run_task = std::bind_front(&BrowserTasks::run, &tasks_);
  backend.enrol = [this](uid_t issuer, const std::string& approver, const std::string& key, const std::string& label,
                         const Reply<Json>& reply) {
    engine::OperatorApi(engine_, {.user = issuer}).enrol_key({approver, key, "browser", label}, reply);
  };
  for (const std::string_view name : kExposed) {
    backend.methods.emplace(
        name, [method = methods.find(name)->second](const Json& params, const std::string& key,
                                                    const Reply<Json>& reply) { method(params, {.key = key}, reply); });
  }
  return backend;
}

net::Method OwnConsole::link_method() {
  return [this](const Json& params, const std::shared_ptr<net::Peer>& peer, const Reply<Json>& reply) {
    reply(make_link(params, peer->user()));
  };
}

// Enrolling checks the issuer's rights again. They are checked here so that nobody is handed a link that cannot work.
Result<Json> OwnConsole::make_link(const Json& params, uid_t issuer) {
  Fields fields(params);
  const std::string name = fields.name("as", Fields::Need::optional);
  TRY(fields.finish());
  if (console_.url().empty()) return unavailable("this daemon has no console; start it with --listen 127.0.0.1:PORT");
  TRY_SET(const Approver me, engine::OperatorApi(engine_, {.user = issuer}).known_as(engine::OperatorApi::kAnyRole));
  const std::string approver = name.empty() ? me.name : name;
  if (approver != me.name && !me.may("administer"))
    return invalid("only an administrator can make a link for somebody else");
  if (engine_.roster().named(approver) == nullptr)
    return invalid("nobody is enrolled as \"{}\"; add them with `interlock approvers add`", approver);
  return console_.make_link({issuer, approver});
}

}  // namespace interlock::api
