#include "sandbox/runners/runsc_trace.h"

#include <fcntl.h>
#include <protozero/pbf_reader.hpp>
#include <sys/socket.h>

#include <array>

#include "base/text/path.h"

namespace interlock::sandbox {
namespace {

// The numbers here are those of gVisor's pkg/sentry/seccheck, whose messages only ever gain fields.
struct PointHeader {
  uint16_t size = 0;
  uint16_t type = 0;
  uint32_t dropped = 0;
};
constexpr uint16_t kClonePoint = 2;
constexpr uint16_t kExitPoint = 4;
constexpr uint16_t kOpenPoint = 7;
constexpr std::string_view kVersionOne = "\x08\x01";
constexpr int kMaxPointsAtOnce = 4096;  // more than its socket holds

struct Point {
  pid_t process = 0;
  pid_t child = 0;
  std::string_view path;
  bool for_writing = false;
};

Point read_point(uint16_t type, std::string_view bytes) {
  using enum protozero::pbf_wire_type;
  Point point;
  protozero::pbf_reader fields(bytes.data(), bytes.size());
  while (fields.next()) {
    const auto is = [&](uint32_t tag, protozero::pbf_wire_type wire) {
      return fields.tag() == tag && fields.has_wire_type(wire);
    };
    if (is(1, length_delimited)) {
      protozero::pbf_reader context = fields.get_message();
      if (context.next(4, varint)) point.process = context.get_int32();
    } else if (type == kClonePoint && is(4, varint)) {
      point.child = fields.get_int32();
    } else if (type == kOpenPoint && is(6, length_delimited)) {
      const protozero::data_view path = fields.get_view();
      point.path = {path.data(), path.size()};
    } else if (type == kOpenPoint && is(7, varint)) {
      point.for_writing = (fields.get_uint32() & (O_ACCMODE | O_CREAT | O_TRUNC)) != 0;
    } else {
      fields.skip();
    }
  }
  return point;
}

}  // namespace

RunscTrace::RunscTrace(net::Loop& loop, Fd socket, Activity& activity)
    : loop_(loop), activity_(activity), listener_(loop, std::move(socket)), pause_(loop) {
  listener_.when_readable([this] { accept(); });
}

void RunscTrace::accept() {
  Fd socket(::accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!socket || !write_all(socket.get(), kVersionOne)) return;
  points_.emplace(loop_, std::move(socket));
  await_points();
}

// The pause gathers many into one turn of the loop.
void RunscTrace::await_points() {
  points_->when_readable([this] {
    drain();
    if (points_) pause_.set(1, [this] { await_points(); });
  });
}

void RunscTrace::drain() {
  std::array<char, 8192> buffer;
  for (int count = 0; points_ && count < kMaxPointsAtOnce; ++count) {
    const ssize_t size = ::recv(points_->descriptor(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size < 0) return;
    if (size == 0) {
      pause_.cancel();
      return points_.reset();
    }
    take({buffer.data(), static_cast<size_t>(size)});
  }
}

void RunscTrace::take(std::string_view message) {
  PointHeader header;
  if (message.size() < sizeof(header)) return;  // its half of the handshake
  std::memcpy(&header, message.data(), sizeof(header));
  if (std::exchange(dropped_, header.dropped) != header.dropped) activity_.trace_lost();
  try {
    const Point point = read_point(header.type, message.substr(std::min<size_t>(header.size, message.size())));
    if (point.child != 0 && point.child != point.process) activity_.forked(point.process, point.child);
    if (header.type == kExitPoint) activity_.ended(point.process);
    if (!point.path.empty()) activity_.opening(point.process, file_name(point.path), point.for_writing);
  } catch (const protozero::exception&) {
    activity_.trace_lost();
  }
}

}  // namespace interlock::sandbox
