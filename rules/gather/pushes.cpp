#include "rules/gather/pushes.h"

namespace interlock::rules {
namespace {

std::string_view without_git_ending(std::string_view address) {
  if (address.ends_with('/')) address.remove_suffix(1);
  return address.substr(0, address.size() - (address.ends_with(".git") ? 4 : 0));
}

// Whether the address on a line, in any of git's spellings, has the path of this URL.
bool has_path_of(std::string_view address, std::string_view url) {
  const auto path_in = [](std::string_view text) {
    const size_t start = has_scheme(text) ? text.find('/', text.find("://") + 3) : text.find(':');
    text.remove_prefix(std::min(text.find_first_not_of(":/", start), text.size()));
    return without_git_ending(text);
  };
  return path_in(address) == path_in(url);
}

Says says_remote(const Part& part, const Json& args) {
  const std::string& repository = args["repository"].string();
  const bool is_given = part.words.size() > 1;
  const std::string given = is_given ? part.words[1].text : "";
  const bool is_own = args["remote"].is_string() && (!is_given || args["remote"].string() == given);
  Says best = Says::no;
  for (const Destination& destination : part.destinations) {
    const std::optional<Endpoint> server = destination.endpoint();
    const bool is_server =
        server && (server->text() == args["to"].string() || server->text() == args["alias"].string());
    if (server && !is_server) continue;
    const bool is_spelled =
        is_server && ((destination.kind == Destination::Kind::url && has_path_of(destination.text, repository)) ||
                      (contains(given, ':') && has_path_of(given, repository)));
    best = std::max(best, is_own || is_spelled ? Says::yes : Says::nearly);
  }
  return best;
}

// `is_only_branch`: the push changes no other, so it may be the one that the line leaves to git.
bool says_reference(const Part& part, const Json& update, bool is_only_branch) {
  const auto has = [&](const char* option) { return includes(part.options, option); };
  const std::string& name = update["name"].string();
  const std::string& change = update["change"].string();
  const bool is_branch = name.starts_with("refs/heads/");
  const bool is_tag = name.starts_with("refs/tags/");
  if (name.empty() || (change == "force" && !has("--force") && !has("--force-with-lease")) ||
      (change == "delete" && !has("--delete")))
    return false;
  if (has("--mirror") || (is_branch && has("--all")) || (is_tag && has("--tags")) ||
      (is_tag && change == "advance" && has("--follow-tags")))
    return true;
  const bool may_be_current = is_branch && is_only_branch && change != "delete";
  if (part.words.size() <= 2) return may_be_current && !has("--tags");
  // One refspec's "+" or ":" shows among the options too, and says nothing of the others.
  const auto is_marked = [&](char mark) {
    return std::any_of(part.words.begin() + 2, part.words.end(),
                       [&](const Part::Word& word) { return word.text.starts_with(mark); });
  };
  const char mark = change == "force" ? '+' : change == "delete" ? ':' : '\0';
  const bool needs_mark = mark != '\0' && is_marked(mark);
  return std::any_of(part.words.begin() + 2, part.words.end(), [&](const Part::Word& word) {
    if (needs_mark && !word.text.starts_with(mark)) return false;
    const std::string refspec = word.text.substr(word.text.starts_with('+') ? 1 : 0);
    const std::string target = refspec.substr(refspec.rfind(':') + 1);
    if (!word.known || target == "HEAD" || target == "@") return may_be_current;
    return std::ranges::any_of(Strings{"", "refs/", "refs/heads/", "refs/tags/"},
                               [&](const std::string& prefix) { return matches_wildcard(prefix + target, name); });
  });
}

}  // namespace

void correct_push(const Json& args, const Part& connection, std::vector<Part>& parts) {
  for (Part& part : parts) {
    part.destinations = connection.destinations;
    part.repositories.clear();
    add_once(part.acts, Act::connect);
    add_once(part.acts, Act::share);
    if (args["destroys"].boolean() && (includes(part.options, "--force") || includes(part.options, "--delete")))
      add_once(part.acts, Act::destroy);
  }
}

Says says_upload(const Facts& line, const Json& args) {
  const auto is_server = [&](const Destination& to) {
    const std::optional<Endpoint> server = to.endpoint();
    return server && server->text() == args["to"].string();
  };
  const auto names_server = [&](const Part& part) { return std::ranges::any_of(part.destinations, is_server); };
  return std::ranges::any_of(line.parts, names_server) ? Says::nearly : Says::no;
}

Says says_push(const Facts& line, const Json& args) {
  const Json::Array& updates = args["refs"].items();
  const auto branches =
      std::ranges::count_if(updates, [](const Json& one) { return one["name"].string().starts_with("refs/heads/"); });
  Says best = Says::no;
  for (const Part& part : line.parts) {
    if (part.program != "git" || part.words.empty() || part.words[0].text != "push") continue;
    if (!updates.empty() && includes(part.options, "--dry-run")) continue;
    if (args["destroys"].boolean() && !includes(part.acts, Act::destroy)) continue;
    if (std::ranges::all_of(updates, [&](const Json& update) { return says_reference(part, update, branches == 1); }))
      best = std::max(best, says_remote(part, args));
  }
  return best;
}

}  // namespace interlock::rules
