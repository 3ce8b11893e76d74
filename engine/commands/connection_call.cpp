#include "engine/commands/connection_call.h"

#include "rules/gather/repositories.h"

namespace interlock::engine {
namespace {

using sandbox::GitOperation;
using sandbox::RefUpdate;

// As a person would write it, since that is what rules are written for. Each branch has a command of its own.
std::string line_of_push(const GitOperation& push) {
  const bool is_named = !push.remote.empty() && is_alnum(push.remote[0]);
  const auto command = [&](RefUpdate::Kind kind) {
    constexpr std::array kOptions = {"", " --force", " --delete"};
    return fmt::format("git push{} {}", kOptions[static_cast<size_t>(kind)],
                       shell_quote(is_named ? push.remote : push.repository));
  };
  constexpr std::string_view kBranches = "refs/heads/";
  Strings commands;
  std::map<RefUpdate::Kind, std::string> others;
  for (const RefUpdate& update : push.updates) {
    if (!update.name.empty() && !update.name.starts_with(kBranches)) {
      others[update.kind] += " " + shell_quote(update.name);
      continue;
    }
    const std::string branch = update.name.substr(std::min(kBranches.size(), update.name.size()));
    const bool is_plain = !branch.empty() && is_alnum(branch[0]) && branch != "HEAD" && !branch.starts_with("refs/") &&
                          !branch.starts_with("heads/");
    commands.push_back(command(update.kind) + " " +
                       (update.name.empty() ? "\"$REF\"" : shell_quote(is_plain ? branch : update.name)));
  }
  for (const auto& [kind, names] : others) commands.push_back(command(kind) + names);
  return join(commands, "; ");
}

void describe_push(const GitOperation& push, Json& args) {
  const auto destroys = [&](const RefUpdate& update) {
    return update.may_lose_branch() &&
           (update.name.empty() || push.default_branch.empty() || update.name == push.default_branch);
  };
  args.set("command", to_utf8(line_of_push(push)));
  args.set("refs", json_array(push.updates, [](const RefUpdate& update) {
             constexpr std::array kChanges = {"advance", "force", "delete"};
             Json one = Json().set("change", kChanges[static_cast<size_t>(update.kind)]);
             codec::put_if_set(one, "name", update.name, "old", update.from, "new", update.to);
             return one;
           }));
  codec::put_if_set(args, "destroys", std::ranges::any_of(push.updates, destroys), "default_branch",
                    to_utf8(push.default_branch), "push_options", push.has_options);
}

void describe_git(const GitOperation& git, const rules::Remotes& own, const std::vector<int64_t>& running, Json& args) {
  using enum GitOperation::Kind;
  args.set("git", git.kind == fetch ? "fetch" : git.kind == push ? "push" : "sign");
  args.set(git.kind == sign ? "object" : "repository", git.repository);
  if (git.alias) args.set("alias", git.alias->text());
  const bool is_workspaces =
      git.remote == GitOperation::kSubmodule || own.include({rules::repository_of_connection(args, own)});
  codec::put_if_set(args, "remote", to_utf8(git.remote), "login", git.uses_login, "private",
                    git.kind == fetch && git.uses_login && !is_workspaces);
  if (git.kind != push) return;
  std::vector<int64_t> begun = running;
  begun.insert(begun.end(), git.begun.begin(), git.begun.end());
  args.set("begun", codec::write(begun));
  if (!git.updates.empty()) describe_push(git, args);
}

}  // namespace

Call call_for(const Caller& caller, const sandbox::ProxyRequest& request, const rules::Remotes& own,
              const std::vector<int64_t>& running) {
  Json args = Json::object({{"to", request.to.text()}, {"method", request.method}});
  if (request.url) args.set("url", request.url->text()).set("has_body", request.has_body);
  if (const std::optional<sandbox::Inspected>& seen = request.inspected) {
    args.set("secrets", seen->secrets).set("read_only", seen->read_only);
    codec::put_if_set(args, "content_type", to_utf8(seen->content_type), "changes", seen->changes);
    if (const std::optional<sandbox::GitHubRequest>& github = seen->github) {
      codec::put_if_set(args, "github", true, "input", github->input, "mutations", github->mutations, "nodes",
                        github->nodes);
    }
  }
  codec::put_if_set(args, "host_port", request.is_host_port, "published", request.is_published);
  constexpr std::array kModelUses = {"", "own", "foreign", "stray"};
  codec::put_if_set(args, "model", std::string(kModelUses[static_cast<size_t>(request.model)]));
  if (request.git) describe_git(*request.git, own, running, args);
  if (request.upload) {
    std::vector<int64_t> begun = running;
    begun.push_back(request.upload->begun);
    args.set("upload", request.upload->bytes).set("begun", codec::write(begun));
  }
  return {caller, "", {caller.agent, std::string(kConnectionTool), std::move(args), true, caller.on_behalf_of}};
}

}  // namespace interlock::engine
