#include <unistd.h>

#include "api/operator/methods.h"
#include "engine/agents/deletion.h"
#include "engine/retention/legal_holds.h"
#include "sandbox/storage/tree_writer.h"

namespace interlock::api {
namespace {

using engine::then;
using Client = std::shared_ptr<net::Peer>;

// As commands see it, or from the top of the storage.
Result<std::string> path_in_storage(const std::string& typed) {
  const std::string top(sandbox::kStoragePath);
  const std::string path = normal_path(typed.starts_with('/') ? typed : join_path(top, typed));
  if (contains(typed, '\0') || !is_within(path, top)) return invalid("{} is not within {}", printable(typed), top);
  return path.substr(std::min(top.size() + 1, path.size()));
}

// Gives what is at `to` the labels of what is at `from`. The record of the copy says why.
Result<sandbox::FileLabels> copy_labels(Store& store, const std::string& from, const std::string& to) {
  TRY_SET(sandbox::FileLabels source, store.file_labels.within(from));
  TRY_SET(const sandbox::Labels above, store.file_labels.of(from));
  if (above.any()) source[from] = above;
  sandbox::FileLabels copied;
  for (const auto& [path, labels] : source) copied[normal_path(to + '/' + path.substr(from.size()))] = labels;
  TRY(store.file_labels.apply(copied));
  return copied;
}

// One copy, in or out. The storage stays unlocked for as long as this lives.
struct Copy {
  engine::UnlockedStorage storage;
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

// Those under way, one for each connection.
class Copies : public std::enable_shared_from_this<Copies> {
 public:
  Copies(engine::Journal& journal, sandbox::Pool& pool, engine::StorageManager& storages)
      : journal_(journal), pool_(pool), storages_(storages) {}

  Result<void> copy_in(OperatorRequest& request) {
    Fields& fields = request.fields;
    const CopyOrder order{true, "", fields.text("name", optional), fields.flag("into_folder"), fields.flag("replace")};
    if (contains(order.name, '/') || contains(order.name, '\0') || order.name == "." || order.name == "..")
      fields.reject("\"name\" is that of one file or folder");
    return begin(order, request);
  }

  Result<void> copy_out(OperatorRequest& request) { return begin({}, request); }

  Result<void> next(OperatorRequest& request) {
    const Json& pieces = request.fields.any("pieces", optional);
    const std::string host = request.fields.text("host", optional);
    if (!host.empty() && !host.starts_with('/')) request.fields.reject("\"host\" is an absolute path");
    TRY(request.admit("administer"));
    const auto found = copies_.find(request.peer.get());
    if (found == copies_.end())
      return invalid("this connection has no copy under way; its storage may have been deleted");
    const std::shared_ptr<Copy> copy = found->second;
    if (std::exchange(copy->is_busy, true)) return invalid("wait for the answer to one step of a copy before the next");
    storages_.workers().run<Json>(
        [copy, pieces] { return copy->step(pieces); },
        [self = shared_from_this(), copy, peer = request.peer, host, reply = request.reply](const Result<Json>& done) {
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
    journal_.commit_or_retry<sandbox::FileLabels>(
        [from, to](Store& store) { return copy_labels(store, from, to); },
        [&pool = pool_, answer, reply](const Result<sandbox::FileLabels>& copied) {
          if (!copied) return reply(unavailable("the files' labels are not stored yet: {}", copied.error().message));
          pool.relabel(*copied);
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
    storages_.workers().run<void>([copy] { return copy->give_up(); }, [copy](const Result<void>&) {});
  }

  Result<void> begin(CopyOrder order, OperatorRequest& request) {
    const auto find_agent = request.agent();
    const std::string typed = request.fields.text("path", optional);
    TRY(request.fields.finish());
    TRY_SET(order.path, path_in_storage(typed));
    const auto record_it = [find_agent, order](Store& store, const Approver& by) -> Result<AgentId> {
      using Action = record::Storage::Action;
      TRY_SET(AgentId agent, find_agent(store));
      const record::Storage copy{
          {agent.agent, agent.user}, order.is_inward ? Action::copy_in : Action::copy_out, by.name};
      TRY(store.log.append(
          copy, audit::kSystemKey,
          Json::object({{"path", join_path(sandbox::kStoragePath, order.path)}, {"name", order.name}})));
      return agent;
    };
    const auto unlock = [self = shared_from_this(), order, peer = request.peer,
                         reply = request.reply](const AgentId& agent) {
      self->storages_.unlock(agent, then(reply, [=](engine::UnlockedStorage storage) {
                               self->start(order, agent, std::move(storage), peer, reply);
                             }));
    };
    return request.change_then<AgentId>("administer", record_it, then(request.reply, unlock));
  }

  void start(const CopyOrder& order, const AgentId& agent, engine::UnlockedStorage storage, const Client& peer,
             const Reply<Json>& reply) {
    if (peer->is_gone()) return reply(unavailable("the caller went away"));
    const auto copy = std::make_shared<Copy>();
    const net::Task abandon = [weak = weak_from_this(), key = peer.get()] {
      if (const auto self = weak.lock()) self->drop(key);
    };
    copy->storage = std::move(storage);
    copy->user = agent.host_user();
    copy->when_gone = peer->when_gone(abandon);
    copy->when_recalled = storages_.when_recalled(agent, abandon);
    copy->is_busy = true;
    drop(peer.get());
    copies_[peer.get()] = copy;
    storages_.workers().run<Json>([copy, order] { return order.begin(*copy); },
                                  [copy, abandon, reply](const Result<Json>& begun) {
                                    copy->is_busy = false;
                                    if (!begun) abandon();
                                    reply(begun);
                                  });
  }

  engine::Journal& journal_;
  sandbox::Pool& pool_;
  engine::StorageManager& storages_;
  std::map<const net::Peer*, std::shared_ptr<Copy>> copies_;
};

Result<void> delete_storage(engine::StorageManager& storages, OperatorRequest& request) {
  struct Doomed {
    AgentId agent;
    std::string by;
    engine::StorageTable::Doom doom;
  };
  const auto record_it = [find_agent = request.agent()](Store& store, const Approver& by) -> Result<Doomed> {
    TRY_SET(const AgentId agent, find_agent(store));
    TRY_SET(const std::string hold, engine::hold_on_agent(store, agent));
    if (!hold.empty()) return engine::deletion_held(agent.agent, hold);
    TRY_SET(engine::StorageTable::Doom doom, store.storages.doom(agent, by.name));
    return Doomed{agent, by.name, std::move(doom)};
  };
  const auto destroy = [&storages, reply = request.reply](const Doomed& doomed) {
    Json answer = Json(doomed.doom.destroyed).set("agent", doomed.agent.agent).set("user", doomed.agent.user);
    answer.set("by", doomed.by).set("found", doomed.doom.row.has_value());
    if (!doomed.doom.row) return reply(answer);
    storages.destroy(doomed.agent, doomed.by, then(reply, [answer, reply](const Json&) { reply(answer); }));
  };
  return request.change_then<Doomed>("administer", record_it, then(request.reply, destroy));
}

}  // namespace

void add_storage_methods(OperatorMethods& methods, engine::Journal& journal, sandbox::Pool& pool,
                         engine::StorageManager& storages) {
  const auto copies = std::make_shared<Copies>(journal, pool, storages);
  methods["storage.copy_in"] = std::bind_front(&Copies::copy_in, copies);
  methods["storage.copy_out"] = std::bind_front(&Copies::copy_out, copies);
  methods["storage.next"] = std::bind_front(&Copies::next, copies);
  methods["storage.delete"] = [&storages](OperatorRequest& r) { return delete_storage(storages, r); };
  methods["storage.list"] = [&storages](OperatorRequest& r) -> Result<void> {
    TRY(r.admit(kAnyRole));
    return storages.list(r.reply), Result<void>();
  };
}

}  // namespace interlock::api
