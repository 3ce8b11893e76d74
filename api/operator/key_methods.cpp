#include "api/operator/key_methods.h"

#include "audit/write/master_change.h"
#include "base/json/fields.h"
#include "engine/operator/operator_api.h"

namespace interlock::api {
namespace {

// Who is to keep the new key. Naming a service runs nothing that the daemon's own user has not trusted.
Result<std::optional<audit::KeyService>> wanted_service(const Json& params, const std::string& home) {
  Fields fields(params);
  const Json& service = fields.object("service", Fields::Need::optional);
  const bool is_local = fields.flag("local");
  if (is_local && !service.is_null()) fields.reject(R"(give "service" or "local", not both)");
  TRY(fields.finish());
  if (is_local) return std::optional<audit::KeyService>();
  if (!service.is_null()) {
    TRY_SET(audit::KeyService named, audit::KeyService::from_json(service));
    return std::optional(std::move(named));
  }
  TRY_SET(const audit::MasterFile file, audit::MasterFile::read(home));
  return file.service;
}

}  // namespace

net::Methods with_key_methods(engine::Engine& engine, engine::KeyKeeper& keeper, net::Methods methods) {
  using Peer = std::shared_ptr<net::Peer>;
  methods["keys.show"] = [&engine](const Json& params, const Peer& peer, const Reply<Json>& reply) {
    if (const Result<void> right = Fields(params).finish(); !right) return reply(Failure(right.error()));
    const auto describe = [home = engine.context().home](audit::Log&, const Approver&) {
      return audit::describe_keys(home);
    };
    engine::OperatorApi(engine, {peer->user()}).as("administer", describe, reply);
  };
  methods["keys.rotate"] = [&engine, &keeper](const Json& params, const Peer& peer, const Reply<Json>& reply) {
    const auto name = [](audit::Log&, const Approver& by) { return Json(by.name); };
    engine::OperatorApi(engine, {peer->user()})
        .as("administer", name, [&engine, &keeper, params, reply](const Result<Json>& by) {
          if (!by) return reply(by);
          const auto service = wanted_service(params, engine.context().home);
          service ? keeper.change(*service, by->string(), reply) : reply(Failure(service.error()));
        });
  };
  return methods;
}

}  // namespace interlock::api
