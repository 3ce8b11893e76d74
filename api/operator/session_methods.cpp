#include "api/operator/methods.h"
#include "engine/operator/clearing.h"
#include "engine/operator/reading.h"
#include "engine/operator/signoff.h"
#include "engine/retention/legal_holds.h"

namespace interlock::api {
namespace {

using engine::then;

std::string read_path(Fields& fields) {
  fields.any("path", required);
  return normal_path(fields.path("path"));
}

// An administrator's work on a session, once nothing is left of its sandbox.
struct SessionChange {
  std::string why_ended;
  std::function<Result<Json>(Store&, const Approver&, int64_t session)> work;
  bool spares_held = false;  // the work then only records its refusal

  Result<void> make(sandbox::Pool& pool, OperatorRequest& request, const Reply<Json>& reply) const {
    struct Found {
      int64_t session = 0;
      bool is_spared = false;
    };
    const auto find = [name = request.session(), spares = spares_held](Store& store, const Approver&) -> Result<Found> {
      TRY_SET(const engine::Session session, store.sessions.find(name));
      return Found{session.id, spares && !engine::hold_on(store, session.caller).value_or("").empty()};
    };
    const auto go_on = [change = *this, &pool, &api = request.api, who = request.who, reply](const Found& found) {
      const auto act = [=, &api] {
        api.change<Json>(
            who, "administer", [=](Store& store, const Approver& by) { return change.work(store, by, found.session); },
            reply);
      };
      found.is_spared ? act() : pool.end(found.session, change.why_ended, act);
    };
    return request.change_then<Found>("administer", find, then(reply, go_on));
  }
};

Result<void> clear_session(const engine::LoopState& state, sandbox::Pool& pool, OperatorRequest& request) {
  const auto clear = [host = state.context, why = request.note("why")](Store& store, const Approver& by, int64_t id) {
    return engine::clear_session(store, by, id, host, why);
  };
  return SessionChange{"an operator cleared the session", clear}.make(pool, request, request.reply);
}

// The answer says whether the erasure is `finished`, and if not, the `problem`.
Result<void> erase_session(sandbox::Pool& pool, engine::Eraser& eraser, OperatorRequest& request) {
  const auto begin = [why = request.note("why")](Store& store, const Approver& by, int64_t id) {
    return engine::begin_erasure(store, id, by.name, why);
  };
  const auto finish = [&eraser, reply = request.reply](const Json& begun) {
    if (begun.find("hold") != nullptr) return reply(engine::refused_by_hold(begun));
    eraser.finish([begun, reply](const Result<void>& done) { reply(engine::with_progress(begun, done)); });
  };
  return SessionChange{"an operator asked for the session's erasure", begin, true}.make(pool, request,
                                                                                        then(request.reply, finish));
}

// It is tried again if the session's storage must be unlocked first.
struct Trial {
  engine::OperatorApi& api;
  const engine::LoopState& state;
  engine::StorageManager& storages;
  Principal who;
  engine::SessionName name;
  engine::Call call;
  Reply<Json> reply;

  void operator()(engine::UnlockedStorage storage) const {
    const auto access = std::make_shared<engine::StorageAccess>();
    access->storage = std::move(storage);
    const auto work = [host = state.context, session = name, tried = call, access](Store& store, const Approver& by) {
      return engine::try_call(store, by, host, session, tried, access);
    };
    api.change<Json>(who, "review", work, [self = *this, access](const Result<Json>& decision) {
      access->is_wanted ? self.storages.unlock(access->owner, then(self.reply, self)) : self.reply(decision);
    });
  }
};

Result<void> try_call(const engine::LoopState& state, engine::StorageManager& storages, OperatorRequest& request) {
  Fields& fields = request.fields;
  const engine::Call call{.tool = {"", fields.name("tool", required), fields.object("args", required),
                                   fields.flag("confined"), fields.name("principal", optional)},
                          .cwd = fields.path("cwd")};
  const Trial trial{request.api, state, storages, request.who, request.session(), call, request.reply};
  TRY(fields.finish());
  trial(nullptr);
  return {};
}

Result<void> clear_files(sandbox::Pool& pool, OperatorRequest& request) {
  const auto clear = [path = read_path(request.fields), why = request.note("why")](Store& store, const Approver& by) {
    return engine::clear_files(store, by, path, why);
  };
  const auto tell = [&pool, reply = request.reply](const engine::ClearedFiles& cleared) {
    pool.relabel(cleared.changes);
    reply(cleared.answer);
  };
  return request.change_then<engine::ClearedFiles>("administer", clear, then(request.reply, tell));
}

Result<void> sign_off(OperatorRequest& request) {
  Fields& fields = request.fields;
  const record::Signoff signoff{.from = request.exact_time("from"),
                                .to = request.exact_time("to"),
                                .size = request.index("size"),
                                .root = fields.name("root", required),
                                .key = fields.name("key", required),
                                .signature = fields.name("signature", required)};
  return request.change(kAnyRole, engine::record_signoff, signoff, fields.texts("findings"));
}

}  // namespace

void add_session_methods(OperatorMethods& methods, const engine::LoopState& state, sandbox::Pool& pool,
                         engine::StorageManager& storages, engine::Eraser& eraser) {
  methods["sessions.list"] = [](OperatorRequest& r) {
    return r.read(kAnyRole, engine::list_sessions, r.fields.integer("limit", 1, 100'000).value_or(100));
  };
  methods["sessions.show"] = [](OperatorRequest& r) { return r.read("review", engine::show_session, r.session()); };
  methods["sessions.timeline"] = [](OperatorRequest& r) {
    return r.read("review", engine::show_timeline, r.session(),
                  r.fields.integer("before", 0, kLastIndex).value_or(kLastIndex),
                  r.fields.integer("limit", 1, 500).value_or(100));
  };
  methods["sessions.clear"] = [&state, &pool](OperatorRequest& r) { return clear_session(state, pool, r); };
  methods["sessions.check"] = [&state, &storages](OperatorRequest& r) { return try_call(state, storages, r); };

  methods["files.list"] = [](OperatorRequest& r) { return r.read("review", engine::list_files, read_path(r.fields)); };
  methods["files.clear"] = [&pool](OperatorRequest& r) { return clear_files(pool, r); };

  methods["stores.list"] = [](OperatorRequest& r) { return r.read(kAnyRole, engine::list_stores); };
  methods["stores.clear"] = [](OperatorRequest& r) {
    return r.change("administer", engine::clear_store, r.fields.name("store", required), r.note("why"));
  };

  methods["records.explain"] = [&state](OperatorRequest& r) {
    return r.read("review", engine::explain, state.context, r.index("record"), r.fields.flag("reveal"));
  };
  methods["records.read"] = [](OperatorRequest& r) { return r.read("review", engine::read_records, r.index("from")); };

  methods["audit.signoff"] = sign_off;
  methods["audit.erase"] = [&pool, &eraser](OperatorRequest& r) { return erase_session(pool, eraser, r); };
  methods["audit.expire"] = [&eraser](OperatorRequest& r) -> Result<void> {
    TRY(r.admit("administer"));
    return eraser.expire(true, r.reply), Result<void>();
  };

  methods["holds.list"] = [](OperatorRequest& r) { return r.read(kAnyRole, engine::list_holds); };
  methods["holds.place"] = [](OperatorRequest& r) {
    return r.change("review", engine::place_hold, r.fields.name("agent", optional), r.fields.name("session", optional),
                    r.note("why"));
  };
  methods["holds.release"] = [](OperatorRequest& r) {
    return r.change("administer", engine::release_hold, r.fields.name("id", required), r.note("why"));
  };
}

}  // namespace interlock::api
