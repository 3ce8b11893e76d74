#include "api/operator/log_methods.h"

#include "audit/witness/witnessing.h"
#include "base/json/fields.h"
#include "engine/operator/operator_api.h"

namespace interlock::api {
namespace {

constexpr size_t kMaxAlarmNote = 4096;

net::Methods::mapped_type administering(engine::Engine& engine, engine::OperatorApi::Work (*read)(Fields&)) {
  return [&engine, read](const Json& params, const std::shared_ptr<net::Peer>& peer, const Reply<Json>& reply) {
    Fields fields(params);
    engine::OperatorApi::Work work = read(fields);
    if (const Result<void> right = fields.finish(); !right) return reply(Failure(right.error()));
    engine::OperatorApi(engine, {peer->user()}).as("administer", std::move(work), reply);
  };
}

engine::OperatorApi::Work read_rotation(Fields& fields) {
  return [prepare = fields.flag("prepare")](audit::Log& log, const Approver& by) {
    return log.change_key(prepare, Json::object({{"by", by.name}}));
  };
}

engine::OperatorApi::Work read_clearing(Fields& fields) {
  const std::optional<int64_t> alarm = fields.integer("record", 0, INT64_MAX);
  const std::string why = fields.text("why", Fields::Need::required);
  if (!alarm) fields.reject("\"record\" is missing");
  if (trim(why).empty() || why.size() > kMaxAlarmNote)
    fields.reject(fmt::format("say why, in 1 to {} bytes", kMaxAlarmNote));
  return [alarm = alarm.value_or(0), why](audit::Log& log, const Approver& by) -> Result<Json> {
    TRY_SET(const int64_t record, audit::clear_alarm(log, alarm, by.name, why));
    return Json::object({{"record", record}});
  };
}

}  // namespace

OperatorMethod witnesses_method(engine::Engine& engine, engine::Witnesses& witnesses) {
  return [&engine, &witnesses](const Json& params, const engine::Operator& caller, const Reply<Json>& reply) {
    Fields fields(params);
    const bool send = fields.flag("send");
    if (const Result<void> right = fields.finish(); !right) return reply(Failure(right.error()));
    const Result<Approver> who = engine::OperatorApi(engine, caller).known_as(engine::OperatorApi::kAnyRole);
    if (!who) return reply(Failure(who.error()));
    send ? witnesses.send([&witnesses, reply] { witnesses.status(reply); }) : witnesses.status(reply);
  };
}

net::Methods with_log_methods(engine::Engine& engine, engine::Witnesses& witnesses, net::Methods methods) {
  methods["log.rotate_key"] = administering(engine, read_rotation);
  methods["log.clear_alarm"] = administering(engine, read_clearing);
  methods["log.witnesses"] = [method = witnesses_method(engine, witnesses)](
                                 const Json& params, const std::shared_ptr<net::Peer>& peer, const Reply<Json>& reply) {
    method(params, {peer->user()}, reply);
  };
  return methods;
}

}  // namespace interlock::api
