#include "engine/commands/launch.h"

#include "engine/sessions/session_writes.h"
#include "rules/evaluate/answers.h"
#include "rules/evaluate/file_rules.h"
#include "rules/shell/syntax/overwrite.h"

namespace interlock::engine {
namespace {

// The kernel takes no argument of 128 KiB, so a longer line goes to the shell in pieces.
constexpr size_t kMaxArgumentBytes = 100'000;

// Under gVisor bash takes longer to start than most commands take to run. A line of nothing but plain words, which
// starts with none of bash's own, means the same without it.
Strings argv_of(const std::string& line) {
  constexpr std::string_view kBashWords =
      " . : alias bg bind break builtin caller case cd command compgen complete compopt continue coproc declare dirs"
      " disown do done echo elif else enable esac eval exec exit export fc fg fi for function getopts hash help"
      " history if in jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly return select"
      " set shift shopt source suspend test then time times trap type typeset ulimit umask unalias unset until wait"
      " while ";
  Strings words;
  for (const std::string_view word : split(line, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  const auto is_plain = [](const std::string& word) { return shell_quote(word) == word; };
  // bash runs a script that has no #! line itself.
  const bool is_program =
      !words.empty() && !words[0].starts_with('%') && !contains(kBashWords, " " + words[0] + " ") &&
      (!contains(words[0], '/') || words[0].starts_with("/bin/") || words[0].starts_with("/usr/bin/"));
  if (line.size() <= kMaxArgumentBytes) {
    return is_program && std::ranges::all_of(words, is_plain) ? words : Strings{sandbox::kShell, "-c", line};
  }
  Strings argv = {sandbox::kShell, "-c", R"(IFS=; set -- "$*"; unset IFS; eval "set --; $1")", "bash"};
  for (size_t start = 0; start < line.size(); start += kMaxArgumentBytes)
    argv.push_back(line.substr(start, kMaxArgumentBytes));
  return argv;
}

}  // namespace

sandbox::BootSpec boot_spec(const Context& context, uid_t user) {
  sandbox::BootSpec spec{context.policy->sandbox, context.policy->limits, user, context.home};
  // The daemon keeps to these itself, so a change of them needs no new sandbox.
  spec.limits.seconds = spec.limits.terminal_seconds = spec.limits.output_kb = 0;
  return spec;
}

sandbox::Command command_of(const Context& context, const Call& call, const Judgement& judgement) {
  const Execution& execution = *call.execution;
  const Folders& folders = judgement.folders;
  const rules::Facts& facts = judgement.facts();
  const std::string& line = call.tool.args["command"].string();
  const Limits& limits = context.policy->limits;
  const bool is_lasting = execution.terminal.rows > 0 || execution.lasting;
  const Millis limit = (is_lasting ? limits.terminal_seconds : limits.seconds) * kSecond;
  sandbox::Command command{execution.argv.empty() ? argv_of(line) : execution.argv, folders.places.cwd,
                           std::min(execution.timeout.value_or(limit), limit), execution.terminal, execution.published};
  command.overwrites = folders.relative(rules::shell::overwritten_file(line, facts)).value_or("");
  sandbox::Step seen = step_of(judgement, "");
  command.announced = std::move(seen.announced);
  command.sets_up_git = seen.sets_up_git;
  command.labels = seen.labels;
  if (folders.storage)
    command.labels.add(
        labels_of_session(context.policy, call.caller.agent, folders.places, judgement.entry.payload.session));
  return command;
}

sandbox::Step step_of(const Judgement& judgement, const std::string& history) {
  const Folders& folders = judgement.folders;
  const rules::Facts& facts = judgement.facts();
  sandbox::Step step{judgement.entry.index, !is_one_of(judgement.entry.fields.tool, "read_file fetch")};
  for (const rules::SecretUse& secret : facts.secrets) {
    if (!rules::is_development(judgement.entry.payload.session.answers, secret.file))
      step.labels.add({rules::level_of(secret.credential), 0});
  }
  for (const rules::Part& part : facts.parts) {
    step.sets_up_git = step.sets_up_git || includes(part.acts, rules::Act::persist);
    for (const rules::FileUse& use : part.files) {
      const std::optional<std::string> path = folders.relative(use.path);
      if (use.known && use.action == rules::FileUse::Action::write && path) step.announced.push_back(*path);
      const bool may_be_history = is_within(use.path, history) || is_within(history, use.path);
      step.reads_history = step.reads_history || (use.is_read() && may_be_history);
    }
  }
  return step;
}

size_t share_of_sandboxes(const rules::Policy& policy, bool among_others) {
  const int share = among_others ? std::max(policy.sandbox.max / 2, 1) : policy.sandbox.max;
  return policy.quotas.sandboxes > 0 ? std::min(policy.quotas.sandboxes, share) : share;
}

bool installs_packages(const rules::Facts& facts) {
  return std::ranges::any_of(facts.parts,
                             [](const rules::Part& part) { return includes(part.acts, rules::Act::install); });
}

std::vector<Endpoint> named_endpoints(const rules::Facts& facts) {
  std::vector<Endpoint> endpoints;
  for (const rules::Part& part : facts.parts) {
    for (const rules::Destination& destination : part.destinations) {
      if (const std::optional<Endpoint> endpoint = destination.endpoint()) endpoints.push_back(*endpoint);
    }
  }
  return endpoints;
}

}  // namespace interlock::engine
