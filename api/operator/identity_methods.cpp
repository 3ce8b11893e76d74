#include "api/operator/identity_methods.h"

#include "base/json/fields.h"
#include "engine/agents/agent_changes.h"
#include "engine/agents/deletion.h"
#include "engine/commands/launch.h"
#include "engine/operator/operator_api.h"

namespace interlock::api {
namespace {

using audit::Log;
using engine::OperatorApi;
using enum Fields::Need;

constexpr size_t kMaxDeletionNoteBytes = 2000;

// One request about one agent.
class AgentErrand {
 public:
  AgentErrand(engine::Engine& engine, engine::AgentKeeper& keeper, uid_t user, Reply<Json> reply)
      : engine_(engine), keeper_(keeper), desk_(engine, {user}), reply_(std::move(reply)) {}

  Result<void> create(Fields& fields) { return apply(fields, engine::create_agent); }
  Result<void> set(Fields& fields) { return apply(fields, engine::change_agent); }

  Result<void> rotate_token(Fields& fields) {
    const std::string name = fields.name("name", required);
    TRY(fields.finish());
    change(OperatorApi::kAnyRole, name,
           [name](Log& log, const Approver& by) { return engine::rotate_token(log, by, name); });
    return {};
  }

  Result<void> list(Fields& fields) {
    TRY(fields.finish());
    desk_.as(
        OperatorApi::kAnyRole,
        [host = engine_.context()](Log& log, const Approver&) { return engine::list_agents(log, host); }, reply_);
    return {};
  }

  Result<void> show(Fields& fields) {
    const std::string name = fields.name("name", required);
    TRY(fields.finish());
    const auto work = [name, host = engine_.context()](Log& log, const Approver& by) {
      return engine::show_agent(log, by, host, name);
    };
    desk_.as(OperatorApi::kAnyRole, work, reply_);
    return {};
  }

  Result<void> remove(Fields& fields) {
    const std::string name = fields.name("name", required);
    const bool erase = fields.flag("erase");
    const std::string why = fields.text("why", optional);
    if (why.size() > kMaxDeletionNoteBytes)
      fields.reject(fmt::format("\"why\" is over {} bytes", kMaxDeletionNoteBytes));
    TRY(fields.finish());
    const auto work = [=](Log& log, const Approver& by) { return engine::begin_deletion(log, by, name, erase, why); };
    desk_.as("administer", work, [&keeper = keeper_, name, reply = reply_](const Result<Json>& begun) {
      if (!begun) return give_up(keeper, name, begun, reply);
      if (const Json* hold = begun->find("hold"))
        return reply(engine::deletion_held((*begun)["agent"].string(), hold->string()));
      keeper.catch_up(name, [begun, reply](Result<Json> done) {
        if (done) return reply(done->set("finished", true));
        reply(Json(*begun).set("finished", false).set("problem", done.error().message));
      });
    });
    return {};
  }

 private:
  using Apply = Result<Json> (*)(Log&, const Approver&, const engine::Context&, const engine::AgentChange&);

  static void give_up(engine::AgentKeeper& keeper, const std::string& name, const Result<Json>& refusal,
                      const Reply<Json>& reply) {
    if (refusal.error().kind == Error::Kind::unavailable) keeper.catch_up(name, [](const Result<Json>&) {});
    reply(refusal);
  }

  Result<void> apply(Fields& fields, Apply work) {
    const auto if_given = [&](std::string_view key, const auto& value) {
      return fields.has(key) ? std::optional(value) : std::nullopt;
    };
    const engine::AgentChange wanted{fields.name("name", required), if_given("owner", fields.name("owner", optional)),
                                     if_given("folders", fields.texts("folders")),
                                     if_given("policy", fields.text("policy", optional)),
                                     fields.text("policy_file", optional)};
    TRY(fields.finish());
    change("administer", wanted.name, [work, wanted, host = engine_.context()](Log& log, const Approver& by) {
      return work(log, by, host, wanted);
    });
    return {};
  }

  // So that a new agent's first command waits neither for an image nor for a sandbox to boot.
  void prepare_for(const Json& created) const {
    const engine::Caller agent{created["agent"].string(), static_cast<uid_t>(created["user"].integer())};
    if (const auto context = engine_.context_for(agent))
      engine_.sandboxes().prewarm(engine::boot_spec(*context, agent.host_user()));
    engine_.storages().prepare(agent, [reply = reply_, created] { reply(created); });
  }

  // The answer comes only once the change is in force. Nothing can fail after its commit, or a token would be lost.
  void change(std::string_view role, const std::string& name, OperatorApi::Work work) {
    const auto agent = std::make_shared<engine::Agent>();
    const auto change_and_read = [name, agent, work = std::move(work)](Log& log, const Approver& by) -> Result<Json> {
      TRY_SET(Json changed, work(log, by));
      TRY_SET(*agent, engine::Agents(log).named(name));
      return changed;
    };
    desk_.as(role, change_and_read, [self = *this, name, agent](const Result<Json>& changed) {
      if (!changed) return give_up(self.keeper_, name, changed, self.reply_);
      self.engine_.agents().put(*agent);
      sandbox::Pool& sandboxes = self.engine_.sandboxes();
      sandboxes.reconsider_agent(agent->name);
      // Only a new agent's answer has both.
      if (changed->find("token") != nullptr && changed->find("user") != nullptr) return self.prepare_for(*changed);
      if (!(*changed)["withdrawn"].boolean()) return self.reply_(changed);
      sandboxes.end_agent(agent->name, "a folder was taken from the agent", [self, changed] { self.reply_(changed); });
    });
  }

  engine::Engine& engine_;
  engine::AgentKeeper& keeper_;
  OperatorApi desk_;
  Reply<Json> reply_;
};

}  // namespace

net::Methods with_identity_methods(engine::Engine& engine, engine::AgentKeeper& keeper, net::Methods methods) {
  const std::pair<const char*, Result<void> (AgentErrand::*)(Fields&)> errands[] = {
      {"agents.create", &AgentErrand::create}, {"agents.set", &AgentErrand::set},
      {"agents.list", &AgentErrand::list},     {"agents.rotate_token", &AgentErrand::rotate_token},
      {"agents.show", &AgentErrand::show},     {"agents.delete", &AgentErrand::remove}};
  for (const auto& [name, errand] : errands) {
    methods[name] = [&engine, &keeper, run = errand](const Json& params, const std::shared_ptr<net::Peer>& peer,
                                                     const Reply<Json>& reply) {
      Fields fields(params);
      AgentErrand one(engine, keeper, peer->user(), reply);
      if (const Result<void> taken = (one.*run)(fields); !taken) reply(Failure(taken.error()));
    };
  }
  return methods;
}

}  // namespace interlock::api
