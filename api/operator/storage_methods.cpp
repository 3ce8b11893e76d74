#include "api/operator/storage_methods.h"

#include "api/whose.h"
#include "base/os/user.h"
#include "base/text/path.h"
#include "engine/agents/deletion.h"
#include "engine/agents/storage_table.h"
#include "engine/operator/operator_api.h"
#include "engine/retention/legal_holds.h"
#include "engine/sessions/file_labels.h"
#include "sandbox/storage/tree_writer.h"

namespace interlock::api {
namespace {

using audit::Log;
using engine::Caller;
using Client = std::shared_ptr<net::Peer>;
using enum Fields::Need;

Caller agent_in(const Json& fields) { return {fields["agent"].string(), static_cast<uid_t>(fields["user"].integer())}; }

// As commands see it, or from the top of the storage.
Result<std::string> path_in_storage(const std::string& typed) {
  const std::string top(sandbox::kStoragePath);
  const std::string path = normal_path(typed.starts_with('/') ? typed : join_path(top, typed));
  if (contains(typed, '\0') || !is_within(path, top)) return invalid("{} is not within {}", printable(typed), top);
  return path.substr(std::min(top.size() + 1, path.size()));
}

// Gives what is at `to` the labels of what is at `from`. The record of the copy says why.
Result<sandbox::FileLabels> copy_labels(Log& log, const std::string& from, const std::string& to) {
  engine::FileLabelStore store(log);
  TRY_SET(sandbox::FileLabels source, store.within(from));
  TRY_SET(const sandbox::Labels above, store.of(from));
  if (above.any()) source[from] = above;
  sandbox::FileLabels copied;
  for (const auto& [path, marks] : source) copied[normal_path(to + '/' + path.substr(from.size()))] = marks;
  TRY(store.apply(copied));
  return copied;
}

// One copy, in or out. The storage stays unlocked for as long as this lives.
struct Copy {
  engine::Unlocked storage;
  uid_t user = 0;
  std::string labelled_as;  // its end in the storage
  std::optional<sandbox::TreeReader> reader;
  std::optional<sandbox::TreeWriter> writer;
  std::shared_ptr<net::Task> when_gone;
  std::shared_ptr<net::Task> when_recalled;
  bool is_busy = false;
  bool is_dropped = false;

  Result<Json> step(const Json& list) {
    const ActingAs owner(user);
    if (reader) {
      TRY_SET(const sandbox::Pieces pieces, reader->next());
      return Json::object({{"pieces", to_json(pieces)}, {"done", pieces.empty()}});
    }
    const Result<bool> is_done = write(list);
    if (!is_done) return writer->undo(), Failure(is_done.error());
    if (*is_done) writer->keep();
    return Json::object({{"done", *is_done}});
  }

  Result<bool> write(const Json& list) {
    TRY_SET(sandbox::Pieces pieces, sandbox::pieces_from(list));
    TRY(pieces.empty() ? writer->finish() : writer->write(pieces));
    if (pieces.empty() && ::syncfs(storage->folder.get()) != 0) return system_failure("write", sandbox::kStoragePath);
    return pieces.empty();
  }

  Result<void> give_up() {
    const ActingAs owner(user);
    if (writer) writer->undo();
    return {};
  }
};

struct CopyOrder {
  bool is_inward = false;
  std::string path;
  std::string name;  // of what comes in
  bool into_folder = false;
  bool replace = false;

  Result<Json> begin(Copy& copy) const {
    sandbox::Location place{copy.storage->folder.get(), std::string(sandbox::kStoragePath), path};
    if (is_inward) {
      const ActingAs owner(copy.user);
      TRY_SET(place, destination_of(place, name, into_folder, replace));
      copy.writer.emplace(place, sandbox::TreeWriter::Options{.replace = replace, .undoable = true});
    } else {
      copy.reader.emplace(place);
    }
    copy.labelled_as = normal_path(copy.storage->name + place.name().substr(sandbox::kStoragePath.size()));
    return Json::object({{"path", place.name()}});
  }
};

class StorageDesk : public std::enable_shared_from_this<StorageDesk> {
 public:
  explicit StorageDesk(engine::Engine& engine) : engine_(engine) {}

  Result<void> list(Fields& fields, const Client& peer, const Reply<Json>& reply) {
    TRY(fields.finish());
    TRY(engine::OperatorApi(engine_, {peer->user()}).known_as(engine::OperatorApi::kAnyRole));
    engine_.storages().list(reply);
    return {};
  }

  Result<void> remove(Fields& fields, const Client& peer, const Reply<Json>& reply) {
    const Whose whose = Whose::read(fields);
    TRY(fields.finish());
    const auto doom = [whose, home = engine_.context().home](Log& log, const Approver& by) -> Result<Json> {
      TRY_SET(const Caller agent, whose.find(log));
      TRY_SET(const std::string hold, engine::hold_on_agent(log, agent));
      if (!hold.empty()) return engine::deletion_held(agent.agent, hold);
      TRY_SET(engine::StorageTable::Doom doomed, engine::StorageTable(log, home).doom(agent, by.name));
      return doomed.destroyed.set("agent", agent.agent)
          .set("user", agent.user)
          .set("by", by.name)
          .set("found", doomed.row.has_value());
    };
    engine::OperatorApi(engine_, {peer->user()})
        .as("administer", doom, [&engine = engine_, reply](const Result<Json>& doomed) {
          if (!doomed || !(*doomed)["found"].boolean()) return reply(doomed);
          engine.storages().destroy(agent_in(*doomed), (*doomed)["by"].string(),
                                    [doomed, reply](const Result<Json>& done) { reply(done ? doomed : done); });
        });
    return {};
  }

  Result<void> copy_in(Fields& fields, const Client& peer, const Reply<Json>& reply) {
    const CopyOrder order{true, "", fields.text("name", optional), fields.flag("into_folder"), fields.flag("replace")};
    if (contains(order.name, '/') || contains(order.name, '\0') || order.name == "." || order.name == "..")
      fields.reject("\"name\" is that of one file or folder");
    return begin(order, fields, peer, reply);
  }

  Result<void> copy_out(Fields& fields, const Client& peer, const Reply<Json>& reply) {
    return begin({}, fields, peer, reply);
  }

  Result<void> next(Fields& fields, const Client& peer, const Reply<Json>& reply) {
    const Json& pieces = fields.any("pieces", optional);
    const std::string host = fields.text("host", optional);
    if (!host.empty() && !host.starts_with('/')) fields.reject("\"host\" is an absolute path");
    TRY(fields.finish());
    TRY(engine::OperatorApi(engine_, {peer->user()}).known_as("administer"));
    const auto found = copies_.find(peer.get());
    if (found == copies_.end())
      return invalid("this connection has no copy under way; its storage may have been deleted");
    const std::shared_ptr<Copy> copy = found->second;
    if (std::exchange(copy->is_busy, true)) return invalid("wait for the answer to one step of a copy before the next");
    engine_.storages().workers().run<Json>(
        [copy, pieces] { return copy->step(pieces); },
        [self = shared_from_this(), copy, peer, host, reply](const Result<Json>& done) {
          copy->is_busy = false;
          if (copy->is_dropped)
            self->give_up(copy);
          else if (!done || (*done)["done"].boolean())
            self->copies_.erase(peer.get());
          const bool is_whole = done && (*done)["done"].boolean() && !host.empty();
          is_whole ? self->carry_labels(*copy, normal_path(host), *done, reply) : reply(done);
        });
    return {};
  }

 private:
  void carry_labels(const Copy& copy, const std::string& host, const Json& answer, const Reply<Json>& reply) {
    const std::string from = copy.writer ? host : copy.labelled_as;
    const std::string to = copy.writer ? copy.labelled_as : host;
    engine_.journal().commit_or_retry<sandbox::FileLabels>(
        [from, to](Log& log) { return copy_labels(log, from, to); },
        [&engine = engine_, answer, reply](const Result<sandbox::FileLabels>& copied) {
          if (!copied) return reply(unavailable("the files' labels are not stored yet: {}", copied.error().message));
          engine.sandboxes().relabel(*copied);
          reply(answer);
        });
  }

  // For a copy that will not be finished. A step that is under way ends first.
  void drop(const net::Peer* peer) {
    const auto entry = copies_.extract(peer);
    if (!entry) return;
    entry.mapped()->is_dropped = true;
    if (!entry.mapped()->is_busy) give_up(entry.mapped());
  }

  void give_up(const std::shared_ptr<Copy>& copy) {
    engine_.storages().workers().run<void>([copy] { return copy->give_up(); }, [copy](const Result<void>&) {});
  }

  Result<void> begin(CopyOrder order, Fields& fields, const Client& peer, const Reply<Json>& reply) {
    const Whose whose = Whose::read(fields);
    const std::string typed = fields.text("path", optional);
    TRY(fields.finish());
    TRY_SET(order.path, path_in_storage(typed));
    const auto record = [whose, order](Log& log, const Approver& by) -> Result<Json> {
      TRY_SET(const Caller agent, whose.find(log));
      Json what = Json::object({{"agent", agent.agent}, {"user", agent.user}, {"by", by.name}});
      TRY(log.append("storage", what.set("action", order.is_inward ? "copy_in" : "copy_out"), audit::kSystemKey,
                     Json::object({{"path", join_path(sandbox::kStoragePath, order.path)}, {"name", order.name}})));
      return what;
    };
    engine::OperatorApi(engine_, {peer->user()})
        .as("administer", record, [=, self = shared_from_this()](const Result<Json>& what) {
          if (!what) return reply(what);
          self->engine_.storages().unlock(agent_in(*what), [=](const Result<engine::Unlocked>& storage) {
            storage ? self->start(order, agent_in(*what), *storage, peer, reply) : reply(Failure(storage.error()));
          });
        });
    return {};
  }

  void start(const CopyOrder& order, const Caller& agent, engine::Unlocked storage, const Client& peer,
             const Reply<Json>& reply) {
    if (peer->is_gone()) return reply(unavailable("the caller went away"));
    const auto copy = std::make_shared<Copy>();
    const net::Task abandon = [weak = weak_from_this(), key = peer.get()] {
      if (const auto self = weak.lock()) self->drop(key);
    };
    copy->storage = std::move(storage);
    copy->user = agent.host_user();
    copy->when_gone = peer->when_gone(abandon);
    copy->when_recalled = engine_.storages().when_recalled(agent, abandon);
    copy->is_busy = true;
    drop(peer.get());
    copies_[peer.get()] = copy;
    engine_.storages().workers().run<Json>([copy, order] { return order.begin(*copy); },
                                           [copy, abandon, reply](const Result<Json>& begun) {
                                             copy->is_busy = false;
                                             if (!begun) abandon();
                                             reply(begun);
                                           });
  }

  engine::Engine& engine_;
  std::map<const net::Peer*, std::shared_ptr<Copy>> copies_;
};

}  // namespace

net::Methods with_storage_methods(engine::Engine& engine, net::Methods methods) {
  const std::pair<const char*, Result<void> (StorageDesk::*)(Fields&, const Client&, const Reply<Json>&)> errands[] = {
      {"storage.list", &StorageDesk::list},
      {"storage.delete", &StorageDesk::remove},
      {"storage.copy_in", &StorageDesk::copy_in},
      {"storage.copy_out", &StorageDesk::copy_out},
      {"storage.next", &StorageDesk::next}};
  const auto desk = std::make_shared<StorageDesk>(engine);
  for (const auto& [name, errand] : errands) {
    methods[name] = [desk, run = errand](const Json& params, const Client& peer, const Reply<Json>& reply) {
      Fields fields(params);
      if (const Result<void> taken = (*desk.*run)(fields, peer, reply); !taken) reply(Failure(taken.error()));
    };
  }
  return methods;
}

}  // namespace interlock::api
