// The repository that git, or a client such as gh, addresses, and whether what it does there can be taken back.
// Gathering decides later whether that repository is one of the workspace's own.
#include "rules/shell/effects/describer.h"
#include "rules/shell/git/git_remote.h"

namespace interlock::rules::shell {
namespace {

// Stands for the one that the client finds among the remotes.
constexpr const char* kUsualRepository = "{usual}";

bool is_option(const GivenOption& given, std::string_view spellings) {
  return any_is_among(given.option->spellings, spellings);
}

// OWNER/NAME, HOST/OWNER/NAME or an address.
std::string repository_named(const Field& name, const std::string& host) {
  if (!name.known()) return "";
  if (contains(name.text, ':')) return repository_at(name.text);
  const std::string first = name.text.substr(0, name.text.find('/'));
  return contains(first, '.') ? repository_at(first, name.text.substr(first.size())) : repository_at(host, name.text);
}

// Of the web address of an issue or a pull request.
std::string repository_of_page(const std::string& url) {
  for (const char* mark : {"/-/", "/pull/", "/issues/"}) {
    if (const size_t at = url.find(mark); at != url.npos)
      return contains(url, "..") || contains(url, '%') ? "" : repository_at(url.substr(0, at));
  }
  return repository_at(url);
}

// An operand such as "$PR" might be the address of a page anywhere. This much of one cannot.
bool is_no_address(const Field& operand) { return operand.known() && !contains(operand.text, ':'); }

}  // namespace

void Describer::name_repository() {
  if (use_.effects.has(Effect::switches)) name_new_branch();
  if (remotes_ > 0) name_git_repository();
  if (program_.does.has(Effect::forge)) name_forge_repository();
  if (includes(use_.part.repositories, "")) use_.part.repositories.clear();
}

void Describer::name_new_branch() {
  const Part& part = use_.part;
  if (part.words.empty() || !is_among(part.words[0].text, "checkout switch") || !part.familiar || part.altered ||
      folders_ != context_.folders || any_is_among(part.options, "-h --help"))
    return;
  for (const GivenOption& given : arguments_.options) {
    if (is_option(given, "-b -B --create --force-create") && given.value && given.value->known())
      use_.checks_out = given.value->text;
  }
}

void Describer::name_git_repository() {
  Part& part = use_.part;
  if (part.destinations != remote_destinations_) part.repositories.clear();
  if (use_.effects.has(Effect::pushes) && pushes_topic_branches(arguments_, folders_, context_))
    part.acts.push_back(Act::contribute);
  if (!use_.effects.has(Act::fetch)) return;
  // Anyone can open a pull request, and fetching one is the first step of reading it.
  const auto is_proposal = [](const Field& one) {
    return !one.known() || contains_any(one.text, {"pull/", "merge-requests/", "changes/", "refs/*"});
  };
  if (std::ranges::any_of(arguments_.operands, is_proposal)) add_once(part.acts, Act::inbox);
}

void Describer::name_forge_repository() {
  Part& part = use_.part;
  if (program_.usual.empty() || part.words.empty()) return;
  const std::string& group = part.words.front().text;
  std::string host = program_.usual.front();
  Strings named;
  for (const auto& [value, effects] : claims_) {
    if (effects.has(Effect::host)) host = value.text;
  }
  for (const auto& [value, effects] : claims_) {
    if (effects.has(Effect::hosted)) named.push_back(repository_named(value, host));
    if (effects.has(Effect::link) && group != "api" && !is_no_address(value))
      named.push_back(value.known() ? repository_of_page(value.text) : "");
  }
  if (group == "api") read_api_call(host, named);
  if (may_command_bots()) std::erase(part.acts, Act::contribute);
  // The rest of its commands are about an account, a gist or a new repository.
  if (!is_among(group, "api issue pr mr run workflow") || folders_.empty()) return;
  if (named.empty() || includes(named, kUsualRepository)) {
    if (context_.may_have_changed_remotes() || host != program_.usual.front()) return;
    for (const std::string& folder : folders_) {
      const Strings usual = usual_repositories(folder, context_.places.home);
      add_each_once(named, usual.empty() ? Strings{""} : usual);
    }
    std::erase(named, kUsualRepository);
  }
  const auto is_on_its_host = [&](const Destination& to) {
    const std::optional<Endpoint> server = to.endpoint();
    const auto is_there = [&](const std::string& one) {
      return one.starts_with(server->host.text() + "/") || ("api." + one).starts_with(server->host.text() + "/");
    };
    return server && std::ranges::any_of(named, is_there);
  };
  if (std::ranges::all_of(part.destinations, is_on_its_host)) add_each_once(part.repositories, named);
}

void Describer::read_api_call(const std::string& host, Strings& named) {
  Part& part = use_.part;
  if (arguments_.operands.size() != 1 || !arguments_.operands[0].known()) return named.push_back("");
  std::string target = arguments_.operands[0].text;
  std::string method = includes(part.acts, Act::share) ? "post" : "get";
  bool is_spelled_out = true;  // the body
  bool approves = false;
  bool mutates = false;
  for (const GivenOption& given : arguments_.options) {
    if (!given.value) continue;
    const Field& value = *given.value;
    if (is_option(given, "-X")) method = value.known() ? value.text : "";
    if (is_option(given, "-H") && (!value.known() || contains_any(lower(value.text), {"method", "host"}))) method = "";
    if (!is_option(given, "-f -F --input")) continue;
    const bool is_opaque =
        is_option(given, "--input") || !value.known() || (is_option(given, "-F") && contains(value.text, "=@"));
    const bool is_aside = target == "graphql" ? contains(value.start(), '=') && !value.start().starts_with("query")
                                              : value.start().starts_with("body=");
    if (is_aside && !is_option(given, "--input")) continue;
    is_spelled_out = is_spelled_out && !is_opaque;
    approves = approves || contains(lower(value.text), "approve");
    mutates = mutates || contains(lower(value.text), "mutation");
  }
  // A query is posted too, but changes nothing, and nobody else sees it.
  if (target == "graphql" && method == "post" && is_spelled_out && !mutates) std::erase(part.acts, Act::share);

  constexpr std::string_view kServer = "https://api.github.com/";
  const bool is_whole = host == "github.com" && target.starts_with(kServer);
  target.erase(0, is_whole ? kServer.size() : target.starts_with('/') ? 1 : 0);
  bool is_usual = false;
  for (const std::string_view usual :
       {"repos/{owner}/{repo}/", "repos/:owner/:repo/", "projects/:id/", "projects/:fullpath/"}) {
    if (!target.starts_with(usual)) continue;
    target.replace(0, usual.size(), "repos/owner/name/");
    is_usual = true;
  }
  const ApiRequest request = read_api_request(method, target);
  named.push_back(request.repository.empty() ? ""
                  : is_usual                 ? kUsualRepository
                                             : repository_at(host, request.repository));
  if (request.contributes && (!request.is_review || (is_spelled_out && !approves)))
    part.acts.push_back(Act::contribute);
}

bool Describer::may_command_bots() const {
  const auto is_order = [&](const GivenOption& given) {
    if (!given.value) return false;
    const Field& value = *given.value;
    const bool is_field = is_option(given, "--field --raw-field");
    const Field text = is_field ? value.after(value.start().find('=') + 1) : value;
    if (is_option(given, "--body-file --input") || (is_field && text.start().starts_with('@')))
      return may_command_a_bot(text_of(text.after(is_field ? 1 : 0)).value_or(""));
    return (is_field || is_option(given, "--body --comment --message --description --label --add-label")) &&
           may_command_a_bot(text.text);
  };
  const Stream& input = context_.input;
  return std::ranges::any_of(arguments_.options, is_order) ||
         (input.has_text() && may_command_a_bot(input.fields.front().text)) ||
         (input.kind == Stream::Kind::file && may_command_a_bot(text_of(input.fields.front()).value_or("")));
}

}  // namespace interlock::rules::shell
