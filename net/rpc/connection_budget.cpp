#include "net/rpc/connection_budget.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <map>
#include <utility>

namespace interlock::net {
namespace {

// A third for each of the two sockets leaves the log and the sandboxes theirs.
size_t most_connections() {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return ConnectionBudget::kMaxConnections;
  return std::clamp<size_t>(files.rlim_cur / 3, 1, ConnectionBudget::kMaxConnections);
}

}  // namespace

uid_t ConnectionBudget::heaviest_user(const std::function<size_t(const Member&)>& weight) const {
  std::map<uid_t, size_t> totals;
  for (const Member& member : members_) totals[member.user] += weight(member);
  return std::ranges::max_element(totals, {}, [](const auto& total) { return total.second; })->first;
}

std::optional<std::string> ConnectionBudget::make_room_for(uid_t user) {
  const size_t limit = most_connections();
  if (members_.size() < limit) return {};
  const uid_t heaviest = heaviest_user([](const Member&) { return 1; });
  auto leaver =
      std::ranges::find_if(members_, [&](const Member& one) { return one.user == heaviest && one.is_idle(); });
  if (leaver == members_.end() && heaviest != user) leaver = std::ranges::find(members_, heaviest, &Member::user);
  const std::string full = fmt::format("this socket has its limit of {} connections", limit);
  if (leaver == members_.end()) return full + ", all in use; close some, or send more requests on each";
  Member(*leaver).expel(full + ", and this one was still for longest; connect again");
  return {};
}

void ConnectionBudget::leave(Place place) {
  set_buffered(place, 0);
  members_.erase(place);
}

void ConnectionBudget::set_buffered(Place place, size_t bytes) {
  const size_t before = std::exchange(place->buffered, bytes);
  buffered_ = buffered_ - before + bytes;
  if (before > 0 && bytes == 0) --holders_;
  if (before > 0 || bytes == 0) return;
  ++holders_;
  note_progress(place);  // however long it was idle, it has only now begun to hold anything
}

void ConnectionBudget::shed_buffers() {
  while (buffers_too_much()) {
    const uid_t heaviest = heaviest_user([](const Member& one) { return one.buffered; });
    const auto holds = [&](const Member& one) { return one.user == heaviest && one.buffered > 0; };
    Member(*std::ranges::find_if(members_, holds))
        .expel(fmt::format("unfinished requests and unread answers are over the limit of {} bytes for all "
                           "connections, and this one's were the oldest; connect again",
                           kMaxBuffered));
  }
}

bool ConnectionBudget::take_request(size_t cost) {
  if (in_flight_ >= (cost <= kSmallRequest ? kFullAt : kBusyAt)) return false;
  in_flight_ += cost;
  return true;
}

}  // namespace interlock::net
