#include "api/operator/status_method.h"

#include <unistd.h>

#include "approvals/grants/grants.h"
#include "approvals/requests/requests.h"
#include "base/json/fields.h"
#include "engine/operator/operator_api.h"
#include "review/query/activity.h"

namespace interlock::api {
namespace {

Json console_view(const console::Site& site) {
  if (site.url.empty()) return {};
  Json view = Json::object({{"url", site.url}});
  // The daemon's own address follows the public one.
  for (const std::string& origin : site.origins) {
    const Result<Url> url = Url::parse(origin);
    if (url && url->endpoint.host.address()) view.set("address", url->endpoint.text());
  }
  return view;
}

Json settings_view(engine::Engine& engine) {
  const engine::Context& context = engine.context();
  const rules::Policy& policy = *context.policy;
  return Json::object(
      {{"version", INTERLOCK_VERSION},
       {"pid", ::getpid()},
       {"user", ::geteuid()},
       {"mode", policy.watch ? "watch" : "enforce"},
       {"policy", Json::object({{"file", context.policy_file}, {"hash", policy.hash}, {"rules", policy.rules.size()}})},
       {"limits", Json::object({{"seconds", policy.limits.seconds},
                                {"memory_mb", policy.limits.memory_mb},
                                {"processes", policy.limits.processes}})},
       {"stopped", context.stops->json()},
       {"sandboxes", engine.sandboxes().in_use()}});
}

Result<Json> with_counts(audit::Log& log, Json view) {
  TRY_SET(const Json activity, review::recent_activity(log.database()));
  TRY_SET(const auto pending, approvals::Requests(log.database()).pending(log.now(), 0, INT32_MAX));
  TRY_SET(const auto grants, approvals::Grants(log.database()).all());
  for (const auto& [key, value] : activity.members()) view.set(key, value);
  const auto is_live = [&](const approvals::Grant& grant) { return grant.until > log.now(); };
  return view.set("pending", pending.size()).set("grants", std::ranges::count_if(grants, is_live));
}

}  // namespace

net::Methods::mapped_type status_method(engine::Engine& engine, const console::Site& site) {
  return [&engine, console = console_view(site), started = format_time(wall_clock())](
             const Json& params, const std::shared_ptr<net::Peer>& peer, const Reply<Json>& reply) {
    if (const Result<void> right = Fields(params).finish(); !right) return reply(Failure(right.error()));
    const Result<Approver> who = engine::OperatorApi(engine, {peer->user()}).known_as(engine::OperatorApi::kAnyRole);
    if (!who) return reply(Failure(who.error()));
    const Json view = settings_view(engine).set("console", console).set("started", started);
    // It is wanted most when the log is in trouble.
    engine.journal().commit<Json>([view](audit::Log& log) { return with_counts(log, view); },
                                  [view, reply](const Result<Json>& whole) {
                                    reply(whole ? *whole : Json(view).set("log_error", whole.error().message));
                                  });
  };
}

}  // namespace interlock::api
