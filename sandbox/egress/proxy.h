#pragma once

#include <deque>
#include <set>

#include "net/tls/tls.h"
#include "sandbox/channel/network.h"
#include "sandbox/egress/environment.h"
#include "sandbox/egress/held_login.h"
#include "sandbox/filters/model_access.h"
#include "sandbox/filters/upload_budget.h"
#include "sandbox/git/github_nodes.h"
#include "sandbox/interface/run.h"

namespace interlock::sandbox {

namespace git {
struct HostGit;
}
class Connection;
class Publication;

// One sandbox's way to the network: its connections, and its agent's secrets.
class Proxy {
 public:
  struct Links {
    // Runs the task once all that the sandbox is known to have opened is in the session's labels.
    std::function<void(net::Task)> when_labelled;
    std::function<void(Labels)> take_in;         // those of a server that has been reached
    std::function<void(const Frame&, Fd)> send;  // to init
    // Whether some repository in the sandbox's folders proves that one commit descends from another.
    std::function<void(const std::string& older, const std::string& newer, std::function<void(bool)>)> is_ancestor;
    // The repository at `url` has said that its references lead to these commits.
    std::function<void(const std::string& url, const Strings& commits)> remote_has;
  };
  // Whose sandbox it is.
  struct Tenant {
    uid_t user = 0;
    std::string workspace;  // on the host; empty for an agent's own storage
  };

  Proxy(net::Loop& loop, std::shared_ptr<Supervisor> supervisor, Tenant tenant, Links links)
      : loop_(loop),
        supervisor_(std::move(supervisor)),
        tenant_(std::move(tenant)),
        links_(std::move(links)),
        admitter_(loop),
        surveyor_(loop) {}

  // Looks up what `environment` needs, before the first command.
  void prepare(const net::Task& done);
  // It can be asked again when the secrets change.
  Environment environment() const;
  // A command is about to start. It may still fail for this.
  Result<void> begin(uint32_t id, const Command& command);
  // The last process of that command has ended.
  void end(uint32_t id);

  void set_secrets(AgentSecrets secrets);
  // The agent's secrets for that destination or, if it has none, the user's login for gh.
  Credentials bound_to(const Endpoint& to) const;
  bool knows_secrets() const { return acceptor_ != nullptr; }
  // Takes a `Message::network` frame from init. Returns false for one that init would never send.
  bool handle(const Frame& frame);
  // Open connections are judged again before they send more.
  void reconsider() { ++epoch_; }
  void close();

 private:
  friend Connection;
  friend class Passthrough;
  friend class Interception;
  friend class Broker;

  // Takes the daemon's end of the socket of something inside that has connected.
  using Arrival = std::function<void(Fd)>;

  // Of the confined agent, while one runs.
  struct Model {
    ModelAccess access;
    std::optional<HeldLogin> login;
    std::string authorities;
  };

  Result<void> admit_agent(uint32_t id, const std::shared_ptr<ConfinedAgent>& agent);
  std::optional<Url> model_at(const Endpoint& to) const { return model_ ? model_->access.server_at(to) : std::nullopt; }
  bool is_unasked(const Endpoint& to) const {
    return agent_ && !agent_->has_called_tool && includes(agent_->profile.refused_at_start, to.host.text());
  }
  Credentials github_logins() const;
  // Null if it leads nowhere.
  Arrival arrival_of(NetworkMessage type, const Strings& fields);
  bool make_room();
  bool take_visitor(const ProxyRequest& request, Fd& visitor);
  // Tells init where the host's loopback has servers, and goes on doing so while a command lives.
  void survey_host_ports();
  void store_sent(bool is_last);
  void answer(Fd socket);
  void admit();
  // It is kept alive until it is forgotten.
  void start(const std::shared_ptr<Connection>& connection);
  void forget(const std::shared_ptr<Connection>& connection);

  net::Loop& loop_;
  std::shared_ptr<Supervisor> supervisor_;
  Tenant tenant_;
  Links links_;
  net::Timer admitter_;
  net::Timer surveyor_;
  std::vector<uint16_t> host_ports_;                                        // as init knows them
  std::map<uint32_t, std::vector<std::shared_ptr<Publication>>> commands_;  // that have a process
  std::shared_ptr<ConfinedAgent> agent_;
  uint32_t agent_command_ = 0;
  std::shared_ptr<const Model> model_;
  AgentSecrets secrets_;
  std::shared_ptr<net::TlsAcceptor> acceptor_;  // for the destinations of those
  std::shared_ptr<const git::HostGit> git_;
  std::shared_ptr<net::TlsAcceptor> own_acceptor_;  // for any other
  UploadBudget budget_;
  git::GitHubNodes github_nodes_;
  std::set<std::shared_ptr<Connection>> connections_;
  uint64_t epoch_ = 0;              // changes whenever the labels or the policy do
  std::deque<Arrival> unadmitted_;  // connections that wait for a place
  bool is_closed_ = false;
};

}  // namespace interlock::sandbox
