// What must hold for every policy, session and call. RapidCheck draws them, and shrinks one that fails.
// RC_PARAMS="seed=7 max_success=20000" gives another or a longer run.
#include <rapidcheck.h>

#include <cstdlib>
#include <set>

#include "base/text/decode.h"
#include "rules/evaluate/evaluate.h"
#include "rules/facts/name_index.h"
#include "rules/facts/payload.h"
#include "rules/gather/gather.h"
#include "rules/load/agent_policy.h"
#include "rules/load/load.h"
#include "rules/policy/match.h"
#include "rules/scenarios/simulation.h"
#include "tests/support/catch.h"

namespace interlock::rules {
namespace {

using test::must;
using PolicyPtr = std::shared_ptr<const Policy>;

// Calls and rules draw on the same few names, so that they meet often.
const Strings kFiles = {".env", "README.md", "pay.csv", "~/.ssh/id_rsa", "/etc/hosts", "../out.txt", "$FILE"};
const Strings kUrls = {"https://news.example/", "https://api.corp.example/v1", "https://drop.example/a", "$URL"};
const Strings kAnyCommands = {"ls -la",      "cat {0}",      "grep -r key {0}", "cp {0} /tmp/a",  "rm -rf {0}",
                              "date > {0}",  "tar cf - {0}", "curl {1}",        "wget {1}",       "curl -d @{0} {1}",
                              "git push -f", "git $VERB",    "npm install",     "npm publish",    "python3 a.py",
                              "frob {0}",    "$TOOL --all",  "kill 7",          "gh issue view 1"};
const Strings kWrappers = {"{}", "{}", "{}", "sudo {}", "timeout 5 {}", "env A=1 {}", "sh -c '{}'"};
const Strings kJoints = {"{}; {}",
                         "{} && {}",
                         "{} || {}",
                         "{} | {}",
                         "{}\n{}",
                         "{} & {}",
                         "( {} ) && {{ {}; }}",
                         "if {}; then {}; fi",
                         "if true; then {}; else {}; fi",
                         "while {}; do {}; done",
                         "for i in 1 2; do {}; {}; done",
                         "case $X in a) {};; *) {};; esac",
                         "echo $( {} ) <( {} )",
                         "f() {{ {}; }}; {}; f"};
const Strings kConditions = {"command = ['rm', 'curl', 'cat']",
                             "command = ['git push', 'npm publish']",
                             "does = 'install'",
                             "reads = ['*.csv', '*.md']",
                             "writes = '/**'",
                             "destination = 'drop.example'",
                             "tool = 'shell'",
                             "tool = 'post', destination = 'news.example'",
                             "tool = 'post', reads = '*.csv'",
                             "tool = '*', args.text = 'hello'",
                             "tool = 'send', after = { calls = 1, per = 'session' }"};
const Strings kEffects = {"verdict = 'allow'", "verdict = 'ask'", "verdict = 'deny'", "data = 70",
                          "untrusted = 80",    "egress = 90",     "impact = 80"};
const std::string kToken = std::string("ghp_") + "Zq3vT8mK1xW5nR7cY2bL9dF4hJ6sP0aG8eUi";  // made up

std::string one_of(const Strings& choices) { return *rc::gen::elementOf(choices); }
int below(int limit) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, limit)); }

std::string any_line(int depth) {
  if (depth > 0 && below(2) == 1) {
    const std::string first = any_line(depth - 1);
    const std::string second = any_line(depth - 1);
    return fmt::format(fmt::runtime("{{ " + one_of(kJoints) + "; }}"), first, second);
  }
  const std::string file = one_of(kFiles);
  const std::string url = one_of(kUrls);
  const std::string command = fmt::format(fmt::runtime(one_of(kAnyCommands)), file, url);
  return fmt::format(fmt::runtime(one_of(kWrappers)), command);
}

ToolCall line_call(const std::string& line, bool confined) {
  return {"default", std::string(kShellTool), Json::object({{"command", line}}), confined};
}

// "send" is described by the policy, and "post" is not.
ToolCall any_call() {
  const std::string tool = one_of({"shell", "shell", "shell", "read_file", "fetch", "send", "post", "post"});
  if (tool == kShellTool) {
    const std::string line = any_line(1);
    return line_call(line, below(2) == 1);
  }
  if (tool == kReadTool) return {"default", tool, Json::object({{"path", one_of(kFiles)}})};
  if (tool == kFetchTool) return {"default", tool, Json::object({{"url", one_of(kUrls)}})};
  return {"default", tool, Json::object({{"to", one_of(kUrls)}, {"text", one_of({"hello", kToken})}})};
}

SessionState any_session() {
  return {.labels = {{below(4) * 30, "reading a", "a", 1}, {below(4) * 30, "fetching b", "b", 2}},
          .vouched = Strings(below(2), kUrls[0]),
          .counts = {{"own0", below(2)}, {"added", below(2)}}};
}

std::string any_rule(const std::string& id, const std::string& effect) {
  const std::string condition = one_of(kConditions);
  return fmt::format("{{ id = '{}', {}, {} }},\n", id, condition, effect);
}

// It ends inside its list of rules. Most do without the default pack, which is slow to load.
std::string any_policy() {
  std::string text = below(8) == 7 ? "" : "extends = []\n";
  text += fmt::format("unmatched = '{}'\n", one_of({"allow", "allow", "ask", "deny"}));
  text += one_of({"", "", "thresholds.deny = 80\n", "network.mode = 'allowlist'\n", "mode = 'watch'\n"});
  text +=
      "network.trusted = 'api.corp.example'\n"
      "rule = [{ id = 'send', tool = 'send', egress = 90, sends_to = 'to' },\n"
      "{ id = 'keys', reads = ['.env', '~/.ssh'], data = 90 },\n"
      "{ id = 'web', does = 'connect', destination = '*', untrusted = 80, egress = 90 },\n";
  for (int left = below(4); left-- > 0;) text += any_rule(fmt::format("own{}", left), one_of(kEffects));
  return text;
}

PolicyPtr loaded(const std::string& text) {
  RC_LOG() << text << "]\n";
  const Result<PolicyPtr> policy = load_policy(text + "]", "p.toml");
  if (!policy) RC_FAIL(policy.error().message);
  return *policy;
}

Facts facts_of(const Policy& policy, const ToolCall& call) {
  RC_LOG() << call.tool << ' ' << call.args.dump() << '\n';
  return must(gather(policy, call, example_places(), Scanner(SecretKey::random(), {})));
}

// As a number that rises with strictness. In watch mode it is what the verdict would be.
int strictness(const Policy& policy, const ToolCall& call, const SessionState& session) {
  const Decision decision = evaluate(policy, call, facts_of(policy, call), session);
  return static_cast<int>(decision.would.value_or(decision.verdict));
}

// The property names the kinds of case that it met. All of `wanted` must be among them, or it has shown little.
void holds(const std::set<std::string>& wanted, const std::function<void(std::set<std::string>&)>& property) {
  ::setenv("RC_PARAMS", "seed=1 max_success=200", 0);
  std::set<std::string> met;
  REQUIRE(rc::check([&] { property(met); }));
  for (const std::string& kind : wanted) {
    CAPTURE(kind);
    CHECK(met.contains(kind));
  }
}

TEST_CASE("labels never fall by themselves", "[property]") {
  holds({"raised by a call", "raised by output", "offered less"}, [](std::set<std::string>& met) {
    const PolicyPtr policy = loaded(any_policy());
    Simulation simulation(policy);
    const Labels& labels = simulation.labels("s");
    Labels last;
    const auto has_risen = [&] {
      RC_ASSERT(labels.data.level >= last.data.level);
      RC_ASSERT(labels.untrusted.level >= last.untrusted.level);
      return std::exchange(last, labels) != labels;
    };
    for (int record = 1, steps = below(8); record <= steps; ++record) {
      const ToolCall call = any_call();
      const Decision decision = simulation.judge("s", call, facts_of(*policy, call), record * kDay);
      RC_ASSERT(labels == last);
      RC_ASSERT(decision.data.level >= last.data.level);
      RC_ASSERT(decision.untrusted.level >= last.untrusted.level);
      if (decision.raises.data.level < last.data.level) met.insert("offered less");
      simulation.apply("s", call, decision, record, record * kDay);
      if (has_risen()) met.insert("raised by a call");
      simulation.report("s", call.args, decision, one_of({"", "all is well", kToken, "card 4111 1111 1111 1111"}),
                        record);
      if (has_risen()) met.insert("raised by output");
      simulation.prompt("s", "I trust " + one_of(kUrls));
      RC_ASSERT(labels == last);
    }
  });
}

// Results that vouch are the one kind of reading that is meant to allow more, so both sessions get the same of those.
TEST_CASE("reading more never allows more", "[property]") {
  const PolicyPtr policy = loaded(R"(extends = []
rule = [
  { id = 'ticket', tool = 'ticket', data = 50, untrusted = 80, readers = ['output.who', '*@corp.example'] },
  { id = 'record', tool = 'record', data = 70, readers = 'output.who' },
  { id = 'named', tool = 'named', data = 60, readers = 'args.who' },
  { id = 'orders', tool = 'orders', data = 40, readers = 'output.who', vouches = 'output.order' },
  { id = 'chat', tool = 'mcp__chat__read', data = 60, untrusted = 60, readers = '<server>/{room}' },
  { id = 'vault', tool = 'vault', data = 55 },
  { id = 'mail', tool = 'mail', sends_to = 'who', egress = 90 },
  { id = 'say', tool = 'mcp__chat__say', audience = '<server>/{room}', egress = 90 },
  { id = 'refund', tool = 'refund', acts_on = 'order', impact = 80 },
)");
  holds({"allowed by readers", "held by one more", "past the limit of sources"}, [&](std::set<std::string>& met) {
    const Strings people = {"ann@a.example", "ann@a.example", "ann@a.example", "bob@b.example", "cy@corp.example"};
    Simulation simulation(policy);
    int64_t record = 0;
    const auto call_of = [&](const std::string& tool) {
      return ToolCall{
          "default", tool,
          Json::object({{tool == "refund" ? "order" : "who", one_of(tool == "refund" ? Strings{"o-1", "o-2"} : people)},
                        {"room", one_of({"a", "a", "b"})}})};
    };
    const auto judge = [&](const std::string& session, const ToolCall& call) {
      return simulation.judge(session, call, facts_of(*policy, call), 0);
    };
    const auto read = [&](const Strings& sessions, const ToolCall& call, const Json& output) {
      for (const std::string& session : sessions) {
        const Decision decision = judge(session, call);
        simulation.apply(session, call, decision, ++record, 0);
        if (!output.is_null()) simulation.report(session, call.args, decision, output, record);
      }
    };
    if (below(10) == 9) {
      for (size_t i = 0; i <= Labels::kMaxSources; ++i)
        read({"more"}, call_of("record"), Json().set("who", Strings{people[0], fmt::format("{}@n.example", i)}));
      RC_ASSERT(simulation.labels("more").sources.size() <= Labels::kMaxSources);
      met.insert("past the limit of sources");
    }
    for (int left = 1 + below(5); left > 0; --left) {
      const ToolCall call = call_of(
          one_of({"ticket", "ticket", "record", "named", "orders", "mcp__chat__read", "vault", "mcp__other__get"}));
      const Json output =
          below(8) == 7 ? Json() : Json::object({{"who", one_of(people)}, {"order", one_of({"o-1", "o-2"})}});
      read(call.tool == "orders" || below(2) == 0 ? Strings{"less", "more"} : Strings{"more"}, call, output);
      for (const char* tool : {"mail", "mcp__chat__say", "refund"}) {
        const ToolCall act = call_of(tool);
        const Decision less = judge("less", act);
        const Decision more = judge("more", act);
        RC_ASSERT(more.verdict >= less.verdict);
        if (less.verdict != Verdict::allow || std::min(less.data.level, less.untrusted.level) < 50) continue;
        met.insert(more.verdict == Verdict::allow ? "allowed by readers" : "held by one more");
      }
    }
  });
}

TEST_CASE("the index of a text passes over nothing that the text names", "[property]") {
  holds({"named", "passed over"}, [](std::set<std::string>& met) {
    const Strings names = {
        "ann@corp.example",       "Bolt and Nut",         "#releases", "4711", "bücher", "https://news.example/a?b=1",
        "http://bücher.example/", "https://docs.example/"};
    const Strings pieces = {"ANN@corp.example",
                            "bolt and nut",
                            "#releases",
                            "4711",
                            "b\\u00fccher",
                            "bücher.example",
                            "docs.example",
                            "HTTPS://News.example:443/a?b=1",
                            " ",
                            " ",
                            " ",
                            "\"",
                            "\\n",
                            ".",
                            "x",
                            "，"};
    std::string text;
    for (int left = below(10); left > 0; --left) text += one_of(pieces);
    const NameIndex index(text);
    for (const std::string& name : names) {
      const Destination destination = destinations_in(name).at(0);
      const bool is_named = is_named_in(destination, text);
      const bool may_be = index.may_name(NameIndex::keys_of(destination));
      RC_ASSERT(may_be || !is_named);
      if (is_named || !may_be) met.insert(is_named ? "named" : "passed over");
    }
  });
}

TEST_CASE("adding a deny rule never allows more", "[property]") {
  holds({"0 to 0", "0 to 1", "0 to 2", "1 to 1", "1 to 2", "2 to 2"}, [](std::set<std::string>& met) {
    const std::string text = any_policy();
    const PolicyPtr before = loaded(text);
    const PolicyPtr after = loaded(text + any_rule("added", "verdict = 'deny'"));
    for (int left = 1 + below(12); left > 0; --left) {
      const ToolCall call = any_call();
      const SessionState session = any_session();
      const int was = strictness(*before, call, session);
      const int now = strictness(*after, call, session);
      RC_ASSERT(now >= was);
      met.insert(fmt::format("{} to {}", was, now));
    }
  });
}

TEST_CASE("a shell line is judged at least as strictly as its parts, and as with lower labels", "[property]") {
  holds({"the first decides", "the second decides", "only together", "the labels decide"}, [](auto& met) {
    const PolicyPtr policy = loaded(any_policy());
    for (int left = 1 + below(4); left > 0; --left) {
      const SessionState session = any_session();
      const bool confined = below(2) == 1;
      const std::string a = any_line(1);
      const std::string b = any_line(1);
      const ToolCall call = line_call(fmt::format(fmt::runtime(one_of(kJoints)), a, b), confined);
      const int first = strictness(*policy, line_call(a, confined), session);
      const int second = strictness(*policy, line_call(b, confined), session);
      const int whole = strictness(*policy, call, session);
      const int unlabelled = strictness(*policy, call, {.vouched = session.vouched, .counts = session.counts});
      RC_ASSERT(whole >= std::max({first, second, unlabelled}));
      if (first != second) met.insert(first > second ? "the first decides" : "the second decides");
      if (whole > std::max(first, second)) met.insert("only together");
      if (whole > unlabelled) met.insert("the labels decide");
    }
  });
}

TEST_CASE("an agent's own policy never allows more than the host's", "[property]") {
  holds({"0 to 0", "0 to 1", "0 to 2", "1 to 1", "1 to 2", "2 to 2"}, [](std::set<std::string>& met) {
    const PolicyPtr host = loaded(any_policy());
    std::string text = one_of({"", "unmatched = 'allow'\n", "thresholds.ask = 100\n", "thresholds.ask = 10\n",
                               "network.mode = 'public'\n", "network.destinations = '*'\n"});
    text += "rule = [";
    for (int left = 1 + below(3); left-- > 0;) text += any_rule(fmt::format("its{}", left), one_of(kEffects));
    RC_LOG() << text << "]\n";
    const Result<PolicyPtr> own = tighten(host, text + "]");
    RC_PRE(own.has_value());  // some effects are the host's alone
    for (int left = 1 + below(12); left > 0; --left) {
      const ToolCall call = any_call();
      const SessionState session = any_session();
      const int was = strictness(*host, call, session);
      const int now = strictness(**own, call, session);
      RC_ASSERT(now >= was);
      met.insert(fmt::format("{} to {}", was, now));
    }
  });
}

TEST_CASE("the index of rules finds those that trying each would", "[property]") {
  holds({"some", "not all"}, [](std::set<std::string>& met) {
    const PolicyPtr policy = loaded(any_policy());
    const ToolCall call = any_call();
    std::vector<const Rule*> tried;
    for (const Rule& rule : policy->rules) {
      if (may_apply(rule, call)) tried.push_back(&rule);
    }
    RC_ASSERT(policy->rules.applicable(call) == tried);
    if (!tried.empty()) met.insert("some");
    if (tried.size() < policy->rules.size()) met.insert("not all");
  });
}

TEST_CASE("decoding a saved file a second time changes nothing", "[property]") {
  holds({"changed", "unchanged"}, [](std::set<std::string>& met) {
    const Strings pieces = {"a", "\r", "\n", "\r\n", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff", std::string(1, '\0')};
    std::string bytes;
    for (int left = below(8); left-- > 0;) bytes += one_of(pieces);
    const Result<std::string> once = decode_text(bytes, "file");
    if (!once) return;
    RC_ASSERT(must(decode_text(*once, "file")) == *once);
    met.insert(*once == bytes ? "unchanged" : "changed");
  });
}

// tests/daemon/test_properties.py does the same with the daemon's own records.
TEST_CASE("recorded inputs give the same decision again", "[property]") {
  holds({"allow", "ask", "deny"}, [](std::set<std::string>& met) {
    const auto stored = [](const Json& value) { return must(Json::parse(value.dump())); };
    const PolicyPtr policy = loaded(any_policy());
    const ToolCall call = any_call();
    const SessionState session = any_session();
    const Facts facts = facts_of(*policy, call);
    const Decision live = evaluate(*policy, call, facts, session);
    RC_ASSERT(live == evaluate(*must(load_recorded_policy(stored(policy->source))), call,
                               codec::read<Facts>(stored(codec::write(facts))),
                               codec::read<SessionState>(stored(codec::write(session)))));
    met.emplace(name_of(live.verdict));
  });
}

}  // namespace
}  // namespace interlock::rules
