#include "sandbox/git/requests.h"

#include "base/json/json.h"
#include "base/text/percent.h"

namespace interlock::sandbox::git {
namespace {

using Operation = GitOperation::Kind;
using Change = RefUpdate::Kind;

bool is_made_of(std::string_view text, std::string_view marks, size_t limit) {
  return !text.empty() && text.size() <= limit && !text.starts_with('-') &&
         std::ranges::all_of(text, [&](char c) { return is_alnum(c) || contains(marks, c); });
}

std::string header_value(const net::MessageHead& head, std::string_view name) {
  Strings values;
  for (const net::Header& header : head.headers) {
    if (lower(header.name) == name) values.push_back(header.value);
  }
  return join(values, ", ");
}

// The parts of its path, as the most lenient server would read them.
Strings loose_parts(const Url& url) {
  const std::string path = percent_decoded(url.target.substr(0, url.target.find('?')));
  Strings parts;
  for (const std::string_view part : split(path, '/')) {
    if (!part.empty()) parts.emplace_back(part);
  }
  if (parts.size() > 1 && lower(parts[0]) == "api")
    parts.erase(parts.begin(), parts.begin() + (lower(parts[1]) == "v3" ? 2 : 1));
  return parts;
}

GitOperation push_by_api(const Url& url, const std::string& path, std::vector<RefUpdate> updates) {
  const std::string& host = url.endpoint.host.text();
  return {.kind = Operation::push,
          .repository = to_utf8(fmt::format("https://{}/{}", host.starts_with("api.") ? host.substr(4) : host, path)),
          .updates = std::move(updates)};
}

// A name in GraphQL cannot be escaped or built from pieces, so each is among the query's words.
ApiEffect effect_of_graphql(const Url& url, std::string_view body) {
  const Result<Json> request = Json::parse(body);
  const bool is_plain = request && (*request)["query"].is_string() && !contains(url.target, '?');
  std::string query = is_plain ? (*request)["query"].string() : "mutation updateRefs";
  std::ranges::replace_if(query, [](char c) { return !is_letter(c); }, ' ');
  const std::vector<std::string_view> words = split(query, ' ');
  const auto has = [&](std::string_view names) {
    return std::ranges::any_of(words, [&](std::string_view word) { return !word.empty() && is_one_of(word, names); });
  };
  if (!has("mutation")) return {};
  std::vector<RefUpdate> updates;
  if (has("createRef createCommitOnBranch mergeBranch")) updates.push_back({.kind = Change::advance});
  if (has("updateRef updateRefs")) updates.push_back({.kind = Change::force});
  if (has("deleteRef updateRefs")) updates.push_back({.kind = Change::remove});
  if (updates.empty()) return {true};
  return {true, push_by_api(url, "", std::move(updates))};
}

// `rest` follows the repository in the path.
std::optional<RefUpdate> update_by_rest(std::string_view method, const Strings& rest) {
  const std::string path = join(rest, "/");
  const std::string folded = lower(path);
  const bool deletes = method == "DELETE";
  if (matches_wildcard("git/ref*/*", folded)) {
    const std::string name = "refs/" + path.substr(path.find('/', 4) + 1);
    return RefUpdate{.name = to_utf8(name), .kind = deletes ? Change::remove : Change::force};
  }
  if (matches_wildcard("branches/*/rename", folded))
    return RefUpdate{.name = to_utf8("refs/heads/" + join({rest.begin() + 1, rest.end() - 1}, "/")),
                     .kind = Change::remove};
  if (rest.empty() && deletes) return RefUpdate{.kind = Change::remove};
  if (folded.starts_with("contents/") || is_one_of(folded, "git/refs merges merge-upstream"))
    return RefUpdate{.kind = Change::advance};
  return {};
}

}  // namespace

Result<SshRequest> SshRequest::parse(const Strings& fields) {
  SshRequest request{.port = fields[1], .wants_version_2 = contains(fields[3], "version=2")};
  const size_t at = fields[0].rfind('@');
  if (at != std::string::npos) request.user = fields[0].substr(0, at);
  request.host = fields[0].substr(at + 1);
  const uint64_t port = request.port.empty() ? 1 : parse_count(request.port).value_or(0);
  if ((at != std::string::npos && !is_made_of(request.user, "._-", 64)) || !is_made_of(request.host, "._-:", 253) ||
      port == 0 || port > UINT16_MAX) {
    return invalid("write the server as [USER@]HOST, with letters, digits, dots and hyphens");
  }
  const std::string& command = fields[2];
  const size_t space = command.find(" '");
  const std::string program = command.substr(0, space);
  if (space == command.npos || command.size() < space + 3 || !command.ends_with('\'') ||
      (program != "git-upload-pack" && program != "git-receive-pack")) {
    return invalid("the user's keys run only git-upload-pack and git-receive-pack on a server");
  }
  request.kind = program == "git-upload-pack" ? Operation::fetch : Operation::push;
  request.path = command.substr(space + 2, command.size() - space - 3);
  if (!is_made_of(request.path, "._-/~+@=,% ", 1024) || contains("/" + request.path + "/", "/../"))
    return invalid("a repository's path may have only letters, digits, spaces and . _ - / ~ + @ = , % and no \"..\"");
  return request;
}

std::string SshRequest::url() const {
  return fmt::format("ssh://{}{}{}{}{}{}{}", user, user.empty() ? "" : "@",
                     contains(host, ':') ? "[" + host + "]" : host, port.empty() ? "" : ":", port,
                     path.starts_with('/') ? "" : "/", path);
}

Result<std::optional<HttpStep>> read_http_step(const net::MessageHead& head, const Url& url) {
  for (const auto& [kind, service] :
       {std::pair(Operation::fetch, "git-upload-pack"), {Operation::push, "git-receive-pack"}}) {
    const bool is_post = head.method == "POST";
    const std::string ending = fmt::format("{}{}", is_post ? "/" : "/info/refs?service=", service);
    if (!url.target.ends_with(ending) || (!is_post && (head.method != "GET" || head.has_body))) continue;
    HttpStep step{kind, url, is_post && kind == Operation::push};
    step.repository.target.resize(url.target.size() - ending.size());
    const bool is_typed =
        !is_post || header_value(head, "content-type") == fmt::format("application/x-{}-request", service);
    const bool is_readable = !step.has_commands || header_value(head, "content-encoding").empty();
    if (is_typed && is_readable && !contains(step.repository.target, '?')) return std::optional(std::move(step));
  }
  const std::string said = lower(percent_decoded(url.target) + " " + header_value(head, "content-type"));
  if (head.has_body && contains(said, "git-receive-pack"))
    return invalid("this push is not as git sends one, so it cannot be judged");
  return std::optional<HttpStep>();
}

Result<std::string> ResponseBody::body_in(std::string_view bytes) {
  if (reader_->is_done()) return invalid("the response has ended");
  unread_ += bytes;
  if (!has_head_) {
    TRY_SET(const std::optional<net::MessageHead> head, reader_->read_head(unread_));
    if (!head) return "";
    if (head->status != 200) return invalid("the server answered {}", head->status);
    has_head_ = true;
  }
  return reader_->read_body(unread_);
}

std::string repository_key(std::string_view address) {
  const bool is_url = has_scheme(address);
  if (is_url) address.remove_prefix(address.find("://") + 3);
  const size_t end = std::min(address.find(is_url ? '/' : ':'), address.size());
  std::string_view host = address.substr(0, end);
  host.remove_prefix(host.rfind('@') + 1);
  if (const size_t colon = host.rfind(':'); colon != host.npos && !host.ends_with(']')) host = host.substr(0, colon);
  std::string_view path = address.substr(end);
  while (path.starts_with('/') || path.starts_with(':')) path.remove_prefix(1);
  while (path.ends_with('/')) path.remove_suffix(1);
  if (path.ends_with(".git")) path.remove_suffix(4);
  return lower(host) + "/" + percent_decoded(path);
}

bool is_graphql(const Url& url) {
  const Strings parts = loose_parts(url);
  return !parts.empty() && lower(parts[0]).starts_with("graphql");
}

ApiEffect effect_of(std::string_view method, const Url& url, std::string_view body) {
  if (is_one_of(method, "GET HEAD OPTIONS")) return {};
  if (is_graphql(url)) return effect_of_graphql(url, body);
  const Strings parts = loose_parts(url);
  // A repository goes by its owner and name, or by its number.
  const std::string first = parts.empty() ? "" : lower(parts[0]);
  const std::ptrdiff_t named = first == "repos" ? 3 : first == "repositories" ? 2 : 0;
  if (named == 0 || std::ssize(parts) < named) return {true};
  std::optional<RefUpdate> update = update_by_rest(method, {parts.begin() + named, parts.end()});
  if (!update) return {true};
  return {true, push_by_api(url, join({parts.begin() + 1, parts.begin() + named}, "/"), {std::move(*update)})};
}

}  // namespace interlock::sandbox::git
