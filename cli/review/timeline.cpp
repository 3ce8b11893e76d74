#include "cli/review/timeline.h"

#include "audit/query/facets.h"
#include "audit/query/story.h"
#include "audit/search/answers.h"
#include "cli/print.h"
#include "cli/review/paging.h"
#include "cli/review/review.h"

namespace interlock::cli {
namespace {

// Says whose session it is, and which day, only when that changes.
class StoryPrinter {
 public:
  void print(const Json& event) {
    const std::string& time = event["time"].string();
    if (event["principal"].is_string()) principal_ = ", which says it acts for " + event["principal"].string();
    const std::string heading = fmt::format("{} (UTC), session {} of the agent {} (user {})", time.substr(0, 10),
                                            event["session"].string(), event["agent"].string(), event["user"].dump());
    if (event["kind"] == Json("decision") && event["principal"].is_null()) principal_.clear();
    if (std::exchange(heading_, heading + principal_) != heading + principal_) print_line(heading_);

    const bool is_decision = event["kind"] == Json("decision");
    print_line(fmt::format("{:>7}  {}Z  {:<8}  {}", event["record"].integer(),
                           time.substr(std::min<size_t>(11, time.size()), 8),
                           is_decision ? audit::standing_of(event) : "", event["text"].string()));
    if (!is_decision || (audit::standing_text(event) == "allowed" && event["approval"].is_null())) return;
    Strings notes = {fmt::format("score {}", event["risk"]["score"].integer())};
    if (event["approval"].is_string()) notes.push_back("request " + event["approval"].string());
    print_line(
        fmt::format("{:30}{}: {} ({})", "", audit::standing_text(event), event["reason"].string(), join(notes, ", ")));
    if (const Json* answer = event.find("answer")) print_line(fmt::format("{:30}{}", "", audit::answer_text(*answer)));
  }

 private:
  std::string heading_;
  std::string principal_;
};

Result<int> tell_timeline(const Invocation& given) {
  TRY_SET(Json params,
          with_paging(given, {"--reveal"}, given.params({"--from", "--to", "--session", "--agent", "--call"})));
  TRY_SET(const int64_t record, given.number("--record", 0, INT64_MAX));
  if (given.has("--record")) params.set("record", record);
  StoryPrinter story;
  TRY_SET(const Json summary, run_task(given, "timeline", params, [&](const Json& event) {
            given.json ? print_json(event) : story.print(event);
          }));
  remark_on_page(given, summary);
  return kDone;
}

}  // namespace

Command timeline_command() {
  const std::vector<Parameter> subject = {
      option("--session", "NAME", "This session"), option("--call", "ID", "This call, with its votes and its outcome"),
      option("--record", "INDEX", "The call that this record belongs to"),
      option("--agent", "NAME", "Of this agent, if several use the name"), flag("--reveal", "Show secrets too")};
  return {"audit timeline", "Tell the story of a session or a call; the reading is recorded",
          "audit timeline --session s1", with(with(subject, period_parameters()), paging_parameters()), tell_timeline};
}

}  // namespace interlock::cli
