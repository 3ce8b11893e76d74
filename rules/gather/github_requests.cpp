#include "rules/gather/github_requests.h"

#include "rules/arguments/arguments.h"

namespace interlock::rules {
namespace {

constexpr std::string_view kContributions =
    "addComment updateIssueComment addReaction removeReaction createIssue updateIssue closeIssue reopenIssue "
    "createPullRequest updatePullRequest closePullRequest reopenPullRequest markPullRequestReadyForReview "
    "convertPullRequestToDraft requestReviews requestReviewsByLogin addPullRequestReview submitPullRequestReview "
    "addPullRequestReviewComment updatePullRequestReviewComment addPullRequestReviewThread "
    "addPullRequestReviewThreadReply resolveReviewThread unresolveReviewThread addLabelsToLabelable "
    "removeLabelsFromLabelable addAssigneesToAssignable removeAssigneesFromAssignable replaceActorsForAssignable";

struct ApiAddress {
  std::string host;  // that has the repositories
  std::string target;
};

// GitHub serves the API under a name of its own, and a company's server under a path.
std::optional<ApiAddress> api_address_of(const ToolCall& call) {
  if (!call.is_connection() || !call.args["github"].boolean()) return {};
  const Result<Url> url = Url::parse(call.args["url"].string());
  if (!url) return {};
  const std::string& host = url->endpoint.host.text();
  constexpr std::string_view kPath = "/api/v3";
  constexpr std::string_view kName = "api.";
  if (url->target == "/api/graphql") return ApiAddress{host, "/graphql"};
  if (url->target.starts_with("/api/v3/")) return ApiAddress{host, url->target.substr(kPath.size())};
  if (is_among(host, "api.github.com api.*.ghe.com")) return ApiAddress{host.substr(kName.size()), url->target};
  return {};
}

// It neither approves a review nor tells a bot to act.
bool is_mere_text(const Json& input) {
  bool is_mere = input.is_object() || input.is_array();
  each_leaf(input, [&](std::string_view key, const std::string& text) {
    if (key == "event") is_mere = is_mere && is_among(text, "COMMENT REQUEST_CHANGES");
    if (key.empty() || is_among(key, "body labels name")) is_mere = is_mere && !may_command_a_bot(text);
  });
  return is_mere;
}

// With an empty one for a node that the server has not been seen to give. An input may name its subject in several
// ways, so all of them count.
Strings repositories_of_mutation(const Json& input, const Json& nodes, const std::string& host) {
  Strings repositories;
  for (const auto& [key, id] : input.members()) {
    if (id.is_null() || !is_among(key, "id *Id inReplyTo") || is_among(key, "clientMutationId milestoneId")) continue;
    add_once(repositories, repository_at(host, nodes[id.string()]["repository"].string()));
  }
  return repositories.empty() ? Strings{""} : repositories;
}

bool can_be_taken_back(const Json& mutation, const Json& nodes) {
  const auto is_plain_label = [&](const std::string& id) {
    return nodes[id]["label"].is_string() && !may_command_a_bot(nodes[id]["label"].string());
  };
  return is_among(mutation["name"].string(), kContributions) && is_mere_text(mutation["input"]) &&
         std::ranges::all_of(argument_values(mutation["input"], "labelIds"), is_plain_label);
}

}  // namespace

bool is_github_read(const ToolCall& call) { return !call.args["changes"].boolean() && api_address_of(call); }

void describe_github_request(const ToolCall& call, Part& part) {
  const std::optional<ApiAddress> address = api_address_of(call);
  if (!address) return;
  // Even the answer to a change may quote what strangers wrote.
  part.acts.push_back(Act::inbox);
  if (is_github_read(call)) return part.acts.push_back(Act::fetch);
  const Json::Array& mutations = call.args["mutations"].items();
  const Json& nodes = call.args["nodes"];
  bool contributes = std::ranges::all_of(mutations, [&](const Json& one) { return can_be_taken_back(one, nodes); });
  for (const Json& mutation : mutations)
    add_each_once(part.repositories, repositories_of_mutation(mutation["input"], nodes, address->host));
  if (mutations.empty()) {
    const ApiRequest request = read_api_request(call.args["method"].string(), address->target);
    contributes = request.contributes && is_mere_text(call.args["input"]);
    part.repositories = {repository_at(address->host, request.repository)};
  }
  // Another change, such as a gist's or a release's, may be seen by others than the repository's readers.
  if (!contributes || includes(part.repositories, "")) return part.repositories.clear();
  part.acts.push_back(Act::contribute);
}

}  // namespace interlock::rules
