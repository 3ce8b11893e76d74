// What all the connections to one socket may hold together, and which of them gives way when they hold too much. It is
// one of the user who has the most, and of those the one that has been still for longest.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <list>
#include <optional>
#include <string>

namespace interlock::net {

class ConnectionBudget {
 public:
  static constexpr size_t kMaxConnections = 4096;
  // Requests that have not wholly arrived or been read, and answers that have not been read.
  static constexpr size_t kMaxBuffered = 64 << 20;
  // Requests that are not answered yet. Past the first only small ones are taken, and past the second none.
  static constexpr size_t kBusyAt = 64 << 20;
  static constexpr size_t kFullAt = 128 << 20;
  static constexpr size_t kSmallRequest = 64 << 10;

  struct Member {
    uid_t user = 0;
    std::function<bool()> is_idle;
    std::function<void(const std::string& why)> expel;  // must `leave`
    size_t buffered = 0;
  };
  using Place = std::list<Member>::iterator;

  // Expels another connection if need be. Returns why not, if none can give way to this user.
  std::optional<std::string> make_room_for(uid_t user);
  Place join(Member member) { return members_.insert(members_.end(), std::move(member)); }
  void leave(Place place);

  // It has finished a request, or read its answers.
  void note_progress(Place place) { members_.splice(members_.end(), members_, place); }
  void set_buffered(Place place, size_t bytes);
  bool buffers_too_much() const { return buffered_ > kMaxBuffered && holders_ > 1; }
  void shed_buffers();

  // A request counts until it is answered, even if its connection is gone by then.
  bool is_busy() const { return in_flight_ >= kBusyAt; }
  bool take_request(size_t cost);
  void release_request(size_t cost) { in_flight_ -= cost; }

 private:
  uid_t heaviest_user(const std::function<size_t(const Member&)>& weight) const;

  std::list<Member> members_;  // those that have been still for longest come first
  size_t buffered_ = 0;
  size_t holders_ = 0;  // of that. One alone is left be, so that an answer of any size can be read
  size_t in_flight_ = 0;
};

}  // namespace interlock::net
