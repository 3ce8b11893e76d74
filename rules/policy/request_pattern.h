// The conditions on an HTTP request that goes through the sandbox's proxy: its method, its path and its secrets.
#pragma once

#include "model/tool_call.h"
#include "rules/text.h"

namespace interlock::rules {

class RequestPattern {
 public:
  // "!" before either excludes. Exclusions alone mean all but those.
  Result<void> add_method(std::string_view text);
  Result<void> add_path(std::string_view text);
  Strings secrets;  // names, with *; the request must carry one of them

  bool empty() const { return methods_.empty() && paths_.empty() && secrets.empty(); }
  // Whether it holds however a server reads the path: the test for allowing.
  bool matches(const ToolCall& call) const;
  // The test for any other effect. Method and path may be anything in a tunnel, whose requests are not seen.
  bool may_match(const ToolCall& call) const;

 private:
  struct Choice {
    Strings included;
    Strings excluded;

    bool empty() const { return included.empty() && excluded.empty(); }
    bool holds(std::string_view text) const;
  };

  bool is_about(const ToolCall& call) const;

  Choice methods_;
  Choice paths_;
  Choice loose_paths_;  // as a lenient server reads them
};

// Whether a read-only secret may go with this request: GET, HEAD, OPTIONS, and git's fetch, which is a POST.
bool only_reads(const ToolCall& call);

// Whether it is a connection that would change a repository's references. Its `command` is the line that would do the
// same, and rules about lines judge it as that.
inline bool is_push(const ToolCall& call) { return call.is_connection() && call.args["command"].is_string(); }
// A connection that is judged again, since it is about to pass its session's budget.
inline bool is_upload(const ToolCall& call) { return call.is_connection() && call.args.find("upload") != nullptr; }

// "POST /a/b", without the query. Empty unless the call is a request that the proxy sees.
std::string show_request(const ToolCall& call);

}  // namespace interlock::rules
