#include "engine/undo/subject.h"

#include "base/text/byte_escapes.h"
#include "engine/sessions/memory.h"
#include "engine/shadow/written.h"

namespace interlock::engine {
namespace {

using Found = std::shared_ptr<ChangedSession>;

// Calls wait meanwhile.
constexpr size_t kMostSessionsLookedAt = 2000;
constexpr size_t kMostCandidates = 100;

Result<Found> candidate(Store& store, const Approver& by, Session session) {
  TRY_SET(const SecretKey key, store.log.key(session.key));
  TRY_SET(rules::Scanner scanner, scanner_of(store, session));
  return std::make_shared<ChangedSession>(
      ChangedSession{std::move(session), by, shadow::PackKeys::of(key), std::move(scanner)});
}

Result<std::vector<Found>> candidates(Store& store, const Approver& by, const ChangeQuery& query,
                                      const std::vector<int64_t>& latest) {
  if (!query.session.name.empty()) {
    TRY_SET(Session session, store.sessions.find(query.session));
    TRY_SET(Found named, candidate(store, by, std::move(session)));
    return std::vector{std::move(named)};
  }
  std::vector<Found> found;
  for (size_t at = 0; at < std::min(latest.size(), kMostSessionsLookedAt) && found.size() < kMostCandidates; ++at) {
    const Result<Session> session = store.sessions.get(latest[at]);
    if (!session || !is_within(query.folder, session->workspace)) continue;
    const Caller& caller = session->caller;
    if (query.session.user.value_or(caller.user) != caller.user) continue;
    if (!query.session.agent.empty() && query.session.agent != caller.agent) continue;
    TRY_SET(found.emplace_back(), candidate(store, by, *session));
  }
  return found;
}

bool has_changed_something(const shadow::History& history) {
  for (size_t step = 0; step < history.steps().size(); ++step) {
    if (!history.steps()[step].left_out.empty() || !shadow::net_changes(history.changes_of(step, step + 1)).empty())
      return true;
  }
  return !history.gaps(0).empty();
}

Result<Found> choose(const std::string& home, const ChangeQuery& query, const std::vector<Found>& all) {
  for (const Found& one : all) {
    one->history = load_history(home, one->session.id, one->keys);
    const auto& header = one->history.header();
    const bool may_see =
        one->by.may("review") || query.who.user() == (header ? header->user : one->session.caller.user);
    if (query.session.name.empty()) {
      if (may_see && has_changed_something(one->history)) return one;
      one->history = {};
    } else {
      if (may_see) return one;
      return invalid("{} does not have the role review, and this session is another user's", one->by.name);
    }
  }
  return invalid("no session is known to have changed anything in {}; name one with --session",
                 printable(query.folder));
}

}  // namespace

Strings ChangedSession::absolute(const ChangeQuery& query) const {
  const std::string from = is_within(query.folder, workspace()) ? query.folder : workspace();
  Strings paths;
  for (const std::string& path : query.paths) {
    const std::string text = normal_path(join_path(from.empty() ? "/" : from, path));
    const std::string bytes = unescape_stray_bytes(text);
    const auto is_meant = [&](const shadow::Change& change) { return is_within(change.path, bytes); };
    paths.push_back(bytes != text && std::ranges::any_of(history.changes(), is_meant) ? bytes : text);
  }
  return paths;
}

std::string ChangedSession::shown(const std::string& path) const {
  const std::string name = escape_stray_bytes(shown_path(path, workspace()));
  return contains(path, ".git/objects/") ? name : scanner.masked(std::string_view(name));
}

Json ChangedSession::view(int64_t from) const {
  return Json::object({{"session", session.caller.session},
                       {"agent", session.caller.agent},
                       {"user", session.caller.user},
                       {"workspace", workspace()},
                       {"problems", history.gaps(from)}});
}

void find_changed_session(OperatorApi& api, Workers& workers, const std::string& home, const ChangeQuery& query,
                          const Reply<Found>& reply) {
  const auto load = [&workers, home, query, reply](const std::vector<Found>& all) {
    workers.run<Found>([home, query, all] { return choose(home, query, all); }, reply);
  };
  const auto look_up = [&api, query, reply, load](const std::vector<int64_t>& latest) {
    const auto work = [query, latest](Store& store, const Approver& by) {
      return candidates(store, by, query, latest);
    };
    api.change<std::vector<Found>>(query.who, kAnyRole, work, then(reply, load));
  };
  if (!query.session.name.empty()) return look_up({});
  workers.run<std::vector<int64_t>>([home] { return sessions_with_packs(home); }, then(reply, look_up));
}

}  // namespace interlock::engine
