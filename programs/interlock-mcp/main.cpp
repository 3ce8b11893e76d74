// interlock-mcp: the MCP proxy, which `interlock mcp` executes. It is a program of its own because it links libcurl.

#include <csignal>

#include "adapters/agent_token.h"
#include "adapters/mcp/names.h"
#include "adapters/mcp/transport/proxy.h"
#include "adapters/mcp/transport/reaper.h"
#include "base/os/files.h"
#include "base/url/host.h"
#include "cli/command.h"

namespace interlock::mcp {
namespace {

// The reference filesystem server resolves relative paths against its first folder, whatever its own is.
std::string first_folder(const Strings& argv) {
  const auto found = std::find_if(argv.begin() + 1, argv.end(), is_folder);
  return found != argv.end() ? resolve_path(*found) : current_folder();
}

Result<Options> read_options(std::string_view text, Strings argv) {
  TRY_SET(const Json given, Json::parse(text));
  Options options{.socket = given["socket"].string(),
                  .session = given["session"].is_null() ? usual_session() : given["session"].string(),
                  .cwd = given["cwd"].is_null() ? current_folder() : resolve_path(given["cwd"].string()),
                  .argv = std::move(argv),
                  .sandbox = given["sandbox"].boolean(),
                  .url = given["url"].string(),
                  .headers_file = given["headers"].string(),
                  .ca_file = given["ca"].string(),
                  .listen = given["listen"].string(),
                  .token_file = given["token_file"].string()};
  TRY_SET(options.agent_token, adapters::agent_token());
  // The server inherits our variables.
  for (const char* name : {adapters::kTokenVariable, adapters::kTokenFileVariable}) ::unsetenv(name);
  if (given["wait"].is_integer()) options.wait = given["wait"].integer() * kSecond;
  if (options.argv.empty()) {
    TRY_SET(const Url url, Url::parse(options.url));
    options.name = name_from_host(url.endpoint.host.text());
  } else {
    options.name = name_from_command(options.argv);
    options.follows_roots = options.name == "filesystem" && given["cwd"].is_null();
    if (options.follows_roots) options.cwd = first_folder(options.argv);
  }
  if (!given["name"].is_null()) options.name = given["name"].string();
  TRY(check_server_name(options.name));
  return options;
}

Result<int> run_proxy(int argc, char** argv) {
  if (argc < 2) return invalid("run this as `interlock mcp`");
  if (argv[1] == Reaper::kOption) return Reaper::serve(Strings(argv + 2, argv + argc)), 0;
  TRY_SET(const Options options, read_options(argv[1], Strings(argv + 2, argv + argc)));
  std::signal(SIGPIPE, SIG_IGN);
  tell_user(
      fmt::format("judging this server's tools as mcp__{}__TOOL in the session {}", options.name, options.session));
  return options.listen.empty() ? serve_stdio(options) : serve_http(options);
}

}  // namespace
}  // namespace interlock::mcp

int main(int argc, char** argv) {
  using namespace interlock;
  try {
    const Result<int> code = mcp::run_proxy(argc, argv);
    if (code) return *code;
    mcp::tell_user(code.error().message);
    return code.error().kind == Error::Kind::invalid ? cli::kBadUsage : cli::kCouldNot;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "interlock: %s\n", error.what());
    return cli::kCouldNot;
  }
}
