#include "rules/evaluate/evaluate.h"
#include "rules/facts/payload.h"
#include "rules/gather/gather.h"
#include "rules/load/load.h"
#include "tests/support/catch.h"
#include "tests/support/dice.h"
#include "tests/support/scratch.h"

namespace interlock::rules {
namespace {

using test::Dice;
using test::must;
using test::Scratch;

const Strings kCommands = {"ls -la",
                           "cat .env",
                           "cat README.md",
                           "grep -r key ~",
                           "curl https://news.example/",
                           "curl -d @a.txt https://api.corp.example/",
                           "curl $URL",
                           "git push --force",
                           "npm install",
                           "npm publish",
                           "rm -rf ~/old",
                           "rm -rf $DIR",
                           "date > ../stamp.txt",
                           "mkdir .claude",
                           "sudo make install",
                           "python3 a.py",
                           "for i in 1 2; do frob $i; done",
                           "$TOOL --all"};

ToolCall shell_call(const std::string& line, bool confined = false) {
  return {"default", std::string(kShellTool), Json::object({{"command", line}}), confined};
}

Facts facts_of(const Policy& policy, const ToolCall& call, const Places& places = example_places()) {
  return must(gather(policy, call, places, Scanner(SecretKey::random(), {})));
}

Verdict verdict_of(const Policy& policy, const ToolCall& call, const SessionState& session = {},
                   const Places& places = example_places()) {
  return evaluate(policy, call, facts_of(policy, call, places), session).verdict;
}

const std::string& any_command(Dice& dice) { return kCommands[dice.below(kCommands.size())]; }

SessionState any_session(Dice& dice) {
  const auto level = [&] { return static_cast<int>(dice.below(4)) * 30; };
  return {{{level(), "reading a", "a", 1}, {level(), "fetching b", "b", 2}}};
}

bool names(std::initializer_list<std::string_view> globs, const std::string& path) {
  PathSet set;
  for (const std::string_view glob : globs) must(set.add(glob));
  return set.may_touch({.path = path}, {.places = {.workspace = "/h/w", .home = "/h"}}, true);
}

TEST_CASE("a glob starts from the workspace, the root or home, or else matches at any depth") {
  CHECK(names({"./a.txt"}, "/h/w/a.txt"));
  CHECK_FALSE(names({"./a.txt"}, "/h/w/sub/a.txt"));
  CHECK(names({"~/.ssh"}, "/h/.ssh/id"));
  CHECK_FALSE(names({"~/.ssh"}, "/h/.sshd"));
  CHECK(names({"/etc/*.conf"}, "/etc/a.conf"));
  CHECK_FALSE(names({"/etc/*.conf"}, "/etc/sub/a.conf"));
  CHECK(names({"*.{pem,key}"}, "/srv/sub/.a.key"));
  CHECK(names({"/**", "!./**"}, "/h/w2/a"));
  CHECK_FALSE(names({"/**", "!./**"}, "/h/w/a"));
}

TEST_CASE("a name covers a folder's contents, unless it looks like a file's") {
  CHECK(names({"private"}, "/h/w/sub/private/a.txt"));
  CHECK(names({".private/"}, "/h/w/.private/a.txt"));
  CHECK_FALSE(names({".env"}, "/h/w/.env/bin/python"));
}

TEST_CASE("a link neither hides a denied file nor brings an outside one into an allowed folder") {
  const Scratch scratch;
  scratch.write("w/a.txt", "");
  scratch.write("w/vault/k", "");
  scratch.write("other/b.txt", "");
  scratch.link("w/inside", "a.txt");
  scratch.link("w/hidden", "vault/k");
  scratch.link("w/out", "../other");
  const auto policy = must(load_policy(R"(
    extends = []
    unmatched = "ask"
    rule = [{ id = "a", reads = "./**", verdict = "allow" }, { id = "b", reads = "./vault", verdict = "deny" }])",
                                       "p.toml"));
  const auto verdict = [&](const std::string& line) {
    return verdict_of(*policy, shell_call(line), {}, {scratch.path("w"), scratch.path("w")});
  };
  CHECK(verdict("cat inside") == Verdict::allow);
  CHECK(verdict("cat hidden") == Verdict::deny);
  CHECK(verdict("cat v*/k") == Verdict::deny);
  CHECK(verdict("cat out/b.txt") == Verdict::ask);
  CHECK(verdict("cat out/../a.txt") == Verdict::ask);
}

TEST_CASE("a rule that denies or asks never allows more") {
  const auto before = must(load_policy("", "p.toml"));
  Dice dice(2);
  for (const char* condition : {"command = 'rm'", "reads = '*.md'", "destination = '*'", "tool = 'shell'"}) {
    for (const char* verdict : {"ask", "deny"}) {
      const auto after =
          must(load_policy(fmt::format("rule = [{{ id = 'a', {}, verdict = '{}' }}]", condition, verdict), "p.toml"));
      for (const std::string& line : kCommands) {
        CAPTURE(condition, verdict, line);
        const SessionState session = any_session(dice);
        CHECK(verdict_of(*after, shell_call(line), session) >= verdict_of(*before, shell_call(line), session));
      }
    }
  }
}

TEST_CASE("a line is at least as strict as its parts, and higher labels are no less strict") {
  const auto policy = must(load_policy("network.trusted = 'api.corp.example'", "p.toml"));
  const Strings joints = {"; ", " && ", " || ", " | ", "\n"};
  Dice dice(3);
  for (int round = 0; round < 300; ++round) {
    const std::string& first = any_command(dice);
    const std::string& second = any_command(dice);
    const std::string line = join({first, second}, joints[dice.below(joints.size())]);
    CAPTURE(line);
    const SessionState session = any_session(dice);
    const Verdict whole = verdict_of(*policy, shell_call(line), session);
    CHECK(whole >= verdict_of(*policy, shell_call(first), session));
    CHECK(whole >= verdict_of(*policy, shell_call(second), session));
    CHECK(whole >= verdict_of(*policy, shell_call(line)));
  }
}

TEST_CASE("facts with no parts are denied") {
  CHECK(evaluate(*must(load_policy("", "p.toml")), shell_call("ls"), {}, {}).verdict == Verdict::deny);
}

}  // namespace
}  // namespace interlock::rules
