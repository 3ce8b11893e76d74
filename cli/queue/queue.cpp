#include "cli/queue/queue.h"

#include <poll.h>

#include "adapters/no_daemon.h"
#include "cli/command.h"

namespace interlock::cli {
namespace {

constexpr size_t kPageRequests = 50;

}  // namespace

Result<Json> DaemonRequests::ask(std::string_view method, Json params) {
  return ask_daemon(home_, method, std::move(params));
}

Result<int> DaemonRequests::follow() {
  Result<net::RpcClient> daemon = net::RpcClient::connect(home_.operator_socket());
  if (!daemon) return adapters::no_daemon(home_.path, daemon.error());
  // Its answer is read by `news`.
  TRY(daemon->send("approvals.follow", Json::object()));
  return followed_.emplace(std::move(*daemon)).descriptor();
}

Result<Json::Array> DaemonRequests::news() {
  Json::Array events;
  pollfd input{followed_ ? followed_->descriptor() : -1, POLLIN, 0};
  if (!followed_ || ::poll(&input, 1, 0) <= 0) return events;
  TRY(followed_->receive());
  while (true) {
    TRY_SET(const std::optional<Json> message, followed_->next());
    if (!message) return events;
    if (message->find("id") != nullptr) TRY(net::RpcClient::result_of(*message));
    if ((*message)["method"] == Json("missed")) events.emplace_back();
    if ((*message)["method"] == Json("event")) events.push_back((*message)["params"]);
  }
}

Result<Json::Array> pending_requests(RequestSource& source, int64_t after) {
  Json::Array requests;
  while (true) {
    TRY_SET(const Json page, source.ask("approvals.list", Json::object({{"after", after}, {"limit", kPageRequests}})));
    requests.insert(requests.end(), page.items().begin(), page.items().end());
    if (page.items().size() < kPageRequests) return requests;
    after = requests.back()["record"].integer();
  }
}

std::string destinations_of(const Json& request) {
  const int64_t more = request["more_destinations"].integer();
  return join(request["destinations"].strings(), ", ") + (more == 0 ? "" : fmt::format(" and {} more", more));
}

Result<LiveQueue> LiveQueue::open(RequestSource& source) {
  // Following comes before listing, so that nothing falls between the two.
  TRY_SET(const int descriptor, source.follow());
  LiveQueue queue(source, descriptor);
  TRY(queue.fetch_new());
  return queue;
}

Result<void> LiveQueue::fetch_new() {
  TRY_SET(const Json::Array fresh,
          pending_requests(*source_, requests_.empty() ? 0 : requests_.back()["record"].integer()));
  requests_.insert(requests_.end(), fresh.begin(), fresh.end());
  return {};
}

Result<Json::Array> LiveQueue::update() {
  TRY_SET(Json::Array events, source_->news());
  bool has_grown = false;
  for (const Json& event : events) {
    if (event.is_null()) requests_.clear();
    has_grown = has_grown || event.is_null() || event["opens"].boolean();
    if (event["kind"] == Json("approval") && event["state"] != Json("pending")) {
      std::erase_if(requests_, [&](const Json& request) { return request["id"] == event["approval"]; });
    }
  }
  if (has_grown) TRY(fetch_new());
  return events;
}

}  // namespace interlock::cli
