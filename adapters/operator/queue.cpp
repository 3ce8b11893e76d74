#include "adapters/operator/queue.h"

#include <poll.h>

#include "adapters/operator/daemon.h"

namespace interlock::adapters {
namespace {

constexpr size_t kPageRequests = 50;

std::optional<QueueEvent> event_of(const record::Record& record) {
  using enum QueueEvent::Kind;
  if (const auto* decision = record.as<record::Decision>(); decision != nullptr && decision->opens)
    return QueueEvent{opened};
  if (const auto* answer = record.as<record::Approval>())
    return QueueEvent{answer->state == record::Approval::State::pending ? voted : closed, answer->approval};
  if (record.is<record::Halt>() || record.is<record::Resume>()) return QueueEvent{stops_changed};
  if (record.is<record::Enrol>() || record.is<record::Revoke>()) return QueueEvent{people_changed};
  if (record.is<record::Policy>()) return QueueEvent{policy_changed};
  return {};
}

}  // namespace

Result<PendingRequests> RequestSource::pending(int64_t after) {
  PendingRequests requests;
  while (true) {
    TRY_SET(const Json page, ask("approvals.list", Json::object({{"after", after}, {"limit", kPageRequests}})));
    for (const Json& view : page.items()) requests.emplace_back(codec::read<PendingRequest>(view)).view = view;
    if (page.items().size() < kPageRequests) return requests;
    after = requests.back().record;
  }
}

Result<ShownRequest> RequestSource::show(const std::string& id, bool reveal) {
  TRY_SET(const Json view, ask("approvals.show", Json::object({{"id", id}, {"reveal", reveal}})));
  ShownRequest shown{view["id"].string(), codec::read<Ballot>(view["ballot"]), {}, view};
  for (const Json& offer : view["offers"].items()) shown.offers.push_back(offer["kind"].string());
  for (const Json& answer : view["answers"].items()) shown.answers.push_back(answer["kind"].string());
  return shown;
}

Result<Json> RequestSource::vote(bool approve, Json params) {
  return ask(approve ? "approvals.approve" : "approvals.deny", std::move(params));
}

DaemonRequests::DaemonRequests(Home home) : home_(std::move(home)) {}

Result<Json> DaemonRequests::ask(std::string_view method, Json params) {
  return ask_daemon(home_, method, std::move(params));
}

Result<int> DaemonRequests::follow() {
  TRY_SET(net::RpcClient daemon, connect_as_operator(home_));
  // Its answer is read by `news`.
  TRY(daemon.send("approvals.follow", Json::object()));
  return followed_.emplace(std::move(daemon)).descriptor();
}

Result<QueueEvents> DaemonRequests::news() {
  QueueEvents events;
  pollfd input{followed_ ? followed_->descriptor() : -1, POLLIN, 0};
  if (!followed_ || ::poll(&input, 1, 0) <= 0) return events;
  TRY(followed_->receive());
  while (true) {
    TRY_SET(const std::optional<Json> message, followed_->next());
    if (!message) return events;
    if (message->find("id") != nullptr) TRY(net::RpcClient::result_of(*message));
    const std::string& method = (*message)["method"].string();
    if (method == "missed") events.push_back({QueueEvent::Kind::missed});
    if (method != "event") continue;
    if (const auto event = event_of(record::from_json((*message)["params"]))) events.push_back(*event);
  }
}

Result<void> LiveQueue::open() {
  // Following comes before listing, so that nothing falls between the two.
  TRY_SET(descriptor_, source_.follow());
  return fetch_new();
}

void LiveQueue::close() {
  descriptor_ = -1;
  requests_.clear();
}

Result<void> LiveQueue::fetch_new() {
  const Result<PendingRequests> fresh = source_.pending(requests_.empty() ? 0 : requests_.back().record);
  if (!fresh) return close(), Failure(fresh.error());
  requests_.insert(requests_.end(), fresh->begin(), fresh->end());
  return {};
}

Result<QueueEvents> LiveQueue::update() {
  using enum QueueEvent::Kind;
  Result<QueueEvents> events = source_.news();
  if (!events) return close(), events;
  bool has_grown = false;
  for (const QueueEvent& event : *events) {
    if (event.kind == missed) requests_.clear();
    if (event.kind == closed) std::erase_if(requests_, [&](const auto& one) { return one.id == event.request; });
    has_grown = has_grown || event.kind == missed || event.kind == opened;
  }
  if (has_grown) TRY(fetch_new());
  return events;
}

}  // namespace interlock::adapters
