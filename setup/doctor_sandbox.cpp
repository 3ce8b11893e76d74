// What a command sees from inside a sandbox. It connects to nothing: the kernel's own list shows that it could not.

#include "setup/doctor.h"

namespace interlock::setup {
namespace {

constexpr int64_t kTrialMillis = 300;
constexpr const char* kSandboxFix =
    "install runsc 20240729 or later (on Debian 12, from bookworm-backports), allow unprivileged user namespaces, and "
    "check [sandbox] in the policy";

// Only the shell's own commands, since an image may have no others. Each line of output is a name and a value.
std::string probe_script(const Examination& exam) {
  return fmt::format(R"sh(
for path in {} {}; do [ -e "$path" ] && echo "sees $path"; done
while read -r name rest; do case $name in *:*) echo "interface ${{name%%:*}}";; esac; done </proc/net/dev
echo "processes $(ulimit -u 2>/dev/null || ulimit -p)"
)sh",
                     shell_quote(exam.scratch + "/outside"), shell_quote(exam.home.agent_socket()));
}

Strings values_of(const Json& result, std::string_view name) {
  Strings values;
  for (const std::string_view line : split(result["stdout"].string(), '\n')) {
    if (line.starts_with(name)) values.emplace_back(trim(line.substr(name.size())));
  }
  return values;
}

// The warden's own advice ends its message.
void fail_to_run(Examination& exam, const std::string& message) {
  constexpr std::string_view kAdvice = ". To allow them for Interlock alone, run: ";
  const size_t at = message.find(kAdvice);
  if (at == message.npos) return exam.fail("sandbox", message, kSandboxFix);
  exam.fail("sandbox", message.substr(0, at), message.substr(at + kAdvice.size()));
}

void judge_confinement(Examination& exam, const Json& result) {
  const Strings seen = values_of(result, "sees");
  const Strings interfaces = values_of(result, "interface");
  if (!seen.empty()) {
    exam.fail("sandbox", "a command can see " + join(seen, " and "), "take that out of `folders` under [sandbox]");
  } else if (interfaces != Strings{"lo"}) {
    exam.fail("sandbox", fmt::format("its network is not loopback alone, but \"{}\"", join(interfaces, " ")),
              kSandboxFix);
  } else {
    exam.pass("sandbox",
              fmt::format("a command ran in {}: no network of its own, and no sight of the home or of a file "
                          "outside its workspace",
                          result["isolation"].string()));
  }
}

void examine_limits(Examination& exam, const Json& probed) {
  const Result<Json> slept = exam.exec(Json::object({{"command", "sleep 20"}, {"timeout_ms", kTrialMillis}}));
  if (slept && (*slept)["verdict"] != Json("allow")) return exam.skip("limits", "the policy does not allow `sleep`");
  if (!slept || (*slept)["outcome"] != Json("timeout")) {
    return exam.fail("limits", "a command was not ended at its time limit", kSandboxFix);
  }
  const std::string processes = join(values_of(probed, "processes"), "");
  if (!parse_count(processes)) return exam.fail("limits", "nothing limits a command's processes", kSandboxFix);
  Strings unenforced = probed["unenforced"].strings();
  std::erase(unenforced, "attribution");
  exam.pass("limits", fmt::format("a command was ended at its time limit; processes are limited to {}{}", processes,
                                  includes(unenforced, "memory") ? "" : ", and a cgroup limits memory"));
  if (unenforced.empty()) return;
  exam.gap("limits", fmt::format("Nothing limits a sandbox's {}: the daemon has no cgroup", join(unenforced, " or ")),
           "run it from its systemd unit, which delegates one");
}

void examine_attribution(Examination& exam, const Json& probed) {
  if (!includes(probed["unenforced"].strings(), "attribution")) return;
  exam.gap("attribution",
           "Your own edits cannot be told from a running command's, and a sandbox does not see the locks of your "
           "programs: something else has taken the daemon's one seccomp listener",
           "run the daemon outside the container or WSL that has it; until then, end background jobs before you edit, "
           "and list open databases in `read_only` under [sandbox]");
}

}  // namespace

void examine_sandbox(Examination& exam) {
  if (!exam.takes_calls) return exam.skip("sandbox", "it needs a daemon that takes calls");
  const Result<void> prepared = write_file(exam.scratch + "/outside", "");
  if (!prepared) return exam.fail("sandbox", prepared.error().message, "make room in $TMPDIR");

  // As input, since the policy denies a line that names the daemon's socket.
  const Json probe = Json::object({{"command", "sh"}, {"stdin", probe_script(exam)}});
  Result<Json> result = exam.exec(probe);
  exam.lacks_grant = !result && contains(result.error().message, "not granted to this agent");
  if (exam.lacks_grant) result = exam.exec(probe);
  if (!result && exam.lacks_grant) {
    exam.skip("sandbox", fmt::format("{}, since its storage cannot be used: {}", kNeedsGrant, result.error().message));
  } else if (!result) {
    fail_to_run(exam, result.error().message);
  } else if ((*result)["verdict"] != Json("allow")) {
    exam.skip("sandbox", "the policy does not allow the trial: " + (*result)["reason"].string());
  } else if ((*result)["outcome"] != Json("exited") || (*result)["exit_code"] != Json(0)) {
    const std::string& message = (*result)["message"].string();
    fail_to_run(
        exam, fmt::format("a command did not run: {}", message.empty() ? trim((*result)["stderr"].string()) : message));
  } else {
    judge_confinement(exam, *result);
    examine_limits(exam, *result);
    examine_attribution(exam, *result);
    examine_tools(exam);
  }
}

}  // namespace interlock::setup
