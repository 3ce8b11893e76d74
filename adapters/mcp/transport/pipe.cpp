#include "adapters/mcp/transport/pipe.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace interlock::mcp {
namespace {

constexpr size_t kPipeReadBytes = 64 << 10;
// As much as a pipe can hold.
constexpr int kMaxDrainReads = 16;

Fd never_blocking(Fd pipe) {
  ::fcntl(pipe.get(), F_SETFL, ::fcntl(pipe.get(), F_GETFL) | O_NONBLOCK);
  return pipe;
}

}  // namespace

void LineSplitter::add(std::string_view bytes) {
  for (size_t end = bytes.find('\n'); end != bytes.npos; end = bytes.find('\n')) {
    buffer_.add(bytes.substr(0, end));
    bytes.remove_prefix(end + 1);
    end_line();
  }
  buffer_.add(bytes);
}

void LineSplitter::end_line() {
  if (const MessagePtr message = buffer_.take()) deliver_(message);
}

PipeReader::PipeReader(net::Loop& loop, Fd pipe, Side sender, Deliver deliver, net::Task ended)
    : pipe_(loop, never_blocking(std::move(pipe))), lines_(sender, std::move(deliver)), ended_(std::move(ended)) {
  set_reading(true);
}

void PipeReader::set_reading(bool reading) {
  reading_ = reading;
  if (!reading_ || !ended_ || std::exchange(waiting_, true)) return;
  pipe_.when_readable([this] {
    if (reading_) read_once();
    waiting_ = false;
    set_reading(reading_);
  });
}

void PipeReader::drain() {
  for (int reads = 0; reads < kMaxDrainReads && read_once();) ++reads;
}

bool PipeReader::read_once() {
  if (!ended_) return false;
  std::array<char, kPipeReadBytes> buffer;
  const ssize_t size = ::read(pipe_.descriptor(), buffer.data(), buffer.size());
  if (size > 0) {
    lines_.add(std::string_view(buffer.data(), size));
  } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
    lines_.end_line();
    std::exchange(ended_, nullptr)();
  }
  return size > 0;
}

PipeWriter::PipeWriter(net::Loop& loop, Fd pipe, net::Task broken)
    : pipe_(std::make_unique<net::Watch>(loop, never_blocking(std::move(pipe)))), broken_(std::move(broken)) {}

void PipeWriter::write_line(std::string_view line) {
  if (!pipe_ || closing_) return;
  const bool was_idle = queue_.empty();
  if (sent_ > queue_.size() / 2) queue_.erase(0, std::exchange(sent_, 0));
  (queue_ += line) += '\n';
  if (was_idle) flush();
}

void PipeWriter::close_after_writing() {
  closing_ = true;
  if (queue_.empty()) pipe_.reset();
}

void PipeWriter::flush() {
  const ssize_t size = ::write(pipe_->descriptor(), queue_.data() + sent_, queued());
  const bool is_broken = size < 0 && errno != EAGAIN && errno != EINTR;
  sent_ += std::max<ssize_t>(size, 0);
  if (!is_broken && queued() > 0) return pipe_->when_writable([this] { flush(); });
  queue_.clear();
  sent_ = 0;
  if (is_broken || closing_) pipe_.reset();
  if (is_broken) broken_();
}

}  // namespace interlock::mcp
