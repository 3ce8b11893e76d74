#include "cli/help/help.h"

namespace interlock::cli {
namespace {

// A first word that is not listed goes under the last heading.
constexpr std::pair<std::string_view, std::string_view> kHeadings[] = {
    {"Start", "demo init serve doctor status"},
    {"Guard an agent", "run changes undo hook mcp agents storage secrets images"},
    {"Answer and intervene", "approvals console grants approvers stop resume notify"},
    {"Work on the policy", "check explain policy sessions files stores"},
    {"Review", "audit"},
    {"Operate", "health metrics keys fleet"},
    {"More", ""}};

constexpr size_t kOverviewColumns = 100;

// A group's words, beneath its description.
std::string listed_words(const std::vector<Choice>& choices, size_t indent) {
  std::string text;
  std::string line;
  for (const Choice& choice : choices) {
    if (indent + line.size() + choice.word.size() + 2 > kOverviewColumns) {
      text += fmt::format("{:{}}{},\n", "", indent, std::exchange(line, ""));
    }
    line += (line.empty() ? "" : ", ") + choice.word;
  }
  return line.empty() ? text : text + fmt::format("{:{}}{}\n", "", indent, line);
}

// A backslash starts an escape, a hyphen would print as a dash, and a line that starts with a dot is a request.
std::string roff(std::string_view text) {
  std::string safe = "\\&";
  for (const char c : text) {
    static const std::map<char, std::string_view> kEscapes = {
        {'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'`', "\\(ga"}, {'~', "\\(ti"}};
    safe += kEscapes.contains(c) ? std::string(kEscapes.at(c)) : std::string(1, c);
  }
  return safe;
}

std::string usage_of(const Parameter& parameter) {
  using enum Parameter::Kind;
  if (is_option(parameter)) return std::string(trim(parameter.name + " " + parameter.value));
  if (parameter.kind == optional_operand) return "[" + parameter.name + "]";
  if (parameter.kind == operands) return "[" + parameter.name + "...]";
  return parameter.kind == rest ? "-- " + parameter.name + "..." : parameter.name;
}

std::string roff_list(const Parameters& parameters) {
  std::string text;
  for (const Parameter& one : parameters)
    text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(usage_of(one)), roff(one.help));
  return text;
}

Json command_view(const Command& command) {
  const auto view = [](const Parameter& one) {
    return Json::object({{"name", one.name}, {"usage", usage_of(one)}, {"help", one.help}});
  };
  return Json::object({{"name", command.name},
                       {"help", command.help},
                       {"example", "interlock " + command.example},
                       {"parameters", json_array(command.parameters, view)}});
}

std::string manual_page(const Manual& manual) {
  std::string page = fmt::format(R"(.TH INTERLOCK 1 "" "interlock {}"
.nh
.ad l
.SH NAME
interlock \- judge, confine and record an AI agent's tool calls
.SH SYNOPSIS
\fBinterlock\fR \fICOMMAND\fR [\fIOPTION\fR...]
.SH DESCRIPTION
A daemon judges each call, holds the risky ones for a person, runs commands in gVisor, and keeps a signed log.
Start with \fBinterlock demo\fR, then \fBinterlock init\fR.
.SH OPTIONS
Every command takes these.
{}.SH COMMANDS
)",
                                 INTERLOCK_VERSION, roff_list(common_parameters()));
  Commands sorted = manual.commands;
  std::ranges::sort(sorted, {}, &Command::name);
  for (const Command& command : sorted) {
    page += fmt::format(".SS {}\n{}.\n{}.PP\nExample: \\fB{}\\fR\n", roff(command.name), roff(command.help),
                        roff_list(command.parameters), roff("interlock " + command.example));
  }
  return page + R"(.SH EXIT STATUS
0 if it was done, 1 if the thing checked is not right, 2 for bad usage, and 3 if it could not be done.
\fBrun\fR returns its command's own code, or 124 at the time limit, 125 if Interlock failed, and 126 if the command was
denied or not approved.
\fBhook\fR returns 2 for every failure.
.SH FILES
.TP
\fI\(ti/.interlock\fR
The home: the sockets, the log, its keys and \fIpolicy.toml\fR.
.TP
\fI/var/lib/interlock\fR
The home of the system's daemon.
.SH SEE ALSO
The manual in \fIshare/doc/interlock\fR, under the prefix where Interlock is installed.
)";
}

}  // namespace

Parameters common_parameters() {
  return {option("--home", "DIR", "Interlock's folder (else $INTERLOCK_HOME, else ~/.interlock)"),
          flag("--json", "Print JSON, one object a line"), flag("--help", "Describe the command, with an example")};
}

std::vector<Choice> choices_after(const Manual& manual, const std::string& group) {
  std::vector<Choice> choices;
  const std::string prefix = group.empty() ? "" : group + " ";
  for (const Command& command : manual.commands) {
    if (!command.name.starts_with(prefix)) continue;
    const std::string rest = command.name.substr(prefix.size());
    const std::string word = rest.substr(0, rest.find(' '));
    if (std::ranges::find(choices, word, &Choice::word) != choices.end()) continue;
    choices.push_back({word, word == rest ? command.help : manual.groups.at(word)});
  }
  return choices;
}

std::string overview(const Manual& manual) {
  std::vector<Choice> left = choices_after(manual, "");
  size_t width = 0;
  for (const Choice& choice : left) width = std::max(width, choice.word.size());
  std::string text = fmt::format("{}\n\nUsage: interlock COMMAND [--home DIR] [--json] ...\n", kPurpose);
  for (const auto& [heading, words] : kHeadings) {
    std::vector<Choice> here = words.empty() ? left : std::vector<Choice>();
    for (const std::string_view word : split(words, ' ')) {
      const auto found = std::ranges::find(left, word, &Choice::word);
      if (found == left.end()) continue;
      here.push_back(*found);
      left.erase(found);
    }
    text += fmt::format("\n{}\n", heading);
    for (const Choice& choice : here) {
      text += fmt::format("  {:{}}  {}\n", choice.word, width, choice.help);
      text += listed_words(choices_after(manual, choice.word), width + 6);
    }
  }
  return text + "\nStart with `interlock demo`, then `interlock init`. Each command has its own --help.\n";
}

Commands help_commands() {
  return {Command("help", "Describe a command, or list them all", nullptr, "help approvals approve",
                  {operand("COMMAND", "Its one or two words", Parameter::Kind::operands),
                   flag("--man", "Print the manual page, in roff")}),
          Command("completion", "Print a script with which a shell completes commands and options", nullptr,
                  "completion bash > ~/.local/share/bash-completion/completions/interlock",
                  {operand("SHELL", "bash, zsh or fish")})};
}

Result<int> run_help_command(const Command& command, const Invocation& given, const Manual& manual,
                             const std::function<std::string(const Strings& words)>& help_of) {
  if (command.name == "completion") {
    TRY_SET(const std::string script, completion_script(manual, given.text("SHELL")));
    return fmt::print("{}", script), kDone;
  }
  if (given.has("--man")) return fmt::print("{}", manual_page(manual)), kDone;
  const std::string name = join(given.texts("COMMAND"), " ");
  Commands named = manual.commands;
  std::erase_if(named, [&](const Command& one) { return !name.empty() && !(one.name + " ").starts_with(name + " "); });
  if (named.empty()) return invalid("there is no command \"{}\"; `interlock help` lists them", name);
  if (given.json) return print_json(json_array(named, command_view)), kDone;
  Strings words;
  for (const std::string_view word : split(name, ' ')) words.emplace_back(word);
  return fmt::print("{}", name.empty() ? overview(manual) : help_of(words)), kDone;
}

}  // namespace interlock::cli
