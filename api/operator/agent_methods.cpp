#include "api/operator/methods.h"
#include "engine/agents/changes.h"
#include "engine/agents/deletion.h"
#include "engine/commands/launch.h"

namespace interlock::api {
namespace {

struct AgentAdmin {
  engine::LoopState& state;
  sandbox::Pool& pool;
  engine::StorageManager& storages;
  engine::AgentDeleter& deleter;

  Result<void> create(OperatorRequest& request) const {
    const engine::AgentChange wanted = read_change(request.fields);
    const auto work = [wanted, host = state.context](Store& store, const Approver& by) {
      return engine::create_agent(store, by, host, wanted);
    };
    // So that a new agent's first command waits neither for an image nor for a sandbox to boot.
    return change(request, "administer", wanted.name, work, [*this, reply = request.reply](const Changed& made) {
      const AgentId agent = made.agent.id();
      if (const auto context = state.context_for(agent)) pool.prewarm(engine::boot_spec(*context, agent.host_user()));
      storages.prepare(agent, [reply, answer = made.answer] { reply(answer); });
    });
  }

  Result<void> set(OperatorRequest& request) const {
    const engine::AgentChange wanted = read_change(request.fields);
    const auto work = [wanted, host = state.context](Store& store, const Approver& by) {
      return engine::change_agent(store, by, host, wanted);
    };
    return change(request, "administer", wanted.name, work, [*this, reply = request.reply](const Changed& made) {
      if (!made.answer["withdrawn"].boolean()) return reply(made.answer);
      pool.end_agent(made.agent.name, "a folder was taken from the agent",
                     [reply, answer = made.answer] { reply(answer); });
    });
  }

  Result<void> rotate_token(OperatorRequest& request) const {
    const std::string name = request.fields.name("name", required);
    const auto work = [name](Store& store, const Approver& by) { return engine::rotate_token(store, by, name); };
    return change(request, kAnyRole, name, work, [reply = request.reply](const Changed& made) { reply(made.answer); });
  }

  Result<void> remove(OperatorRequest& request) const {
    const std::string name = request.fields.name("name", required);
    const auto work = [name, erase = request.fields.flag("erase"), why = request.note("why")](Store& store,
                                                                                              const Approver& by) {
      return engine::begin_deletion(store, by, name, erase, why);
    };
    const auto go_on = [*this, name, reply = request.reply](const Result<record::Deletion>& begun) {
      if (!begun) return give_up(name, begun.error(), reply);
      if (!begun->hold.empty()) return reply(engine::deletion_held(begun->subject.agent, begun->hold));
      deleter.catch_up(name, [begun, reply](Result<Json> done) {
        if (done) return reply(done->set("finished", true));
        reply(record::fields_of(*begun).set("finished", false).set("problem", done.error().message));
      });
    };
    return request.change_then<record::Deletion>("administer", work, go_on);
  }

 private:
  struct Changed {
    Json answer;
    engine::Agent agent;
  };

  static engine::AgentChange read_change(Fields& fields) {
    const auto if_given = [&](std::string_view key, const auto& value) {
      return fields.has(key) ? std::optional(value) : std::nullopt;
    };
    return {fields.name("name", required), if_given("owner", fields.name("owner", optional)),
            if_given("folders", fields.texts("folders")), if_given("policy", fields.text("policy", optional)),
            fields.text("policy_file", optional)};
  }

  void give_up(const std::string& name, const Error& refusal, const Reply<Json>& reply) const {
    if (refusal.kind == Error::Kind::unavailable) deleter.catch_up(name, [](const Result<Json>&) {});
    reply(Failure(refusal));
  }

  // `next` comes only once the change is in force. Nothing can fail after its commit, or a token would be lost.
  Result<void> change(OperatorRequest& request, std::string_view role, const std::string& name,
                      const engine::OperatorApi::Work<Json>& work,
                      const std::function<void(const Changed&)>& next) const {
    const auto change_and_read = [name, work](Store& store, const Approver& by) -> Result<Changed> {
      TRY_SET(Json answer, work(store, by));
      TRY_SET(engine::Agent agent, store.agents.named(name));
      return Changed{std::move(answer), std::move(agent)};
    };
    const auto put_in_force = [*this, name, next, reply = request.reply](const Result<Changed>& made) {
      if (!made) return give_up(name, made.error(), reply);
      state.agents.put(made->agent);
      pool.reconsider_agent(made->agent.name);
      next(*made);
    };
    return request.change_then<Changed>(role, change_and_read, put_in_force);
  }
};

}  // namespace

void add_agent_methods(OperatorMethods& methods, engine::LoopState& state, sandbox::Pool& pool,
                       engine::StorageManager& storages, engine::AgentDeleter& deleter) {
  const AgentAdmin admin{state, pool, storages, deleter};
  methods["agents.create"] = std::bind_front(&AgentAdmin::create, admin);
  methods["agents.set"] = std::bind_front(&AgentAdmin::set, admin);
  methods["agents.rotate_token"] = std::bind_front(&AgentAdmin::rotate_token, admin);
  methods["agents.delete"] = std::bind_front(&AgentAdmin::remove, admin);
  methods["agents.list"] = [&state](OperatorRequest& r) {
    return r.change(kAnyRole, engine::list_agents, state.context);
  };
  methods["agents.show"] = [&state](OperatorRequest& r) {
    return r.change(kAnyRole, engine::show_agent, state.context, r.fields.name("name", required));
  };
}

}  // namespace interlock::api
