// What isolates a sandbox. runsc is the one runner there is; another, such as a microVM, would implement these two.
#pragma once

#include <sys/types.h>

#include "base/os/files.h"
#include "model/settings/sandbox_settings.h"
#include "net/loop/loop.h"
#include "sandbox/channel/cover.h"
#include "sandbox/channel/file_change.h"
#include "sandbox/shadow/orders.h"

namespace interlock::sandbox {

// All that is fixed when a sandbox boots.
struct BootSpec {
  SandboxSettings settings;
  Limits limits;
  uid_t user = 0;    // whose rights on the host it has
  std::string home;  // Interlock's

  bool operator==(const BootSpec&) const = default;
};

// Where commands see an agent's own storage.
constexpr std::string_view kStoragePath = "/workspace";

// An agent's own storage. It stays unlocked for as long as someone has a pointer to this.
struct Storage {
  std::string name;  // the path that its files' labels are kept under; nothing need be there
  Fd folder;
  // Gives a new mount that is attached nowhere, and in which the folder is at `path`. If this is not set, the folder is
  // at `path` on the host.
  std::function<void(Reply<std::shared_ptr<Fd>>)> mount;
  std::string path;
};

struct Ending {
  bool out_of_memory = false;
  std::string error;  // why it could not start or go on, with the fix if one is known
};

struct Confinement {
  Isolation isolation = Isolation::user_kernel;
  std::string runner;  // such as "runsc/systrap"
  Strings unenforced;  // limits that cannot be enforced here
};

// One of the host's folders, as a sandbox gets it.
struct Attachment {
  std::string path;
  bool is_writable = false;
  int cap_mb = 0;  // 0 for none
};

// What the host sees a guest do. A runner that cannot tell its changes lists kAttribution as not enforced.
class Activity {
 public:
  // Before it is made.
  virtual void changing(const FileChange& change) = 0;
  // These three come only once processes are traced, and are hints: a process names a file as it likes.
  virtual void forked(pid_t parent, pid_t child) = 0;
  virtual void ended(pid_t process) = 0;
  virtual void opening(pid_t process, std::string_view name, bool for_writing) = 0;
  virtual void trace_lost() = 0;

 protected:
  ~Activity() = default;
};

// One booted guest, whose PID 1 is interlock-init. Dropping it ends all that runs in it. One that is slow to answer
// is ended too.
class Machine {
 public:
  virtual ~Machine() = default;

  // Makes host folders appear as the slots 0, 1 and so on. They are opened with the user's own rights, and through no
  // link. If there is a `storage`, it takes the place of the first.
  virtual void attach(std::vector<Attachment> folders, const std::shared_ptr<const Storage>& storage,
                      Reply<void> done) = 0;
  virtual void cover(const Cover& cover, Reply<void> done) = 0;
  // The files, each as SLOT/PATH, that the guest may have written through a memory map, of which the host says nothing
  // until it lets go of them.
  virtual void list_mappable(Reply<Strings> done) = 0;

  // `activity` must outlive this, and has heard everything when `ended` is called.
  virtual void follow(Activity& activity) = 0;
  // Tells it, now, all that has happened so far.
  virtual void drain() = 0;
  // Has the changes so far settled as soon as they can be.
  virtual void settle() = 0;
  // Has a shadow::Keeper write to this pack, once the folders are attached. Neither this nor the next may be called if
  // kAttribution is not enforced.
  virtual void keep_changes(const shadow::PackOrder& order, Fd pack) = 0;
  // This has no deadline, since a large file may be being copied. `done` is dropped if the machine ends first.
  virtual void mark(const shadow::Mark& mark, net::Task done) = 0;
  // This slows the guest's opens a little. Call it at most once.
  virtual void trace_processes(Reply<void> done) = 0;

  // While frozen it uses no CPU.
  virtual void set_frozen(bool frozen) = 0;
  // `ended` follows.
  virtual void stop() = 0;
  // Complete once init is ready.
  virtual const Confinement& confinement() const = 0;
};

// `channel` becomes init's descriptor 0. `ended` is called once nothing of the machine is left, however that came
// about.
using Runner = std::function<Result<std::unique_ptr<Machine>>(net::Loop& loop, const BootSpec& spec, Fd channel,
                                                              std::function<void(Ending)> ended)>;

}  // namespace interlock::sandbox
