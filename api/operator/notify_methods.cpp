#include "api/operator/notify_methods.h"

#include "base/json/fields.h"
#include "engine/operator/operator_api.h"

namespace interlock::api {

net::Methods with_notify_methods(engine::Engine& engine, engine::Notifier& notifier, net::Methods methods) {
  using Peer = std::shared_ptr<net::Peer>;
  const auto admit = [&engine](const Fields& fields, const Peer& peer, std::string_view role) -> Result<void> {
    TRY(fields.finish());
    TRY(engine::OperatorApi(engine, {peer->user()}).known_as(role));
    return {};
  };
  methods["notify.status"] = [admit, &notifier](const Json& params, const Peer& peer, const Reply<Json>& reply) {
    const Result<void> admitted = admit(Fields(params), peer, engine::OperatorApi::kAnyRole);
    admitted ? notifier.status(reply) : reply(Failure(admitted.error()));
  };
  methods["notify.test"] = [admit, &notifier](const Json& params, const Peer& peer, const Reply<Json>& reply) {
    Fields fields(params);
    const std::string name = fields.name("name", Fields::Need::optional);
    const Result<void> admitted = admit(fields, peer, "administer");
    admitted ? notifier.test(name, reply) : reply(Failure(admitted.error()));
  };
  return methods;
}

}  // namespace interlock::api
