#pragma once

#include "sandbox/pool/sandbox.h"

namespace interlock::sandbox {

// All the daemon's sandboxes: one for each session that runs commands, and a few booted ahead of need.
class Pool {
 public:
  struct Request {
    int64_t session = 0;
    std::string agent;
    BootSpec boot;
    WorkspaceSpec workspace;
    std::string mount_point;
    std::shared_ptr<Supervisor> supervisor;  // used if the session has no sandbox yet
    size_t share = SIZE_MAX;                 // how many sandboxes its agent may have
    std::shared_ptr<ShadowStore> shadow_store;
  };

  Pool(net::Loop& loop, Runner runner);

  // The pool is filled with sandboxes of this kind. Those in use are left as they are.
  void configure(BootSpec usual);

  // Keeps one of this kind booted too, until enough other kinds have been asked for since. A sandbox's user is fixed
  // when it boots, so a named agent can take none from the usual pool.
  void prewarm(const BootSpec& spec);

  // In the session's sandbox, which it gets first if it has none. Past the cap, it waits for its turn.
  void run(Request request, std::shared_ptr<Run> run);

  // `done` runs once nothing is left of the session's sandbox, or of any.
  void end(int64_t session, const std::string& why, net::Task done);
  // Those of one agent or, if it is empty, of all. Unlike after `end_all`, later commands can run.
  void end_agent(const std::string& agent, const std::string& why, net::Task done);
  // Those that use this storage, or wait to.
  void end_users_of(const Storage& storage, const std::string& why);
  void end_all(const std::string& why, net::Task done);

  // How many sessions have one.
  size_t in_use() const { return sessions_.size(); }

  // Whether a command or a background job is running there.
  bool is_busy(int64_t session) const;

  void reconsider(int64_t session);
  void reconsider_agent(const std::string& agent);
  // Stops following its spare workspaces, which would otherwise serve a later agent of that name, and keeps
  // none booted for its user.
  void forget_agent(const std::string& agent, uid_t user);
  // Labels have changed in the store, by absolute path on the host. The workspace at `source` knows already.
  void relabel(const FileLabels& changes, const std::string& source = "");
  // Those of the agent's workspace at `folder`, or of all its workspaces if that is empty.
  void set_harmless(const std::string& agent, const std::string& folder, const HarmlessFiles& files);

 private:
  struct Waiting {
    Request request;
    std::shared_ptr<Run> run;
  };

  Result<std::shared_ptr<Sandbox>> boot(const BootSpec& spec);
  Result<std::shared_ptr<Workspace>> workspace_for(const WorkspaceSpec& spec, std::shared_ptr<Supervisor> supervisor);
  // Returns false if there is no room for it yet.
  Result<bool> place(const Waiting& waiting);
  std::vector<std::shared_ptr<Workspace>> open_workspaces();
  bool make_room();
  bool make_room_in_share(const Request& request);
  void schedule();
  void trim_pool();
  void fill_pool();

  net::Loop& loop_;
  Runner runner_;
  std::shared_ptr<Registry> registry_;
  BootSpec usual_;
  std::list<BootSpec> prewarmed_;  // the latest first
  net::Timer filler_;
  bool pool_failed_ = false;  // then it is not filled again until a sandbox has started
  bool closing_ = false;

  std::list<std::shared_ptr<Sandbox>> sandboxes_;  // all that are not gone
  std::map<int64_t, std::shared_ptr<Sandbox>> sessions_;
  std::deque<Waiting> queue_;
  std::list<std::shared_ptr<Workspace>> workspaces_;  // most recently used first
  std::list<std::weak_ptr<Workspace>> in_storage_;    // none is kept as a spare, which would keep it unlocked
  std::list<std::pair<std::shared_ptr<Sandbox>, net::Task>> awaited_;  // without a sandbox: all of them
};

}  // namespace interlock::sandbox
