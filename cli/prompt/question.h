// One request on the screen, and what the keys mean there.
//
// The prompt comes unasked, over a program that the person may be typing to, and that can make the terminal type too.
// So no key answers by itself: it is followed by a number that is drawn only then, which neither can know.
#pragma once

#include "cli/queue/watch_view.h"

namespace interlock::cli {

struct Response {
  enum class Kind { later, approve, deny, reveal };
  Kind kind = Kind::later;
  std::string grant;  // its kind, if one comes with the approval
  char key = 0;
  std::string label;
};

class Question {
 public:
  Question(adapters::ShownRequest request, std::string heading);

  const adapters::ShownRequest& request() const { return request_; }
  Strings lines(Screen::Size size);
  // `typed` is all that one read gave.
  std::optional<Response> press(std::string_view typed);
  void say(std::string message) { view_.message = std::move(message); }

 private:
  void choose(char key);
  std::optional<Response> confirm(std::string_view typed);

  adapters::ShownRequest request_;
  std::vector<Response> choices_;
  WatchView view_;
  WatchView::Page page_;
  bool was_seen_whole_ = false;
  std::optional<Response> chosen_;  // until its number has been typed
  std::string digits_;              // those that are still to come
};

}  // namespace interlock::cli
