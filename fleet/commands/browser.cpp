// `fleet console`: the console's queue, on the approver's own machine. A browser's key cannot open sealed requests, and
// no host knows it. So this program checks the browser's vote, and casts the same one with the approver's own key.

#include <csignal>

#include "cli/print.h"
#include "console/console.h"
#include "fleet/commands/commands.h"
#include "model/people/vote.h"

namespace interlock::fleet {
using namespace cli;  // TEMPORARY
namespace {

constexpr Millis kLookForNews = 100;
constexpr Millis kLookForDatabase = kSecond;

class FleetConsole {
 public:
  FleetConsole(net::Loop& loop, FleetRequests& requests, console::Site site)
      : requests_(requests),
        me_{.name = requests.voter().name()},
        console_(loop, backend(), std::move(site)),
        timer_(loop) {
    look();
  }

  Json make_link() { return console_.make_link({::geteuid(), me_.name}); }

 private:
  console::Backend backend() {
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

  Result<Json> vote(bool approve, const Json& params, const std::string& key) {
    TRY_SET(const Json shown, requests_.ask("approvals.show", Json().set("id", params["id"])));
    if (!is_signed_by(key, Vote{me_.name, approve, params["grant"]}.statement(shown["ballot"]),
                      params["signature"].string()))
      return invalid("the browser has not signed this vote; nothing was sent");
    Json own = requests_.voter().vote(shown, approve, params["grant"]);
    if (const Json* note = params.find("note")) own.set("note", *note);
    return requests_.ask(approve ? "approvals.approve" : "approvals.deny", own);
  }

  void look() {
    const Result<Json::Array> news = requests_.news();
    for (const Json& event : news.value_or(Json::Array())) console_.tell(event);
    const bool is_back = !news && requests_.follow();
    if (!news) console_.tell(Json().set("kind", is_back ? "open" : "down"));
    timer_.set(news || is_back ? kLookForNews : kLookForDatabase, [this] { look(); });
  }

  FleetRequests& requests_;
  Approver me_;
  std::string browser_;  // its key, which is forgotten with this process
  console::Console console_;
  net::Timer timer_;
};

}  // namespace

Result<int> serve_console(const Invocation& given) {
  TRY_SET(const int64_t port, given.number("--port", 0, UINT16_MAX));
  TRY_SET(const std::unique_ptr<FleetRequests> requests, open_requests(given));
  const Json options =
      Json::object({{"console", true}, {"listen", given.has("--port") ? fmt::format("127.0.0.1:{}", port) : ""}});
  TRY_SET(console::Site site, console::Site::claim(options, fleet_folder(given.home)));
  if (!site.socket) return unavailable("{}", join(site.remarks, "; "));
  std::signal(SIGPIPE, SIG_IGN);
  net::Loop loop;
  loop.on_signals({SIGTERM, SIGINT, SIGHUP}, [&](int) { loop.stop(); });
  FleetConsole served(loop, *requests, std::move(site));
  const Json link = served.make_link();
  if (!given.json)
    complain("open this link within 10 minutes. It lets one browser answer as you, until this program ends");
  given.json ? print_json(link) : print_line(link["url"].string());
  std::fflush(stdout);
  loop.run();
  return kDone;
}

}  // namespace interlock::fleet
