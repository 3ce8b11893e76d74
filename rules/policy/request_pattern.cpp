#include "rules/policy/request_pattern.h"

#include "base/text/percent.h"
#include "base/url/host.h"
#include "base/url/request_path.h"

namespace interlock::rules {
namespace {

struct SeenRequest {
  std::string method;
  std::string path;
  std::string query;  // with its "?"
};

std::string in_capitals(std::string_view text) {
  std::string capitals(text);
  for (char& c : capitals) c = is_letter(c) ? static_cast<char>(lower(c) - 'a' + 'A') : c;
  return capitals;
}

std::optional<SeenRequest> request_in(const ToolCall& call) {
  if (!call.is_connection()) return {};
  const Result<Url> url = Url::parse(call.args["url"].string());
  if (!url) return {};
  const size_t question = std::min(url->target.find('?'), url->target.size());
  return SeenRequest{in_capitals(call.args["method"].string()), url->target.substr(0, question),
                     url->target.substr(question)};
}

// With escapes undone, in any case, and with or without a final slash.
std::string loose_path(std::string_view path) {
  std::string loose = lower(percent_decoded(path));
  if (loose.size() > 1 && loose.ends_with('/')) loose.pop_back();
  return loose;
}

// Takes off a leading "!", and says whether there was one.
bool take_exclusion(std::string_view& text) {
  text = trim(text);
  if (!text.starts_with('!')) return false;
  text = trim(text.substr(1));
  return true;
}

}  // namespace

Result<void> RequestPattern::add_method(std::string_view text) {
  const bool excludes = take_exclusion(text);
  if (text.empty() || !std::ranges::all_of(text, [](char c) { return is_letter(c) || c == '-' || c == '*'; }))
    return invalid(R"(give each method as its own entry, as in ["POST", "PUT"] or ["!GET", "!HEAD"])");
  (excludes ? methods_.excluded : methods_.included).push_back(in_capitals(text));
  return {};
}

Result<void> RequestPattern::add_path(std::string_view text) {
  const bool excludes = take_exclusion(text);
  if (!text.starts_with('/') && !text.starts_with('*'))
    return invalid(R"(a request's path starts with / or *, as in "/repos/*"; its host goes in "destination")");
  if (text.find_first_of("?#") != text.npos)
    return invalid(R"(a path has no query or fragment; args = {{ url = "..." }} can match a query)");
  const size_t added = text.starts_with('/') ? 0 : 1;
  TRY_SET(const Url url, Url::parse(fmt::format("https://host.example{}{}", std::string(added, '/'), text)));
  if (const auto doubt = ambiguity_in(url.target)) return invalid("a path cannot have {}", *doubt);
  const std::string pattern = url.target.substr(added);
  (excludes ? paths_.excluded : paths_.included).push_back(pattern);
  (excludes ? loose_paths_.excluded : loose_paths_.included).push_back(loose_path(pattern));
  return {};
}

bool RequestPattern::Choice::holds(std::string_view text) const {
  return (included.empty() || matches_any(included, text)) && !matches_any(excluded, text);
}

bool RequestPattern::is_about(const ToolCall& call) const {
  const auto is_named = [&](const std::string& name) { return matches_any(secrets, name); };
  return call.is_connection() && (secrets.empty() || std::ranges::any_of(call.args["secrets"].strings(), is_named));
}

bool RequestPattern::matches(const ToolCall& call) const {
  if (empty()) return true;
  const std::optional<SeenRequest> request = request_in(call);
  if (!is_about(call) || !request || !methods_.holds(request->method)) return false;
  return paths_.empty() ||
         (!ambiguity_in(request->path) && paths_.holds(request->path) && loose_paths_.holds(loose_path(request->path)));
}

bool RequestPattern::may_match(const ToolCall& call) const {
  if (empty()) return true;
  if (!is_about(call)) return false;
  const std::optional<SeenRequest> request = request_in(call);
  if (!request) return true;
  return methods_.holds(request->method) &&
         (ambiguity_in(request->path) || paths_.holds(request->path) || loose_paths_.holds(loose_path(request->path)));
}

bool only_reads(const ToolCall& call) {
  const std::optional<SeenRequest> request = request_in(call);
  if (!request) return false;
  // A push starts with this GET. git shows why that is refused, and would not for the POST that follows.
  if (contains(request->query, "service=git-receive-pack")) return false;
  if (request->method == "GET" || request->method == "HEAD" || request->method == "OPTIONS") return true;
  // An API may take the end of a path for a file's name. With no query and this type, it finds no parameters.
  return request->method == "POST" && request->path.ends_with("/git-upload-pack") && request->query.empty() &&
         call.args["content_type"] == Json("application/x-git-upload-pack-request");
}

std::string show_request(const ToolCall& call) {
  const std::optional<SeenRequest> request = request_in(call);
  return request ? request->method + " " + request->path : "";
}

}  // namespace interlock::rules
