// What a sandbox needs from whoever judges and records. The engine provides one for each session.
#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>

#include "model/sent.h"
#include "model/verdict.h"
#include "sandbox/channel/protocol.h"
#include "sandbox/interface/credential.h"
#include "sandbox/interface/proxy_request.h"

namespace interlock::sandbox {

// Of a connection whose bytes count against its session's budget.
struct Metering {
  Sent earlier;           // as the session's sandboxes last stored it
  bool installs = false;  // a line that installs packages is running
  bool is_package_source = false;
};

// The answer on a connection.
struct ConnectionDecision {
  Verdict verdict = Verdict::deny;
  std::string refusal;  // for the client to read
  int64_t record = 0;
  bool plain_get = false;             // it is allowed only as a plain GET
  std::optional<Endpoint> route;      // a fixed address, taken as it is
  bool internal = false;              // the name may lead to a private address
  std::optional<CompanyProxy> proxy;  // to go through
  Labels labels;                      // what its reply is to the files that are written afterwards
  std::optional<Metering> metering;
  bool is_approved = false;  // by a person, for this very request

  bool allowed() const { return verdict == Verdict::allow; }
};

// How a connection went.
struct Traffic {
  enum class End { closed, refused, unreachable, cut };
  End end = End::closed;
  std::string problem;
  uint64_t sent = 0;
  uint64_t received = 0;
};

// What the policy says about one path in a workspace.
struct PathPolicy {
  Labels labels;
  bool hidden = false;
  bool read_only = false;
  bool runs_later = false;        // on the host, so a change to it is reported
  bool is_agent_setting = false;  // only what the repository already had may be written there
  bool is_transcript = false;     // a confined agent writes its conversation there
};

// Files and folders that carry labels because of how they were written, by their path within a workspace.
using FileLabels = std::map<std::string, Labels>;

// A file whose name the policy takes for credentials, and whose present content a person has said is none.
struct HarmlessFile {
  uint64_t inode = 0;
  std::pair<int64_t, int64_t> changed;  // its ctime, which no command can set back
  int data = 0;                         // what the policy's other rules give it

  static HarmlessFile of(const struct stat& status) {
    return {status.st_ino, {status.st_ctim.tv_sec, status.st_ctim.tv_nsec}};
  }
  bool is_still(const struct stat& status) const { return inode == status.st_ino && changed == of(status).changed; }
  bool operator==(const HarmlessFile&) const = default;
};
using HarmlessFiles = std::map<std::string, HarmlessFile>;  // by their path within a workspace

// Something that would run later on the host, which a command has written.
struct Planted {
  std::string path;
  std::string what;
  bool disarmed = false;

  bool operator==(const Planted&) const = default;
};

class Supervisor {
 public:
  virtual ~Supervisor() = default;

  // `cancelled` tells whether the client has given up, in which case a hold need not go on.
  virtual void judge(const ProxyRequest& request, std::function<bool()> cancelled, Reply<ConnectionDecision> reply) = 0;
  virtual void connection_ended(const ProxyRequest& request, const ConnectionDecision& decision,
                                const Traffic& traffic) = 0;
  // Keeps the count for the session's next sandbox.
  virtual void store_sent(Sent /*sent*/) {}
  // Those that the policy lists now.
  virtual std::vector<uint16_t> host_ports() const { return {}; }
  // Whether the user's own keys and logins may be used for this session.
  virtual bool acts_for_user() const { return false; }
  // `take` gets the agent's secrets, and gets them again whenever they change, for as long as the result is kept.
  [[nodiscard]] virtual std::shared_ptr<void> follow_secrets(Reply<AgentSecrets> take) = 0;

  // Replies once the session's labels are durably at least `labels`, and a private file's opening is recorded. `path`
  // is empty for files that cannot be named, whose labels are only assumed. `why` then gives the cause and the remedy.
  virtual void opened(const std::string& path, Labels labels, const std::string& why, Reply<void> done) = 0;

  // The same, with the labels of another folder of the host's in place of the workspace's.
  virtual std::shared_ptr<Supervisor> for_folder(const std::string& folder) = 0;
  virtual void load_file_labels(Reply<FileLabels> reply) = 0;
  // No labels means that the path is clean again.
  virtual void store_file_labels(FileLabels changes) = 0;
  virtual void planted(const std::vector<Planted>& found) = 0;
  // A command has written these addresses of remotes into the settings of some repository.
  virtual void remotes_added(const Strings& /*addresses*/) {}
  // Whether commands that have exited have left processes behind.
  virtual void has_background_jobs(bool any) = 0;
};

}  // namespace interlock::sandbox
