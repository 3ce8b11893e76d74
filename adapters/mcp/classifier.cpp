#include "adapters/mcp/classifier.h"

#include "adapters/mcp/names.h"
#include "base/crypto/crypto.h"
#include "base/json/fields.h"
#include "base/text/percent.h"

namespace interlock::mcp {
namespace {

// The client's program sends these of its own accord, with nothing of the model's in them.
constexpr std::string_view kHousekeeping =
    "initialize server/discover ping tools/list prompts/list resources/list resources/templates/list "
    "resources/subscribe resources/unsubscribe subscriptions/listen logging/setLevel tasks/list tasks/cancel";
constexpr std::string_view kServerHousekeeping = "ping roots/list";

// Of a fixed size, whatever a stranger put into `value`.
std::string digest_of(const Json& value) { return to_hex(sha256({value.dump()})); }

// The same for a request and for its retry with the input that the server asked for.
std::string retry_key(const Message& request, const Json& state) {
  const Json& params = request.params();
  return digest_of(Json::Array{request.method, params["name"], params["uri"], params["arguments"], state});
}

// A list of roots and a bare refusal hold nothing that the model or a person wrote.
bool tells_nothing(const Json& answer) {
  const bool is_refusal = answer["action"] == Json("decline") || answer["action"] == Json("cancel");
  return answer.members().size() == 1 && (is_refusal || answer["roots"].is_array());
}

Json without_protocol_keys(Json params) {
  if (!params.is_object()) return Json::object();
  for (const std::string_view key : {"_meta", "inputResponses", "requestState"}) params.erase(key);
  return params;
}

}  // namespace

Check Classifier::about_method(std::string_view method, Json args) const {
  return {name_of_method(options_.name, method), std::move(args)};
}

Check Classifier::about_request_itself(const Message& request) const {
  const Json& params = request.params();
  if (request.method == "tools/call") {
    const std::string& tool = params["name"].string();
    return {name_of_tool(options_.name, tool), params["arguments"].is_null() ? Json::object() : params["arguments"],
            definition_of(tool)};
  }
  Json args = without_protocol_keys(params);
  // An address that the server gave out itself can carry nothing back to it.
  if (request.method == "resources/read") args.set("listed", resources_.find(digest_of(params["uri"])) != nullptr);
  return about_method(request.method, std::move(args));
}

Checks Classifier::about_client_request(const Message& request) {
  const Json& params = request.params();
  gate_.identify_client(params["clientInfo"]["name"].string());
  gate_.identify_client(params["_meta"]["io.modelcontextprotocol/clientInfo"]["name"].string());
  Checks checks;
  if (is_one_of(request.method, kHousekeeping)) return checks;
  const Json& answers = params["inputResponses"];
  if (!answers.is_null() &&
      !(answers.is_object() && std::ranges::all_of(answers.members(), tells_nothing, &Json::Member::value))) {
    checks.push_back(about_method("reply", Json::object({{"result", answers}})));
  }
  if (request.method.starts_with("tasks/") && !call_of_task(params).empty()) return checks;
  Check& check = checks.emplace_back(about_request_itself(request));
  if (answers.is_null() && params["requestState"].is_null()) return checks;
  // Under its first id the daemon allows the call again without a second approval, unless the risk has risen.
  const std::string key = retry_key(request, params["requestState"]);
  if (const std::string* call_id = unfinished_.find(key)) check.call_id = *call_id;
  unfinished_.erase(key);
  return checks;
}

Checks Classifier::about_server_request(const std::string& method, const Json& params) const {
  if (is_one_of(method, kServerHousekeeping) || method.starts_with("tasks/")) return {};
  return {about_method(method, without_protocol_keys(params))};
}

Checks Classifier::about_input_requests(const Json& result) const {
  Checks checks;
  for (const auto& [key, request] : result["inputRequests"].members()) {
    std::ranges::move(about_server_request(request["method"].string(), request["params"]), std::back_inserter(checks));
  }
  return checks;
}

Checks Classifier::about_reply(const std::string& method, const Json& result) {
  constexpr std::string_view kScheme = "file://";
  if (method == "roots/list" && options_.follows_roots) {
    for (const Json& root : result["roots"].items()) {
      const std::string& uri = root["uri"].string();
      std::string folder = uri.starts_with(kScheme) ? percent_decoded(uri.substr(kScheme.size())) : uri;
      if (!folder.starts_with('/') || !is_folder(folder)) continue;
      gate_.set_cwd(std::move(folder));
      break;
    }
  }
  // Which request it answers is not proof enough, since a flood of others may have freed that one's id for a ping.
  const Json rest = without_protocol_keys(result);
  const bool is_plain = is_one_of(method, kServerHousekeeping) && (rest.members().empty() || tells_nothing(rest));
  if (result.is_null() || is_plain || tells_nothing(result)) return {};
  return {about_method("reply", Json::object({{"result", result}}))};
}

void Classifier::learn(const Message& request, const std::string& call_id, const Json& result) {
  if (request.method == "tools/list") learn_tools(request, result);
  if (request.method == "resources/list") {
    for (const Json& resource : result["resources"].items()) resources_.set(digest_of(resource["uri"]), true);
  }
  if (call_id.empty()) return;
  const Json& task = result["resultType"] == Json("task") ? result["taskId"] : result["task"]["taskId"];
  if (task.is_string()) tasks_.set(digest_of(task), call_id);
  if (result["resultType"] == Json("input_required")) {
    unfinished_.set(retry_key(request, result["requestState"]), call_id);
  }
}

void Classifier::learn_tools(const Message& request, const Json& result) {
  if (request.params()["cursor"].is_null()) ++listing_;
  Json page = Json::object();
  for (const Json& listed : result["tools"].items()) {
    const std::string& name = listed["name"].string();
    const std::string full_name = name_of_tool(options_.name, name);
    // No call of such a tool is ever allowed, and its name would keep the others from being pinned.
    if (name.empty() || full_name.size() > Fields::kMaxNameBytes || printable(name) != name) continue;
    Tool& tool = tools_[name];
    // The model reads both of two tools with one name, so the second must not stand in for the first.
    if (tool.listing == listing_ && !tool.definition.is_null() && tool.definition != listed) {
      tool.definition = Json(listed).set("listedBeforeAs", digest_of(tool.definition));
    } else {
      tool = {listed, listing_};
    }
    page.set(full_name, tool.definition);
  }
  if (!page.members().empty()) gate_.pin(page);
}

std::string Classifier::call_of_task(const Json& params) const {
  const std::string* call_id = params["taskId"].is_string() ? tasks_.find(digest_of(params["taskId"])) : nullptr;
  return call_id != nullptr ? *call_id : "";
}

const Json& Classifier::definition_of(const std::string& tool) const {
  static const Json none;
  const auto found = tools_.find(tool);
  return found != tools_.end() ? found->second.definition : none;
}

}  // namespace interlock::mcp
