#include "fleet/queue/browser.h"

namespace interlock::fleet {
namespace {

constexpr Millis kLookForNews = 100;
constexpr Millis kLookForDatabase = kSecond;

// In the words that the page knows from a daemon's records.
console::Feed::Event feed_event(const adapters::QueueEvent& event) {
  using enum adapters::QueueEvent::Kind;
  if (event.kind == voted || event.kind == closed)
    return {"approval", event.request, event.kind == voted ? "pending" : "closed"};
  return {event.kind == opened ? "decision" : "left_out"};
}

}  // namespace

FleetConsole::FleetConsole(net::Loop& loop, FleetRequests& requests, console::Site site)
    : requests_(requests),
      me_{.name = requests.voter().name()},
      console_(loop, backend(), std::move(site)),
      timer_(loop) {
  look();
}

console::Backend FleetConsole::backend() {
  console::Backend backend;
  backend.holder_of = [this](std::string_view key) { return key == browser_ && !key.empty() ? &me_ : nullptr; };
  backend.is_stopping = [] { return false; };
  backend.enrol = [this](uid_t, const std::string&, const std::string& key, const std::string&,
                         const Reply<Json>& reply) {
    browser_ = key;
    reply(Json().set("name", me_.name));
  };
  for (const char* name : {"whoami", "approvals.list", "approvals.show"}) {
    backend.methods[name] = [this, name](const Json& params, const std::string&, const Reply<Json>& reply) {
      reply(requests_.ask(name, params));
    };
  }
  for (const bool approve : {true, false}) {
    backend.methods[approve ? "approvals.approve" : "approvals.deny"] =
        [this, approve](const Json& params, const std::string& key, const Reply<Json>& reply) {
          reply(vote(approve, params, key));
        };
  }
  return backend;
}

Result<Json> FleetConsole::vote(bool approve, const Json& params, const std::string& key) {
  TRY_SET(const adapters::ShownRequest shown, requests_.show(params["id"].string()));
  const auto grant = codec::read<std::optional<record::GrantTerms>>(params["grant"]);
  if (!is_signed_by(key, Vote{me_.name, approve, grant}.statement(shown.ballot), params["signature"].string()))
    return invalid("the browser has not signed this vote; nothing was sent");
  Json own = requests_.voter().vote(shown, approve, grant);
  if (const Json* note = params.find("note")) own.set("note", *note);
  return requests_.vote(approve, own);
}

void FleetConsole::look() {
  const Result<adapters::QueueEvents> news = requests_.news();
  for (const adapters::QueueEvent& event : news.value_or(adapters::QueueEvents())) console_.announce(feed_event(event));
  const bool is_back = !news && requests_.follow();
  if (!news) console_.announce({is_back ? "open" : "down"});
  timer_.set(news || is_back ? kLookForNews : kLookForDatabase, [this] { look(); });
}

}  // namespace interlock::fleet
