// Where a sandbox keeps what it changes. The engine provides one for each session.
#pragma once

#include "net/loop/loop.h"
#include "sandbox/shadow/summary.h"

namespace interlock::sandbox {

// The store leaves a pack alone for as long as someone has a pointer to this.
struct OpenPack {
  std::string path;
  Fd file;
  shadow::PackKeys keys;
  int64_t record = 0;
  bool leaves_out = true;  // folders that can be rebuilt
};

class ShadowStore {
 public:
  virtual ~ShadowStore() = default;

  virtual void open_pack(int64_t record, const shadow::PackHeader& header, Reply<std::shared_ptr<OpenPack>> reply) = 0;
  // How large it may become.
  virtual int64_t room_for(const OpenPack& pack) = 0;
  // Whether the next command or tool call should have a new one, so that this one can expire.
  virtual bool is_spent(const OpenPack& pack) const = 0;
  // For changes that no outcome will list soon: a tool call's of a confined agent, and a background job's.
  virtual void record_written(int64_t decision, const shadow::Summary& written) = 0;
  // Runs `work` on another thread.
  virtual void off_loop(net::Task work, net::Task done) = 0;
};

}  // namespace interlock::sandbox
