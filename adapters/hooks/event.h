// What a host tells its hook, in one form for all five. Nothing here does I/O.
#pragma once

#include "adapters/hooks/options.h"
#include "base/json/json.h"

namespace interlock::hooks {

struct Event {
  enum class Kind {
    before,     // a tool is about to run
    after,      // it has run
    prompt,     // a turn begins
    start,      // a session begins
    end,        // it ends
    sub_agent,  // a sub-agent with a session of its own begins or ends
    other,
  };

  Kind kind = Kind::other;
  Host host = Host::claude;  // the one that sent it, whichever the hook was set up for
  std::string name;          // the host's name for the event; Copilot's own form has none
  std::string session;       // for a sub-agent, its parent's
  std::string sub_session;   // the id that the host gives that sub-agent, if it is not the parent's
  std::string cwd;
  Strings roots;  // the folders of the project, if the event names them
  std::string transcript;
  std::string permission_mode;

  std::string tool;
  std::string server;  // of an MCP tool, if it is given apart from the tool's name
  Json input;
  std::string call_id;  // Gemini and Copilot give none
  Json output;
  bool failed = false;
  bool is_outline = false;  // the whole could not be read, so `output` is not to be relied on

  std::string user_prompt;  // empty if the prompt is a machine's or another agent's
  bool continues = false;   // the session starts with what an earlier one has read
};

Result<Event> parse_event(std::string_view text, Host expected);
Result<Event> read_event(const Json& message, Host expected);
// Empty unless these members, which may be only some of an event's, are those of a tool's result.
std::string session_of_result(const Json& outline, Host expected);

// The first of these members that is present and not null.
const Json& first_of(const Json& object, std::initializer_list<std::string_view> keys);

}  // namespace interlock::hooks
