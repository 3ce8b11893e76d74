#include "setup/preview/line_effects.h"

#include "base/os/files.h"
#include "base/text/path.h"
#include "rules/shell/git/git_files.h"

namespace interlock::preview {
namespace {

using rules::Part;

bool is_command(const Part& part, std::string_view program, std::string_view subcommands) {
  return part.program == program && !part.words.empty() && is_one_of(part.words[0].text, subcommands);
}

// As the broker of git's keys describes it.
void describe_fetch(const Part& part, const rules::Places& places, const Endpoint& server, Json& args) {
  const bool names_remote = part.words.size() > 1 && is_command(part, "git", "fetch pull ls-remote clone");
  const std::string given = names_remote ? part.words[1].text : "origin";
  const Strings urls = rules::shell::read_git_config(places.cwd, places.home).values("remote", given, "url");
  std::string url = urls.empty() ? given : urls.back();
  if (const size_t colon = url.find(':'); colon != url.npos && !contains(url, "://"))
    url = fmt::format("ssh://{}/{}", url.substr(0, colon), url.substr(colon + 1));
  // Another's repository over HTTPS is taken to be public, and so a plain tunnel.
  if (urls.empty() && server.port == 443) return;
  args.set("git", "fetch").set("repository", url).set("login", true);
  urls.empty() ? args.set("private", true) : args.set("remote", given);
}

std::optional<std::string> switched_to(const Part& part, const rules::Places& places) {
  if (is_command(part, "gh", "pr") && part.words.size() > 1 && part.words[1].text == "checkout") return "topic";
  if (!is_command(part, "git", "checkout switch") || includes(part.acts, rules::Act::discard)) return {};
  if (rules::any_is_among(part.options, "-b -B -c -C --orphan")) return part.values.empty() ? "" : part.values.back();
  if (part.words.size() != 2) return {};
  const auto& [name, known] = part.words[1];
  if (!known || is_one_of(name, "- HEAD") || includes(part.options, "--detach")) return "";
  if (part.words[0].text == "checkout" && exists(join_path(places.cwd, name))) return {};
  return name;
}

}  // namespace

std::vector<ToolCall> connections_of(const rules::Facts& facts) {
  std::vector<ToolCall> connections;
  for (const Part& part : facts.parts) {
    if (!includes(part.acts, rules::Act::connect) || is_command(part, "git", "push")) continue;
    for (const rules::Destination& destination : part.destinations) {
      const std::optional<Endpoint> server = destination.endpoint();
      // A sandbox has a loopback of its own.
      if (!server || server->port == 0 || destination.is_loopback()) continue;
      Json args = Json::object({{"to", server->text()}, {"method", "CONNECT"}});
      if (part.program == "git") {
        describe_fetch(part, facts.places, *server, args);
      } else if (destination.text.starts_with("http://")) {
        args.set("method", destination.plain_get ? "GET" : "POST").set("url", destination.text);
        args.set("has_body", !destination.plain_get);
      }
      connections.push_back({"default", std::string(kConnectionTool), std::move(args), true});
    }
  }
  return connections;
}

std::optional<std::string> branch_after(const rules::Facts& facts) {
  std::optional<std::string> branch;
  for (const Part& part : facts.parts) {
    if (std::optional<std::string> next = switched_to(part, facts.places)) branch = std::move(next);
  }
  return branch;
}

}  // namespace interlock::preview
