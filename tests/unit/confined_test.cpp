// The pure parts of confining a whole agent.

#include "engine/confined/typed_words.h"
#include "sandbox/filters/model_access.h"
#include "sandbox/workspace/agent_steps.h"
#include "tests/support/catch.h"

namespace interlock::test {
namespace {

using sandbox::AgentSteps;
using sandbox::ModelAccess;
using sandbox::ModelUse;

// The keys come one at a time, or all at once.
std::string part_typed(std::string_view keys, std::string_view prompt) {
  engine::TypedWords whole;
  whole.add_keys(keys);
  engine::TypedWords pieces;
  for (size_t at = 0, size = 0; at < keys.size(); at += size) {
    size = keys[at] == '\x1b' ? 2 : 1;
    pieces.add_keys(keys.substr(at, size));
  }
  CHECK(pieces.typed_part(prompt) == whole.typed_part(prompt));
  return whole.typed_part(prompt);
}

TEST_CASE("a prompt keeps only whole words that were typed and entered") {
  CHECK(part_typed("mail bob\r", "mail  bob\n") == "mail  bob\n");
  CHECK(part_typed("mail bob\r", "mail eve and bobby bob") == "mail … bob");
  CHECK(part_typed("mail bob", "mail bob") == "… ");
  CHECK(part_typed("caé\x7f\x62 eve\x17\x62ob\r", "cab bob eve") == "cab bob …");
  CHECK(part_typed("eve\x15\x62ob\r", "bob eve") == "bob …");
}

TEST_CASE("a paste is typed, and a terminal's answer is not") {
  CHECK(part_typed("\x1b[200~bob\x1b[201~\r", "bob") == "bob");
  CHECK(part_typed("\x1b]l eve \x1b\\bob\x1b[12;1R\r", "bob eve") == "bob …");
  CHECK(part_typed("\x1bP>| eve \x1b\\\x1bOAbob\r", "bob eve") == "bob …");
}

constexpr uint32_t kAgentsCommand = 7;

AgentSteps steps_of_an_agent() {
  return {kAgentsCommand, std::make_shared<sandbox::ConfinedAgent>(
                              sandbox::ConfinedAgent{.profile = {.name = "toy", .folder = "/home/ann/.toy"}})};
}

TEST_CASE("what an agent starts in a step is a command that ends with its last process") {
  AgentSteps steps = steps_of_an_agent();
  CHECK(!steps.forked(kAgentsCommand));
  steps.begin({.decision = 1});
  const uint32_t child = steps.forked(kAgentsCommand).value_or(kAgentsCommand);
  REQUIRE(child != kAgentsCommand);
  CHECK(!steps.forked(child));
  CHECK(!steps.exited(child));
  CHECK(!steps.has_ended(child));
  CHECK(steps.exited(child));
  CHECK(steps.take_ended() == sandbox::Commands{child});
  CHECK(!steps.has_ended(kAgentsCommand));
}

TEST_CASE("only what a labelled command wrote is labelled, and only in that step") {
  AgentSteps steps = steps_of_an_agent();
  steps.begin({.decision = 1});
  const uint32_t reader = steps.forked(kAgentsCommand).value_or(0);
  steps.take_in({90, 0}, {kAgentsCommand, reader});
  steps.writing(reader, "copy");
  steps.writing(kAgentsCommand, "notes");
  steps.writing(steps.forked(kAgentsCommand).value_or(0), "other");
  const AgentSteps::Written written = steps.begin({.decision = 2});
  CHECK(written.labels.data == 90);
  CHECK(written.names == Strings{"copy"});
  CHECK(!steps.begin({.decision = 3}).labels.any());
  CHECK(steps.session_labels().data == 90);
}

TEST_CASE("only an agent's own reading of its own history is excused") {
  const std::string history = "/home/ann/.toy/c1.log";
  AgentSteps steps = steps_of_an_agent();
  steps.begin({.decision = 1});
  CHECK(steps.excuses(history, {kAgentsCommand}));
  CHECK(!steps.excuses("/home/ann/shop/.env", {kAgentsCommand}));
  CHECK(!steps.excuses(history, {kAgentsCommand, steps.forked(kAgentsCommand).value_or(0)}));
  steps.begin({.decision = 2, .reads_history = true});
  CHECK(!steps.excuses(history, {kAgentsCommand}));
}

TEST_CASE("a request gets the keys of just the endpoints that it is for") {
  const Result<ModelAccess> access =
      ModelAccess::of({.endpoints = {{"https://model.example/v1", {"/responses*"}, {{"HOME_KEY", "a"}}},
                                     {"https://model.example/v1/", {"/responses*", "/chat"}, {{"WORK_KEY", "b"}}}}});
  REQUIRE(access);
  const auto keys_for = [&](std::string_view url) {
    const std::optional<ModelEndpoint> endpoint = access->endpoint_for(Url::parse(url).value());
    return endpoint ? endpoint->keys.size() : 0;
  };
  CHECK(keys_for("https://model.example/v1/responses/1?a=b") == 2);
  CHECK(keys_for("https://model.example/v1/chat") == 1);
  CHECK(keys_for("https://model.example/v1/files") == 0);
  CHECK(keys_for("https://model.example:444/v1/chat") == 0);
  CHECK(keys_for("https://other.example/v1/chat") == 0);
  CHECK(!ModelAccess::of({.endpoints = {{"ftp://model.example", {"/"}}}}));
}

TEST_CASE("a request is the user's own only if it has their credential and no other") {
  const auto use_of = [](std::vector<net::Header> headers, const std::string& query = "") {
    net::MessageHead head{.headers = std::move(headers)};
    return sandbox::identify_request(head, Url::parse("https://model.example/" + query).value(), {{"KEY", "real"}});
  };
  const net::Header own{"X-Api-Key", placeholder_for("KEY")};
  CHECK(use_of({own}) == ModelUse::own);
  CHECK(use_of({}) == ModelUse::stray);
  CHECK(use_of({own, {"Authorization", "Bearer other"}}) == ModelUse::foreign);
  CHECK(use_of({own}, "?%6bey=other") == ModelUse::foreign);
}

TEST_CASE("the refresh token goes only into a plain request to refresh") {
  const std::string asks = "grant_type=refresh_token&refresh_token=" + placeholder_for("refresh_token");
  CHECK(sandbox::with_refresh_token(asks, "a+b") == "grant_type=refresh_token&refresh_token=a%2Bb");
  CHECK(!sandbox::with_refresh_token(asks + "&grant_type=other", "a"));
  CHECK(!sandbox::with_refresh_token("grant_type=refresh_token&refresh_token=other", "a"));
  CHECK(!sandbox::with_refresh_token(R"({"grant_type": "other"})", "a"));
}

}  // namespace
}  // namespace interlock::test
