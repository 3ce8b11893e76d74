#include "sandbox/git/github_nodes.h"

namespace interlock::sandbox::git {
namespace {

constexpr size_t kMaxNodes = 20'000;
constexpr size_t kMaxNodeTextBytes = 256;
constexpr std::string_view kSteps = "nodes edges node";
// None of these leads out of the repository.
constexpr std::string_view kContents =
    "pullRequest pullRequests issue issues issueOrPullRequest comments reviews latestReviews reviewThreads "
    "pullRequestReview label labels";

bool is_short_text(const std::string& text) { return !text.empty() && text.size() <= kMaxNodeTextBytes; }

}  // namespace

std::string GitHubNodes::repository_of(const std::string& server, const GraphQl::Field& root, bool is_mutation) const {
  const auto of_node = [&](const Json& id) {
    const auto known = nodes_.find({server, id.string()});
    return known == nodes_.end() ? "" : known->second.repository;
  };
  if (is_mutation)
    return is_one_of(root.name, "createPullRequest createIssue") ? of_node(root.arguments["input"]["repositoryId"])
                                                                 : "";
  if (root.name == "node") return of_node(root.arguments["id"]);
  const std::string& owner = root.arguments["owner"].string();
  const std::string& name = root.arguments["name"].string();
  const bool is_plain = is_short_text(owner) && is_short_text(name) && !contains(owner + name, '/');
  return root.name == "repository" && is_plain ? owner + "/" + name : "";
}

void GitHubNodes::learn(const Endpoint& server, const GraphQl& query, std::string_view answer) {
  const Json whole = Json::parse(answer).value_or(Json());
  for (const GraphQl::Field& root : query.fields) {
    const Place place{server.text(), repository_of(server.text(), root, query.is_mutation)};
    if (!place.repository.empty()) learn_within(place, root.fields, whole["data"][root.key]);
  }
}

void GitHubNodes::learn_within(const Place& place, const std::vector<GraphQl::Field>& fields, const Json& value) {
  for (const Json& item : value.items()) learn_within(place, fields, item);
  if (!value.is_object()) return;
  std::string id;
  std::string label;
  for (const GraphQl::Field& field : fields) {
    const Json& inner = value[field.key];
    if (field.name == "id") id = inner.string();
    if (field.name == "name" && place.is_label) label = inner.string();
    if (field.name.empty() || !(inner.is_object() || inner.is_array())) continue;
    if (is_one_of(field.name, kSteps)) learn_within(place, field.fields, inner);
    if (is_one_of(field.name, kContents))
      learn_within({place.server, place.repository, field.name.starts_with("label")}, field.fields, inner);
  }
  if (!is_short_text(id)) return;
  if (nodes_.size() >= kMaxNodes) nodes_.clear();
  Node& node = nodes_[{place.server, id}];
  node.repository = place.repository;
  if (is_short_text(label)) node.label = label;
}

void GitHubNodes::add_known(const std::string& server, const Json& input, Json& known) const {
  for (const Json& item : input.items()) add_known(server, item, known);
  for (const Json::Member& member : input.members()) add_known(server, member.value, known);
  const auto node = nodes_.find({server, input.string()});
  if (node == nodes_.end()) return;
  Json described = Json().set("repository", node->second.repository);
  if (!node->second.label.empty()) described.set("label", node->second.label);
  known.set(input.string(), std::move(described));
}

GitHubRequest GitHubNodes::describe(const Endpoint& server, const GraphQl& mutation) const {
  GitHubRequest request;
  for (const GraphQl::Field& field : mutation.fields) {
    request.mutations.push(Json::object({{"name", field.name}, {"input", field.arguments["input"]}}));
    add_known(server.text(), field.arguments["input"], request.nodes);
  }
  return request;
}

}  // namespace interlock::sandbox::git
