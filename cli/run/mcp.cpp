#include <unistd.h>

#include "base/json/fields.h"
#include "base/os/process.h"
#include "cli/run/commands.h"

namespace interlock::cli {
namespace {

constexpr int64_t kLongestMcpWaitSeconds = 86'400;

Result<void> check_mcp_usage(const Invocation& given) {
  if (given.has("ARGV") == given.has("--url")) {
    return invalid("name one server: by its command, as in `interlock mcp -- npx SERVER`, or by --url");
  }
  for (const auto& [one, needed] : {std::pair("--sandbox", "ARGV"),
                                    {"--headers", "--url"},
                                    {"--ca", "--url"},
                                    {"--listen", "--url"},
                                    {"--token-file", "--listen"}}) {
    if (given.has(one) && !given.has(needed)) return invalid("{} goes only with {}", one, needed);
  }
  for (const auto& [name, values] : given.given) {
    // An unset shell variable must not quietly choose another session or server.
    if (values.empty() || values.front().empty()) return invalid("{} needs a value, and was given nothing", name);
    if (!std::ranges::all_of(values, is_utf8)) return invalid("{} must be UTF-8", name);
  }
  const Json session = given.params({"--session"});
  Fields fields(session);
  fields.name("session", Fields::Need::optional);
  return fields.finish();
}

Result<int> mcp(const Invocation& given) {
  TRY(check_mcp_usage(given));
  const Json texts =
      given.params({"--session", "--name", "--cwd", "--url", "--headers", "--ca", "--listen", "--token-file"},
                   Json::object({{"socket", given.home.agent_socket()},
                                 {"sandbox", given.has("--sandbox")},
                                 {"token_file", given.home.path + "/mcp.token"}}));
  TRY_SET(const Json options, given.numbers({"--wait"}, kLongestMcpWaitSeconds, texts));

  Strings words = given.texts("ARGV");
  words.insert(words.begin(), {sibling_program("interlock-mcp"), options.dump()});
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  ::execv(argv[0], argv.data());
  return system_failure("start", words[0]);
}

}  // namespace

Commands mcp_commands() {
  return {Command(
      "mcp", "Stand between an MCP client and a server, and judge what passes", mcp,
      "mcp -- npx -y @modelcontextprotocol/server-filesystem .",
      {option("--session", "NAME", "The session (else one for each folder in which an agent is started)"),
       option("--wait", "SECONDS", "How long a held call waits before it is answered \"pending\" (45)"),
       option("--name", "SERVER", "Rules see tools as mcp__SERVER__TOOL (else taken from the command or URL)"),
       option("--cwd", "DIR", "The folder against which the server resolves relative paths (the current one)"),
       flag("--sandbox", "Run the server in the sandbox"),
       option("--url", "URL", "A Streamable HTTP server, instead of a command"),
       option("--headers", "FILE", "Headers for that server, one \"Name: value\" a line"),
       option("--ca", "FILE", "The certificates to trust for that server (the system's)"),
       option("--listen", "HOST:PORT", "Serve the client over HTTP on loopback, instead of on stdio"),
       option("--token-file", "FILE", "The bearer token that it must send; made if missing (mcp.token in the home)"),
       operand("ARGV", "The server's program and its arguments", Parameter::Kind::rest)})};
}

}  // namespace interlock::cli
