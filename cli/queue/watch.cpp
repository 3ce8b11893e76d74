// `approvals watch`: the live queue, with one-key answers.

#include <poll.h>
#include <sys/signalfd.h>

#include <csignal>

#include "cli/describe.h"
#include "cli/queue/answering.h"
#include "cli/queue/watch_view.h"

namespace interlock::cli {
namespace {

// A key that was meant for the request before must not answer the one that has just taken its place.
constexpr Millis kSettling = 500;
constexpr int kRedrawMillis = 1000;

class Watcher {
 public:
  Watcher(RequestSource& source, adapters::Voter voter, adapters::LiveQueue& queue)
      : source_(source), voter_(std::move(voter)), queue_(queue) {}

  Result<int> run() {
    sigset_t endings{};
    for (const int number : {SIGTERM, SIGHUP, SIGINT}) ::sigaddset(&endings, number);
    ::sigprocmask(SIG_BLOCK, &endings, nullptr);
    const Fd signals(::signalfd(-1, &endings, SFD_CLOEXEC));
    Screen screen;
    look_at_stops();
    while (!quitting_) {
      follow_selection();
      screen.draw(compose());
      std::array<pollfd, 3> sources = {
          {{STDIN_FILENO, POLLIN, 0}, {queue_.descriptor(), POLLIN, 0}, {signals.get(), POLLIN, 0}}};
      ::poll(sources.data(), sources.size(), kRedrawMillis);
      quitting_ = sources[2].revents != 0;
      if (sources[0].revents != 0) read_keys();
      hear_news();
    }
    return kDone;
  }

 private:
  const adapters::PendingRequests& requests() const { return queue_.requests(); }

  void hear_news() {
    using enum adapters::QueueEvent::Kind;
    if (!queue_.is_open()) {
      std::ignore = queue_.open();
      return look_at_stops();
    }
    for (const adapters::QueueEvent& event : queue_.update().value_or(adapters::QueueEvents())) {
      if (event.kind == stops_changed) look_at_stops();
      if (event.kind == voted && event.request == shown_.id) show(false);
    }
  }

  void look_at_stops() {
    const Json me = source_.ask("whoami", Json::object()).value_or(Json());
    stopped_.clear();
    for (const Json& stop : me["stopped"].items())
      stopped_.push_back(stop["agent"].string().empty() ? "every agent" : stop["agent"].string());
  }

  // The selection stays with its request while others come and go.
  void follow_selection() {
    const auto same = std::ranges::find(requests(), shown_.id, &adapters::PendingRequest::id);
    if (same == requests().end()) return select(view_.selected);
    view_.selected = same - requests().begin();
  }

  void select(size_t position) {
    view_.selected = std::min(position, std::max<size_t>(requests().size(), 1) - 1);
    show(false);
  }

  void show(bool reveal) {
    shown_ = {};
    view_.scroll = 0;
    was_seen_whole_ = false;
    settled_ = monotonic_clock() + kSettling;
    if (requests().empty()) return;
    const Result<adapters::ShownRequest> request = source_.show(requests()[view_.selected].id, reveal);
    if (request) shown_ = *request;
    if (!request) view_.message = request.error().message;
  }

  Strings compose() {
    const Strings left_out = source_.left_out();
    view_.heading = !queue_.is_open()
                        ? fmt::format("No {} answers; trying again", source_.is_daemon() ? "daemon" : "database")
                        : fmt::format("{} waiting{}, answering as {}{}", requests().size(),
                                      left_out.empty() ? "" : " and more that cannot be shown", voter_.name(),
                                      stopped_.empty() ? "" : "; STOPPED: " + join(stopped_, ", "));
    view_.details.clear();
    for (const std::string& reason : left_out) view_.details.push_back(printable(reason));
    if (!shown_.id.empty()) view_.details = Description().request(shown_.view).lines();
    if (view_.details.empty() && queue_.is_open() && requests().empty())
      view_.details = {"No call is waiting. Held calls appear here as they come."};
    view_.keys = "a approve once, d deny, n deny with a note, ";
    for (const GrantKey& grant : grant_keys(shown_)) view_.keys += fmt::format("{} {}, ", grant.key, grant.label);
    view_.keys +=
        source_.is_daemon() ? "j/k next/previous, space/b scroll, r reveal, " : "j/k next/previous, space/b scroll, ";
    view_.keys = (shown_.id.empty() ? "" : view_.keys) + (source_.is_daemon() ? "S stop all, q quit" : "q quit");
    if (note_) view_.keys = "Enter denies, Esc goes back. Note: " + printable(*note_);
    const WatchView::Page page = view_.lay_out(requests(), Screen::size());
    page_height_ = page.reaches_end ? 0 : page.height;
    was_seen_whole_ = was_seen_whole_ || page.reaches_end;
    return page.lines;
  }

  // One command for each drawing: what was typed ahead or pasted answers nothing.
  void read_keys() {
    std::string typed(4096, '\0');
    typed.resize(std::max<ssize_t>(::read(STDIN_FILENO, typed.data(), typed.size()), 0));
    quitting_ = quitting_ || typed.empty() || contains(typed, '\x03');
    if (note_) return type_note(typed);
    if (typed == "\x1b[A") typed = "k";
    if (typed == "\x1b[B") typed = "j";
    if (typed.size() == 1) press(typed[0]);
  }

  void type_note(std::string_view typed) {
    for (const char key : typed) {
      if (key == '\x1b') return note_.reset();
      if (key == '\n' || key == '\r') return deny_with_note();
      if (key != '\x7f') {
        *note_ += key;
      } else if (!note_->empty()) {
        do note_->pop_back();
        while (!is_utf8(*note_));
      }
    }
  }

  void press(char key) {
    view_.message.clear();
    if (key == 'q') quitting_ = true;
    if (key == 'S') report(source_.ask("stop", Json::object()), [](const Json&) { return "Every agent is stopped."; });
    if (shown_.id.empty()) return;
    if (key == 'j') select(view_.selected + 1);
    if (key == 'k') select(std::max<size_t>(view_.selected, 1) - 1);
    if (key == ' ') view_.scroll += page_height_;
    if (key == 'b') view_.scroll -= std::min(view_.scroll, Screen::size().rows / 2);
    if (key == 'r' && source_.is_daemon()) show(true);
    if (!contains("adncg", key) && std::ranges::count(grant_keys(shown_), key, &GrantKey::key) == 0) return;
    if (monotonic_clock() < settled_) {
      view_.message = "This request has only just appeared; look at it first.";
    } else if (key == 'n') {
      note_.emplace();
      noted_ = shown_;
    } else if (key == 'd') {
      answer(false, {});
    } else if (!was_seen_whole_) {
      view_.message = "There is more below; press space to see all of it first.";
    } else {
      approve(key);
    }
  }

  void approve(char key) {
    if (key == 'a') return answer(true, {});
    for (const GrantKey& grant : grant_keys(shown_)) {
      if (grant.key == key) return answer(true, usual_grant(grant.kind));
    }
    view_.message = "This request allows no such grant.";
  }

  void answer(bool approving, const std::optional<record::GrantTerms>& grant) {
    report(source_.vote(approving, voter_.vote(shown_, approving, grant)), outcome_of_vote);
  }

  // Typing goes on even if its request has gone, or the rest of the note would be taken for answers to the next.
  void deny_with_note() {
    report(source_.vote(false, voter_.vote(noted_, false).set("note", *std::exchange(note_, {}))), outcome_of_vote);
  }

  template <typename Say>
  void report(const Result<Json>& done, Say say) {
    view_.message = done ? say(*done) : done.error().message;
  }

  RequestSource& source_;
  adapters::Voter voter_;
  adapters::LiveQueue& queue_;
  WatchView view_;
  adapters::ShownRequest shown_;  // without an id if none is
  size_t page_height_ = 0;
  bool was_seen_whole_ = false;
  Millis settled_ = 0;
  std::optional<std::string> note_;  // while one is being typed
  adapters::ShownRequest noted_;     // the request that it is for
  Strings stopped_;
  bool quitting_ = false;
};

// Without a terminal there is nobody to press a key, so requests are printed as they come.
Result<int> print_as_they_come(const Invocation& given, const RequestSource& source, adapters::LiveQueue& queue) {
  Strings told = source.left_out();
  for (int64_t printed = 0; std::fflush(stdout) == 0;) {
    for (const adapters::PendingRequest& request : queue.requests()) {
      if (request.record <= printed) continue;
      printed = request.record;
      print_result(given, request.view, "{}  {}", request.id, request.reason);
    }
    if (std::fflush(stdout) != 0) break;
    pollfd news{queue.descriptor(), POLLIN, 0};
    ::poll(&news, 1, kRedrawMillis);
    TRY(queue.update());
    const Strings before = std::exchange(told, source.left_out());
    for (const std::string& reason : told) {
      if (!includes(before, reason)) complain(reason);
    }
  }
  return kCouldNot;
}

}  // namespace

Result<int> watch_requests(const Invocation& given, RequestSource& source, const SignIn& get_voter) {
  adapters::LiveQueue queue(source);
  TRY(queue.open());
  if (given.json || ::isatty(STDIN_FILENO) == 0 || ::isatty(STDOUT_FILENO) == 0)
    return print_as_they_come(given, source, queue);
  TRY_SET(adapters::Voter voter, get_voter());
  return Watcher(source, std::move(voter), queue).run();
}

}  // namespace interlock::cli
