// The two ends of stdio. net::Stream takes only sockets, and these may be pipes, files or terminals as well.
#pragma once

#include "adapters/mcp/message.h"
#include "net/loop/loop.h"

namespace interlock::mcp {

using Deliver = std::function<void(const MessagePtr&)>;

// One message a line.
class LineSplitter {
 public:
  LineSplitter(Side sender, Deliver deliver) : buffer_(sender), deliver_(std::move(deliver)) {}

  void add(std::string_view bytes);
  // Also takes a last line that has no end.
  void end_line();

 private:
  MessageBuffer buffer_;
  Deliver deliver_;
};

class PipeReader {
 public:
  PipeReader(net::Loop& loop, Fd pipe, Side sender, Deliver deliver, net::Task ended);

  void set_reading(bool reading);
  // Takes what is there already, without waiting for the end.
  void drain();

 private:
  bool read_once();

  net::Watch pipe_;
  LineSplitter lines_;
  net::Task ended_;  // empty once called
  bool reading_ = true;
  bool waiting_ = false;
};

class PipeWriter {
 public:
  PipeWriter(net::Loop& loop, Fd pipe, net::Task broken);

  void write_line(std::string_view line);
  size_t queued() const { return queue_.size() - sent_; }
  void close_after_writing();

 private:
  void flush();

  std::unique_ptr<net::Watch> pipe_;
  net::Task broken_;
  std::string queue_;
  size_t sent_ = 0;
  bool closing_ = false;
};

}  // namespace interlock::mcp
