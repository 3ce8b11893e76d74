#include "setup/preview/drafts.h"

#include "rules/gather/targets.h"

namespace interlock::preview {
namespace {

// It must fit a rule's id.
constexpr size_t kMaxDraftNameBytes = 70;
constexpr size_t kMaxDescribedUses = 8;
// Under the usual threshold, and still enough that a secret in its arguments is held.
constexpr int kOwnServiceEgress = 45;

// Anybody can have an account or an inbox on these, so to trust one is to trust everybody.
constexpr std::string_view kOpenToAll =
    "github.com githubusercontent.com github.io gitlab.com gitlab.io bitbucket.org amazonaws.com cloudfront.net "
    "google.com googleapis.com googleusercontent.com appspot.com run.app web.app windows.net azurewebsites.net "
    "slack.com discord.com telegram.org dropbox.com notion.so huggingface.co pastebin.com webhook.site pipedream.net "
    "ngrok.io ngrok.app ngrok-free.app trycloudflare.com workers.dev pages.dev vercel.app netlify.app herokuapp.com "
    "fly.dev npmjs.org pypi.org crates.io docker.io ghcr.io";

bool is_open_to_all(const std::string& host) {
  return std::ranges::any_of(rules::tokens(kOpenToAll),
                             [&](const std::string& one) { return rules::is_under(host, one); });
}

bool is_plain_word(std::string_view word) {
  return !word.empty() && word.size() <= kMaxDraftNameBytes &&
         std::ranges::all_of(word, [](char c) { return is_alnum(c) || contains("-_:", c); });
}

std::optional<Draft> draft_for_destination(const rules::Destination& to) {
  using Kind = rules::Destination::Kind;
  if (to.kind == Kind::mail) return Draft{Draft::Kind::recipient, to.text};
  if (to.kind == Kind::name) return Draft{Draft::Kind::recipient, "name:" + to.text};
  const std::optional<Endpoint> server = to.endpoint();
  if (!server || server->port == 0 || to.is_loopback() || server->host.address() || is_open_to_all(server->host.text()))
    return {};
  return Draft{Draft::Kind::host, server->port == 80 || server->port == 443 ? server->host.text() : server->text()};
}

// Only its name says what it does, so a verb that is not known here gets no draft.
std::optional<Draft> draft_for_tool(const Held& held) {
  // Once it is described, its arguments are no longer searched for paths, addresses and shell lines.
  const std::vector<rules::Part>& parts = held.facts.parts;
  if (parts.size() != 1 || !parts[0].files.empty() || !parts[0].destinations.empty()) return {};
  const std::string& tool = held.call.tool;
  std::string spaced;
  for (const char c : tool.substr(tool.starts_with("mcp__") ? tool.rfind("__") + 2 : 0)) {
    if (rules::is_upper(c)) spaced += ' ';
    spaced += lower(c);
  }
  const Strings words = rules::tokens(spaced, " _-.");
  const auto has = [&](std::string_view verbs) { return rules::any_is_among(words, verbs); };
  if (has("and or send post publish delete remove merge run exec* deploy* pay* transfer* refund* file* secret* key* "
          "token* credential* password* user* role* permission* webhook* sql"))
    return {};
  if (has("create update add edit comment save")) return Draft{Draft::Kind::writing_tool, tool};
  if (has("get list search find lookup resolve describe show view docs")) return Draft{Draft::Kind::reading_tool, tool};
  return {};
}

std::optional<Draft> draft_for_program(const rules::Policy& policy, const rules::Part& part) {
  if (part.familiar || part.altered || !part.opaque.empty() || !is_plain_word(part.program) ||
      policy.programs.find(part.program) != nullptr || part.words.empty() || !part.values.empty())
    return {};
  Strings words;
  for (const rules::Part::Word& word : part.words) words.push_back(word.known ? word.text : "");
  if (words.size() > 3 || !std::ranges::all_of(words, is_plain_word)) return {};
  const auto is_flag = [](const std::string& option) { return is_plain_word(option) && !contains(option, ':'); };
  if (!std::ranges::all_of(part.options, is_flag)) return {};
  return Draft{Draft::Kind::program, part.program, {join(words, " ")}, part.options};
}

// A printable text is written alike in JSON and TOML.
std::string quoted(const std::string& text) { return Json(text).dump(); }

// "run lint" is the subcommand "lint" of "run".
std::string command_keys(const Strings& commands) {
  std::string keys;
  for (const std::string& command : commands) {
    const auto goes_on = [&](const std::string& other) { return other.starts_with(command + " "); };
    if (std::ranges::any_of(commands, goes_on)) continue;
    Strings path;
    for (const std::string& word : rules::tokens(command)) path.push_back("commands." + quoted(word));
    keys += join(path, ".") + " = \"text\"\n";
  }
  return keys;
}

std::string table_of(const Draft& draft) {
  const std::string name = quoted(draft.name);
  switch (draft.kind) {
    case Draft::Kind::recipient: return "";
    case Draft::Kind::host:
      return fmt::format("[[rule]]\nid = {}\ndoes = \"connect\"\ndestination = {}\nuntrusted = 80\n",
                         quoted("reply-" + draft.name), name);
    case Draft::Kind::program:
      return fmt::format("[[program]]\nname = {}\nstyle = \"exact\"\n{}{}", name,
                         draft.options.empty() ? "" : "options = " + quoted(join(draft.options, " ")) + "\n",
                         command_keys(draft.commands));
    default:
      return fmt::format("[[rule]]\nid = {}\ntool = {}\ndata = 60\nuntrusted = 60\negress = {}\n{}",
                         quoted("tool-" + draft.name), name, kOwnServiceEgress,
                         draft.kind == Draft::Kind::writing_tool ? "impact = 40\n" : "");
  }
}

}  // namespace

void Draft::add(const Draft& other) {
  if (commands.size() >= kMaxDescribedUses) return;
  rules::add_each_once(commands, other.commands);
  rules::add_each_once(options, other.options);
}

std::string Draft::gives_up() const {
  switch (kind) {
    case Kind::host:
      return fmt::format(
          "Anything may be sent to {} unasked, secrets included. Take this only if no stranger can read "
          "what arrives there.",
          name);
    case Kind::recipient: return fmt::format("Anything may be sent or done to {} unasked, secrets included.", name);
    case Kind::reading_tool:
      return fmt::format(
          "{} is taken by its name only to read. Its server may be told whatever the session has read, "
          "short of a secret, and its arguments are not taken for paths.",
          name);
    case Kind::writing_tool:
      return fmt::format(
          "A steered agent may call {} unasked, with whatever the session has read, short of a secret. "
          "Its arguments are not taken for paths. Take this only if its changes can be undone, and no "
          "stranger sees them.",
          name);
    default:
      return fmt::format(
          "{} is taken to send nothing and to read nothing private, with these words. If it runs the "
          "project's code, a steered agent can change that code to send anywhere.",
          name);
  }
}

bool is_guarded(const rules::Policy& policy, const Held& held) {
  const rules::Decision& decision = held.decision;
  const auto objects = [&](const rules::Rule& rule) {
    return rule.verdict > Verdict::allow && includes(decision.rules, rule.id);
  };
  const bool has_secret =
      !held.facts.secrets.empty() || decision.raises.data.level >= rules::kCredentialLevel ||
      std::ranges::any_of(held.facts.parts, [](const rules::Part& part) { return !part.secrets.empty(); });
  return held.verdict() == Verdict::deny || has_secret || std::ranges::any_of(policy.rules, objects);
}

std::vector<Draft> drafts_for(const rules::Policy& policy, const Held& held, const rules::Scanner& scanner) {
  std::vector<Draft> drafts;
  const auto take = [&](const std::optional<Draft>& draft) {
    if (!draft || draft->name.size() > kMaxDraftNameBytes || trim(draft->name) != draft->name) return;
    const std::string text = draft->name + " " + join(draft->commands, " ") + " " + join(draft->options, " ");
    if (printable(text) == text && !contains(text, '*') && scanner.masked(std::string_view(text)) == text)
      drafts.push_back(*draft);
  };
  const rules::Applicable applicable = rules::applicable_to(policy, held.call);
  if (rules::is_undescribed(held.call, applicable.rules)) {
    if (applicable.targets.destinations.empty()) take(draft_for_tool(held));
    return drafts;
  }
  std::vector<rules::Destination> destinations = applicable.targets.destinations;
  rules::append(destinations, applicable.targets.acted_on);
  for (const rules::Part& part : held.facts.parts) {
    take(draft_for_program(policy, part));
    // Trusting a server that is pushed or deployed to would let pass far more than was seen.
    const bool only_connects = part.acts == std::vector{rules::Act::connect};
    if (only_connects && part.program != "git" && held.call.args["git"].is_null())
      rules::append(destinations, part.destinations);
  }
  for (const rules::Destination& to : destinations) {
    if (!rules::is_trusted(policy, to)) take(draft_for_destination(to));
  }
  return drafts;
}

std::string as_comment(std::string_view text, std::string_view indent) {
  constexpr size_t kWidth = 110;
  std::string comment;
  std::string line;
  const auto end_line = [&] { comment += fmt::format("{}#{}\n", indent, std::exchange(line, "")); };
  for (const std::string& word : rules::tokens(printable(text), " ")) {
    if (!line.empty() && line.size() + word.size() > kWidth) end_line();
    line += " " + word;
  }
  end_line();
  return comment;
}

std::string as_toml(const std::vector<Noted>& drafts) {
  std::string trusted;
  std::string tables;
  for (const auto& [draft, note] : drafts) {
    const bool is_trust = draft.kind == Draft::Kind::host || draft.kind == Draft::Kind::recipient;
    if (is_trust) trusted += fmt::format("{}  {},\n", as_comment(note, "  "), quoted(draft.name));
    const std::string table = table_of(draft);
    if (table.empty()) continue;
    tables += "\n" + as_comment(is_trust ? "Trusted or not, its replies stay a stranger's text." : note) + table;
  }
  return (trusted.empty() ? "" : fmt::format("\n[network]\ntrusted = [\n{}]\n", trusted)) + tables;
}

}  // namespace interlock::preview
