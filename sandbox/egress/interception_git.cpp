// What an Interception does for git and gh: it reads a push before that is judged, and lends the user's login.

#include "base/crypto/crypto.h"
#include "sandbox/egress/interception.h"
#include "sandbox/git/guest_settings.h"

namespace interlock::sandbox {
namespace {

constexpr size_t kMaxQueryBytes = 1 << 20;
constexpr size_t kMaxInputBytes = 128 << 10;  // that is recorded, and so can be judged
constexpr Millis kQuestionTimeout = 30 * kSecond;

// Takes out the header that holds the placeholder of the user's login, and returns the name that came with that.
std::optional<std::string> take_login_placeholder(net::MessageHead& head) {
  std::optional<std::string> name;
  std::erase_if(head.headers, [&](const net::Header& header) {
    if (lower(header.name) != "authorization" || !header.value.starts_with("Basic ")) return false;
    const std::string pair = from_base64(header.value.substr(6)).value_or("");
    if (pair.substr(pair.find(':') + 1) != git::kLoginPlaceholder) return false;
    name = pair.substr(0, pair.find(':'));
    if (*name == git::kLoginUser) name->clear();
    return true;
  });
  return name;
}

bool has_header(const net::MessageHead& head, std::string_view name) {
  return std::ranges::any_of(head.headers, [&](const net::Header& header) { return lower(header.name) == name; });
}

// The owner of any other login might be shown what is asked with it.
bool has_only_login(const net::MessageHead& head, const Credential& login) {
  const auto is_other = [&](const net::Header& header) {
    return lower(header.name) == "authorization" &&
           (header.value.substr(header.value.find(' ') + 1) != login.placeholder() ||
            !is_one_of(lower(header.value.substr(0, header.value.find(' '))), "token bearer"));
  };
  return !has_header(head, "cookie") && std::ranges::none_of(head.headers, is_other);
}

std::string authorization_line(const std::string& login) { return "Authorization: Basic " + to_base64(login) + "\r\n"; }

}  // namespace

Result<void> Interception::begin_exchange(net::MessageHead head) {
  TRY_SET(const bool is_for_model, begin_model_exchange(head));
  if (is_for_model) return {};
  std::optional<std::string> login_name =
      is_gits_ && proxy_.git_->lends_logins ? take_login_placeholder(head) : std::nullopt;
  TRY_SET(Rewritten rewritten, rewrite_request(head, to_, credentials_, scheme_));
  const Url url = *rewritten.request.url;
  TRY_SET(std::optional<git::HttpStep> step, git::read_http_step(head, url));
  if (login_name && !step) return invalid("the user's login for git goes only with a fetch or a push");

  // With nothing of ours to put in, it is judged as the tunnel that it is.
  ProxyRequest request = credentials_.empty() ? tunnel_ : std::move(rewritten.request);
  request.is_host_port = tunnel_.is_host_port;
  const bool uses_login = login_name || (has_github_login() && !request.inspected->secrets.empty());
  if (step) {
    GitOperation operation = proxy_.git_->operation(step->kind, step->repository.text(), uses_login);
    if (uses_login || step->kind == GitOperation::Kind::push || !operation.remote.empty())
      request.git = std::move(operation);
  }
  exchange_ = std::make_unique<Exchange>(
      Exchange{std::move(head), std::move(request), rewritten.expects_continue, std::move(rewritten.head)});
  Exchange& exchange = *exchange_;
  exchange.is_for_github =
      !step && !credentials_.empty() &&
      (has_github_login() || to_.host.text() == "api.github.com" || url.target.starts_with("/api/v3/repos/"));
  if (step ? step->has_commands : exchange.is_for_github) exchange.body.emplace();
  exchange.step = std::move(step);
  exchange.login_name = std::move(login_name);
  return {};
}

void Interception::read_for_github() {
  Exchange& exchange = *exchange_;
  const Url& url = *exchange.request.url;
  const bool is_graphql = git::is_graphql(url);
  if (!request_reader_->is_done()) {
    if (is_graphql && exchange.body->size() > kMaxQueryBytes)
      return refuse(413, End::refused, "the query is too large to judge");
    if (is_graphql || (has_github_login() && exchange.body->size() <= kMaxInputBytes)) return;
  }
  git::ApiEffect effect = git::effect_of(exchange.head.method, url, *exchange.body);
  Inspected& seen = *exchange.request.inspected;
  seen.changes = effect.changes && has_github_login();
  if (has_github_login() && !seen.secrets.empty() && has_only_login(exchange.head, credentials_.front()))
    seen.github = read_github_request();
  exchange.body.reset();
  if (effect.push) {
    exchange.request.git = proxy_.git_->operation(GitOperation::Kind::push, effect.push->repository, false);
    exchange.request.git->updates = std::move(effect.push->updates);
  }
  when_labelled(bound(&Interception::judge));
}

GitHubRequest Interception::read_github_request() {
  Exchange& exchange = *exchange_;
  const Inspected& seen = *exchange.request.inspected;
  if (!request_reader_->is_done() || exchange.body->size() > kMaxInputBytes ||
      !seen.content_type.starts_with("application/json") || has_header(exchange.head, "content-encoding"))
    return {};
  Json body = Json::parse(*exchange.body).value_or(Json());
  if (!is_one_of(exchange.request.url->target, "/graphql /api/graphql"))
    return {.input = seen.changes ? std::move(body) : Json()};
  exchange.query = git::GraphQl::read(body);
  return exchange.query && exchange.query->is_mutation ? proxy_.github_nodes_.describe(to_, *exchange.query)
                                                       : GitHubRequest();
}

void Interception::read_for_decision() {
  Exchange& exchange = *exchange_;
  if (exchange.is_refresh) return read_refresh();
  if (exchange.is_for_github) return read_for_github();
  Result<std::optional<git::PushCommands>> commands = git::read_push_commands(*exchange.body);
  if (!commands) return refuse(400, End::refused, commands.error().message);
  // Ahead of a large push, git tries the server with no commands. Nothing may follow those.
  const bool is_whole = *commands && !(*commands)->updates.empty();
  if (!is_whole && !request_reader_->is_done() && (!*commands || *exchange.body == git::kFlush)) return;
  if (!is_whole && *exchange.body != git::kFlush) return refuse(400, End::refused, "the push has no whole commands");
  exchange.body.reset();
  if (!is_whole) return when_labelled(bound(&Interception::judge));
  exchange.commands = std::move(**commands);
  classify(exchange.commands->updates, 0, bound(&Interception::classified));
}

void Interception::classified(std::vector<RefUpdate> updates, bool moves_branch) {
  GitOperation& push = *exchange_->request.git;
  push.updates = std::move(updates);
  push.has_options = exchange_->commands->has_options();
  push.begun = std::exchange(begun_, {});
  // Only a fetch is told where HEAD points. It is asked under the decision that let this push list the references.
  const bool may_ask = standing_ && standing_->epoch == proxy_.epoch_ && standing_->request.git &&
                       standing_->request.git->repository == push.repository;
  if (!moves_branch || !may_ask) return when_labelled(bound(&Interception::judge));
  drop_server();
  question_ = std::make_unique<Question>();
  timer_.set(kQuestionTimeout, bound(&Interception::judge_push));
  dialling_ = dial(proxy_.loop_, to_, standing_->decision, true, bound(&Interception::ask_default_branch));
}

void Interception::ask_default_branch(Dialled dialled) {
  if (!dialled.stream) return judge_push();
  Result<std::shared_ptr<net::TlsStream>> server = net::TlsStream::connect(
      proxy_.loop_, {std::move(dialled.stream), std::move(dialled.early), bound(&Interception::send_question)},
      to_.host, authorities());
  if (!server) return judge_push();
  question_->server = std::move(*server);
  const auto ended = bound(&Interception::judge_push);
  question_->server->start({.data = bound(&Interception::read_answer), .end = ended, .broken = ended});
}

// With whatever authorizes the push itself.
void Interception::send_question() {
  const std::string& outgoing = exchange_->outgoing;
  std::string question =
      fmt::format("GET {}/info/refs?service=git-upload-pack HTTP/1.1\r\nUser-Agent: git/interlock\r\n",
                  exchange_->step->repository.target);
  for (const std::string_view line : split(std::string_view(outgoing).substr(0, outgoing.find("\r\n\r\n") + 1), '\n')) {
    if (is_one_of(lower(line.substr(0, line.find(':'))), "host authorization")) (question += line) += '\n';
  }
  if (exchange_->login_name && login_ && login_->repository == exchange_->step->repository)
    question += authorization_line(login_->value);
  question_->server->write(question + "Connection: close\r\n\r\n");
}

void Interception::read_answer(std::string_view bytes) {
  const Result<std::string> body = question_->answer.body_in(bytes);
  if (body) question_->advertisement.read(*body);
  if (!body || !question_->advertisement.default_branch().empty()) judge_push();
}

void Interception::judge_push() {
  const std::unique_ptr<Question> question = std::move(question_);
  timer_.cancel();
  dialling_.reset();
  if (question->server) question->server->close();
  exchange_->request.git->default_branch = question->advertisement.default_branch();
  when_labelled(bound(&Interception::judge));
}

// A fetch is several requests, and one decision does for them all. So a person is asked about it once.
bool Interception::stands() const {
  const std::optional<GitOperation>& operation = exchange_->request.git;
  return credentials_.empty() && exchange_->request.model == ModelUse::none && standing_ &&
         standing_->epoch == proxy_.epoch_ && standing_->request.git == operation &&
         (!operation || operation->updates.empty());
}

bool Interception::put_login_in() {
  Exchange& exchange = *exchange_;
  if (!exchange.login_name) return true;
  if (login_ && login_->repository == exchange.step->repository && login_->name == *exchange.login_name) {
    exchange.outgoing.insert(exchange.outgoing.find("\r\n") + 2, authorization_line(login_->value));
    return true;
  }
  drop_server();  // which might hang up meanwhile
  in_background<std::string>([host = proxy_.git_, repository = exchange.step->repository,
                              name = *exchange.login_name] { return git::login_for(host->settings, repository, name); },
                             bound(&Interception::took_login));
  return false;
}

void Interception::took_login(Result<std::string> value) {
  if (!value) return refuse(403, End::unreachable, value.error().message);
  login_ = {exchange_->step->repository, *exchange_->login_name, std::move(*value)};
  mask_also({{"", login_->value}});
  put_login_in();
  reach_server();
}

}  // namespace interlock::sandbox
