#pragma once

#include "net/loop/loop.h"

namespace interlock::net {

// A connected socket that never blocks. Dropping the last reference closes it.
class Stream {
 public:
  struct Handlers {
    std::function<void(std::string_view)> data;
    Task end;      // the peer will send no more; it may still be reading
    Task drained;  // what had to be queued has now been written
    Task broken;   // the peer is gone, and the stream is closed
  };

  static std::shared_ptr<Stream> adopt(Loop& loop, Fd socket);
  virtual ~Stream() = default;

  // Starts reading, or replaces the handlers. None is called from inside one of the methods here.
  virtual void start(Handlers handlers) = 0;
  virtual void set_reading(bool reading) = 0;

  // Queues what cannot be written at once. The caller bounds that, by watching `queued`.
  virtual void write(std::string_view bytes) = 0;
  // As `write`, and the peer receives `descriptor` no later than these bytes.
  virtual void write_with(std::string_view bytes, Fd descriptor) = 0;
  virtual size_t queued() const = 0;
  // Tells the peer, after what is queued, that no more will come.
  virtual void finish_writing() = 0;

  // Both drop the handlers. The first writes what is queued, for up to a few seconds, even if nobody holds the stream.
  virtual void close_after_writing() = 0;
  virtual void close() = 0;
};

}  // namespace interlock::net
