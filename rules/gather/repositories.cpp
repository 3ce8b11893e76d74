#include "rules/gather/repositories.h"

#include "base/text/path.h"
#include "rules/arguments/arguments.h"
#include "rules/gather/github_requests.h"
#include "rules/gather/targets.h"
#include "rules/shell/git/git_remote.h"

namespace interlock::rules {
namespace {

// More text than this in one request is a document, however it was put there.
constexpr size_t kMaxTypedBytes = 4096;

void name_git_connection(const Json& args, const Remotes& remotes, std::vector<Part>& parts) {
  const std::string repository = repository_of_connection(args, remotes);
  if (repository.empty()) return;
  Strings lasting = remotes.default_branches;
  constexpr std::string_view kBranches = "refs/heads/";
  if (const std::string& named = args["default_branch"].string(); named.starts_with(kBranches))
    lasting.push_back(named.substr(kBranches.size()));
  const auto is_topic = [&](const Json& update) {
    const std::string& name = update["name"].string();
    // Git itself always names a commit. A change through an API, such as a merge, is no push. What the workspace says
    // of the default branch is a sandbox's to change, so a branch that exists needs the server's word.
    const bool may_be_default = update["old"].is_string() && !args["default_branch"].is_string();
    return !may_be_default && !args["push_options"].boolean() && update["change"] != Json("delete") &&
           update["new"].is_string() && name.starts_with(kBranches) &&
           is_topic_branch(name.substr(kBranches.size()), lasting);
  };
  const Json::Array& updates = args["refs"].items();
  for (Part& part : parts) {
    part.repositories = {repository};
    std::erase(part.acts, Act::contribute);
    // Before a push names its branches, it only asks what the server has.
    if (updates.empty()) add_once(part.acts, Act::fetch);
    if (!updates.empty() && std::ranges::all_of(updates, is_topic)) part.acts.push_back(Act::contribute);
  }
}

void name_audience(const ToolCall& call, const std::vector<const Rule*>& applicable, const Remotes& remotes,
                   Part& part) {
  bool contributes = false;
  bool commands_bot = false;
  for (const Rule* rule : applicable) {
    if (!rule->audience) continue;
    const std::string place = rule->audience->in(call);
    if (includes(remotes.repositories, place)) add_once(part.repositories, place);
    const Strings branches = argument_values(call.args, rule->branch);
    const bool is_topic = branches.size() == 1 && is_topic_branch(branches[0], remotes.default_branches);
    contributes = contributes || (rule->contributes && (rule->branch.empty() || is_topic));
  }
  if (!contributes) return;
  each_leaf(call.args, [&](std::string_view key, const std::string& text) {
    commands_bot = commands_bot || (is_among(key, "body labels") && may_command_a_bot(text));
  });
  if (!commands_bot) part.acts.push_back(Act::contribute);
}

bool sends_out(const Part& part) {
  return !includes(part.acts, Act::install) && !std::ranges::all_of(part.destinations, &Destination::is_loopback);
}

bool reads_files(const Part& part) {
  return std::ranges::any_of(part.files, [](const FileUse& use) {
    return use.action == FileUse::Action::read && !use.guessed && !use.path.starts_with("/dev/");
  });
}

// Git prints the repository's text without naming a file, and a script may print anything.
bool may_print_files(const Part& part) {
  return !part.inert && part.destinations.empty() &&
         (reads_files(part) || part.program == "git" || !part.familiar || includes(part.acts, Act::script));
}

bool has_files_in_hand(const ToolCall& call, const Part& part, const std::vector<Part>& line) {
  if (call.is_connection()) return is_upload(call);
  if (!std::ranges::all_of(part.destinations, &Destination::plain_get) && reads_files(part)) return true;
  if (call.tool != kShellTool) return includes(part.acts, Act::connect) && as_text(call.args).size() > kMaxTypedBytes;
  const std::string& text = call.args["command"].string();
  size_t typed = 0;
  for (const std::string& value : part.values) typed += value.size();
  for (const Destination& to : part.destinations) typed = std::max(typed, to.text.size());
  // The facts keep only the start of a long value, and nothing of a here-document, so the line's length stands in.
  const bool has_long_text = typed >= kMaxValueBytes || !part.literal || contains(text, "<<");
  if (has_long_text && text.size() > kMaxTypedBytes) return true;
  // Without one of these, what is not written out comes from the environment, and not from the rest of the line.
  const bool passes_text = contains_any(text, {"|", "$(", "`", "<", ">(", "source ", ". ", "-exec"});
  return !part.literal && passes_text && std::ranges::any_of(line, may_print_files);
}

// The repository can read the workspace, and not the user's other projects. Drafts are often kept in /tmp.
bool reads_foreign_files(const Part& part, const Places& places) {
  return std::ranges::any_of(part.files, [&](const FileUse& use) {
    const bool is_scratch = is_among(use.path, "/dev/* /tmp/* /var/tmp/*") && !is_within(use.path, places.home);
    return use.action == FileUse::Action::read && use.known && !is_scratch && !is_within(use.path, places.workspace);
  });
}

}  // namespace

Remotes remotes_of(const std::string& workspace, const std::string& home) {
  return workspace.empty() ? Remotes() : shell::git_remotes(workspace, home);
}

Strings repositories_at(const Strings& addresses, const std::string& home) {
  return shell::git_repositories_at(addresses, home);
}

std::string repository_of_connection(const Json& args, const Remotes& remotes) {
  std::string written = repository_at(args["repository"].string());
  const Result<Endpoint> server = Endpoint::parse(args["to"].string());
  if (written.empty() || !server) return "";
  // Only the user's own settings for ssh say where an alias leads.
  if (args["alias"].is_string() && includes(remotes.repositories, written)) return written;
  return repository_at(server->host.text(), written.substr(written.find('/')));
}

Strings remotes_added_by(const Facts& facts) {
  Strings named;
  for (const Part& part : facts.parts) {
    if (part.program != "git" || part.words.empty() || !is_among(part.words[0].text, "remote config")) continue;
    if (std::ranges::all_of(part.files, &FileUse::is_read)) continue;
    for (const Part::Word& word : part.words) add_once(named, repository_at(word.text));
  }
  std::erase(named, "");
  return named;
}

std::vector<Clone> clones_made_by(const Facts& facts) {
  std::vector<Clone> clones;
  for (const Part& part : facts.parts) {
    if (!is_among(part.program, "git gh glab") || !includes(part.words, Part::Word{"clone"})) continue;
    Strings repositories = part.repositories;
    if (part.program != "git" && part.words.size() > 2) {
      const std::string& name = part.words[2].text;
      const char* host = part.program == "gh" ? "github.com" : "gitlab.com";
      repositories = {contains(name, ':') ? repository_at(name) : repository_at(host, name)};
    }
    for (const FileUse& use : part.files) {
      if (use.action != FileUse::Action::write) continue;
      for (const std::string& repository : repositories) clones.push_back({use.known ? use.path : "/", repository});
    }
  }
  return clones;
}

void name_repository(const ToolCall& call, const std::vector<const Rule*>& applicable, Facts& facts) {
  if (call.is_connection() && call.args["git"].is_null()) return describe_github_request(call, facts.parts.front());
  if (call.is_connection()) return name_git_connection(call.args, facts.places.remotes, facts.parts);
  if (!is_built_in(call.tool)) name_audience(call, applicable, facts.places.remotes, facts.parts.front());
}

void note_repositories(const Policy& policy, const ToolCall& call, Facts& facts) {
  for (Part& part : facts.parts) {
    if (!part.familiar || part.altered || !part.opaque.empty() || part.cut_short) part.repositories.clear();
    const bool is_own = facts.places.remotes.include(part.repositories) || is_github_read(call);
    // What git brings from elsewhere, or from a trusted server, is judged by where it comes from.
    const auto is_listed = [&](const Destination& from) { return is_trusted(policy, from); };
    if ((includes(part.acts, Act::fetch) || call.is_connection()) &&
        (!is_own || std::ranges::all_of(part.destinations, is_listed)))
      std::erase(part.acts, Act::inbox);
    if (!is_own || includes(part.acts, Act::destroy))
      std::erase_if(part.acts, [](Act act) { return act == Act::contribute || act == Act::fetch; });
    const bool uploads = is_own ? includes(part.acts, Act::share) && reads_foreign_files(part, facts.places)
                                : sends_out(part) && has_files_in_hand(call, part, facts.parts);
    if (uploads) add_once(part.acts, Act::upload);
  }
}

}  // namespace interlock::rules
