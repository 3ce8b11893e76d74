// What the daemon and interlock-init say to each other. Both come from one build, so it has no version.
// interlock-init is linked statically, so this header stands on the standard library alone.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace interlock::sandbox {

// Where the warden puts things for init.
constexpr const char* kImagePath = "/image";
constexpr const char* kSlotsPath = "/slots";  // attached folders, by number; 0 is the workspace
// gVisor keeps the last 1,000 files of the slots open, and Linux runs no program that is open for writing. Looking at
// these, in that folder among the slots, makes it close the others.
constexpr const char* kFillerFolder = "/filler";
constexpr int kFillerFiles = 1010;
// Of init's `opened` and `connect`, each. It sends no more until some are answered.
constexpr size_t kMaxUnanswered = 128;

// As a program's name, this is bash or, on an image without that, sh.
constexpr const char* kShell = "";

// The labels that a file brings to whoever opens it.
struct Labels {
  int data = 0;
  int untrusted = 0;

  bool any() const { return data > 0 || untrusted > 0; }
  bool exceeds(const Labels& other) const { return data > other.data || untrusted > other.untrusted; }
  Labels& add(const Labels& other) {
    data = std::max(data, other.data);
    untrusted = std::max(untrusted, other.untrusted);
    return *this;
  }
  bool operator==(const Labels&) const = default;
};

// Each is followed by its fields. "id" is in the frame itself.
enum class Message : uint8_t {
  // To init, on the channel.
  mount,         // id: slot; path
  provision,     // see provision.h
  environment,   // NAME=VALUE...
  start,         // id; cwd, processes, CPU seconds, rows (0 for no terminal), columns, TERM, argv...; with a socket
  signal,        // id; number
  resize,        // id; rows, columns
  kill,          // id: every process that the command started
  watch,         // path in the workspace or absolute, data, untrusted
  watch_name,    // the same for a file, by way of its folder; then whether that folder is new to it
  unwatch,       // path in the workspace
  unwatch_name,  // the same, for only the name
  take_in,       // data, untrusted: the running commands have taken these in some other way
  step,   // id; data, untrusted, name...: a confined agent's next tool call begins, and the last gave such files those
  evict,  // have gVisor close the files that no command has open
  echo,   // paths in the workspace...: someone outside has changed them
  noted,  // answers `opened`

  network,  // either way; see network.h

  // From init, on the channel.
  ready,
  failed,   // message
  opened,   // path, data, untrusted, whether it has been told before. Nothing leaves the sandbox until it is `noted`
  evicted,  // answers `evict`
  started,  // id; the pid of its first process
  settled,  // id: the last process that the command left behind has ended

  // From init, on a command's socket. The other way, that carries the command's input as it is.
  out,
  err,
  exit,  // wait status, whether processes are left, the limit that was met if any
};

constexpr size_t kFrameHeaderBytes = 9;
constexpr size_t kMaxFrameToDaemon = 128 << 10;
constexpr size_t kMaxFrameFromDaemon = 32 << 20;

// `Type` is Message, or the like for another pair of programs. A field is any bytes but NUL.
template <typename Type>
struct BasicFrame {
  Type type{};
  uint32_t id = 0;
  std::string body;

  static BasicFrame of(Type type, uint32_t id, const std::vector<std::string>& fields = {}) {
    BasicFrame frame{type, id, ""};
    for (const std::string& field : fields) (frame.body += field) += '\0';
    return frame;
  }

  // At least `count` of them: any that are missing are empty.
  std::vector<std::string> fields(size_t count) const {
    std::vector<std::string> list;
    for (size_t start = 0, end = 0; (end = body.find('\0', start)) != body.npos; start = end + 1) {
      list.push_back(body.substr(start, end - start));
    }
    list.resize(std::max(count, list.size()));
    return list;
  }

  std::string bytes() const {
    std::string text(kFrameHeaderBytes, '\0');
    const auto size = static_cast<uint32_t>(body.size());
    std::memcpy(text.data(), &size, 4);
    std::memcpy(&text[4], &id, 4);
    text[8] = static_cast<char>(type);
    return text += body;
  }
};

// 0 if the field is no number.
inline int number_in(const std::string& field) {
  int value = 0;
  std::from_chars(field.data(), field.data() + field.size(), value);
  return value;
}

template <typename Type>
class BasicFrameReader {
 public:
  explicit BasicFrameReader(size_t max_body) : max_body_(max_body) {}

  void feed(std::string_view bytes) {
    buffer_.erase(0, start_).append(bytes);
    start_ = 0;
  }

  // Nothing if no whole frame is there, or ever again once one is too large.
  std::optional<BasicFrame<Type>> next() {
    if (garbled_ || buffer_.size() - start_ < kFrameHeaderBytes) return {};
    uint32_t size = 0;
    BasicFrame<Type> frame;
    std::memcpy(&size, &buffer_[start_], 4);
    std::memcpy(&frame.id, &buffer_[start_ + 4], 4);
    frame.type = static_cast<Type>(buffer_[start_ + 8]);
    garbled_ = size > max_body_;
    if (garbled_ || buffer_.size() - start_ - kFrameHeaderBytes < size) return {};
    frame.body = buffer_.substr(start_ + kFrameHeaderBytes, size);
    start_ += kFrameHeaderBytes + size;
    return frame;
  }

  bool garbled() const { return garbled_; }

 private:
  size_t max_body_;
  std::string buffer_;
  size_t start_ = 0;
  bool garbled_ = false;
};

using Frame = BasicFrame<Message>;
using FrameReader = BasicFrameReader<Message>;

}  // namespace interlock::sandbox
