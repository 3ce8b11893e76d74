// What a coding agent tells its hook, and what an MCP client and server say to each other.
#include "adapters/hooks/confine.h"
#include "adapters/hooks/reply.h"
#include "adapters/hooks/tools.h"
#include "adapters/mcp/result_text.h"
#include "adapters/mcp/transport/event_stream.h"
#include "rules/facts/facts.h"
#include "rules/shell/walk/understand.h"
#include "tests/fuzz/targets.h"

namespace interlock::fuzz {
namespace {

// Whatever the agent wrote, the host's own shell runs Interlock, and at most changes its folder afterwards.
void check_confined(const hooks::Event& event, const hooks::Call& call) {
  if (contains(call.args["command"].string(), '\0') || contains(call.cwd, '\0')) return;
  const std::string line = confined_line("confine ", event, call, {.workspace = "/"}).value_or("");
  for (const rules::Part& part : rules::shell::understand(line, {}, rules::example_places())) {
    require(part.opaque.empty() && (part.inert || is_one_of(part.program, "confine cd true ")),
            "a confined line runs nothing of the agent's");
  }
}

void check_event(const hooks::Event& event) {
  using Kind = hooks::Event::Kind;
  require(event.kind == Kind::other || !event.session.empty(), "an event has a session");
  require(event.kind == Kind::prompt || event.user_prompt.empty(), "only a prompt has the user's words");
  if (event.kind != Kind::before && event.kind != Kind::after) return;
  require(is_utf8(hooks::output_text(event.output)), "output is text");
  const Result<std::vector<hooks::Call>> calls = calls_of(event);
  if (!calls) return;
  require(!calls->empty(), "every use of a tool is judged");
  for (const hooks::Call& call : *calls) {
    require(call.args.is_object(), "a call's arguments are an object");
    if (call.runs_in_shell) check_confined(event, call);
  }
  if (event.kind == Kind::before) {
    const std::string refusal = reply_to(event, {hooks::Answer::Kind::refuse, event.tool}).dump();
    require(contains(refusal, R"(:"deny")"), "a refusal says so");
  }
}

bool is_same(const mcp::MessagePtr& a, const mcp::MessagePtr& b) {
  if (!a || !b) return a == b;
  return a->kind == b->kind && a->id == b->id && a->json == b->json && a->error == b->error;
}

void check_message(mcp::Side sender, const mcp::MessagePtr& message) {
  if (!message) return;
  if (!message->error.empty()) {
    require(message->bytes.empty(), "a flawed message has nothing to forward");
    const Json error = must(Json::parse(mcp::error_line(message->id, 1, message->error)), "an error is JSON");
    require(error["id"] == message->id, "an error has its request's id");
    return;
  }
  require(message->bytes.find_first_of("\r\n") == std::string::npos, "what is forwarded is one line");
  require(is_same(read_message(sender, message->bytes), message), "what is forwarded is what was judged");
  require(!mcp::result_text_pieces(message->json).empty(), "a result has text to label");
}

std::vector<mcp::StreamEvent> events_in(std::string_view bytes, bool whole) {
  std::vector<mcp::StreamEvent> events;
  mcp::EventReader reader([&](mcp::StreamEvent event) { events.push_back(std::move(event)); });
  whole ? reader.add(bytes) : in_pieces(bytes, [&](std::string_view piece) { reader.add(piece); });
  return events;
}

}  // namespace

void hook(std::string_view input) {
  Result<hooks::Event> event = hooks::parse_event(input, hooks::kHosts[input.size() % hooks::kHosts.size()]);
  if (!event) return;
  if (event->cwd.empty()) event->cwd = rules::example_places().cwd;
  check_event(*event);
}

void mcp_message(std::string_view input) {
  for (const mcp::Side sender : {mcp::Side::client, mcp::Side::server}) {
    check_message(sender, read_message(sender, input));
  }
  const std::vector<mcp::StreamEvent> events = events_in(input, true);
  const auto is_same_event = [](const mcp::StreamEvent& a, const mcp::StreamEvent& b) {
    return is_same(a.message, b.message) && a.id == b.id && a.retry == b.retry;
  };
  require(std::ranges::equal(events, events_in(input, false), is_same_event), "events are the same however split");
  for (const mcp::StreamEvent& event : events) {
    check_message(mcp::Side::server, event.message);
    if (event.message && !event.message->error.empty()) continue;
    const std::vector<mcp::StreamEvent> again = events_in(event.text(event.message ? event.message->bytes : ""), true);
    require(again.size() == 1 && is_same(again[0].message, event.message), "an event is forwarded as one, the same");
  }
}

}  // namespace interlock::fuzz
