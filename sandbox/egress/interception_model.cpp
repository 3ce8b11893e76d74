// What an Interception does for a confined agent's model: it lends the user's key or login, and refreshes that login.

#include "model/profile/tokens.h"
#include "sandbox/egress/interception.h"

namespace interlock::sandbox {

constexpr size_t kMaxRefreshBytes = 64 << 10;

Credentials Interception::held_for(const ModelEndpoint& endpoint) const {
  Credentials held = credentials_;
  for (const auto& [name, value] : endpoint.keys) {
    if (std::ranges::count(held, name, &Credential::name) == 0) held.push_back({name, value, to_});
  }
  if (endpoint.uses_login && model_->login) {
    if (const Result<std::string> token = model_->login->token(kAccessToken))
      held.push_back({std::string(kAccessToken), *token, to_});
  }
  for (const Credential& login : endpoint.uses_github_login ? proxy_.github_logins() : Credentials()) {
    if (login.to.host.text() == "api.github.com") held.push_back({login.name, login.value, to_});
  }
  return held;
}

Result<bool> Interception::begin_model_exchange(net::MessageHead& head) {
  if (!model_) return false;
  TRY_SET(Rewritten rewritten, rewrite_request(head, to_, {}, scheme_));
  const Url url = *rewritten.request.url;
  const std::optional<ModelEndpoint> endpoint = model_->access.endpoint_for(url);
  const bool is_refresh = model_->access.is_refresh(url) && head.method == "POST";
  if (!endpoint && !is_refresh && model_->access.is_shared(to_)) return false;

  const Credentials held = endpoint && !is_refresh ? held_for(*endpoint) : Credentials();
  const ModelUse use = endpoint || is_refresh ? identify_request(head, url, held) : ModelUse::stray;
  TRY_SET(rewritten, rewrite_request(head, to_, use == ModelUse::own ? held : Credentials(), scheme_));
  rewritten.request.model = use;
  rewritten.request.inspected->read_only =
      rewritten.request.inspected->read_only && !held.empty() && use == ModelUse::own;
  mask_also(held);
  exchange_ = std::make_unique<Exchange>(
      Exchange{std::move(head), std::move(rewritten.request), rewritten.expects_continue, std::move(rewritten.head)});
  exchange_->is_refresh = is_refresh && use == ModelUse::own;
  if (exchange_->is_refresh) exchange_->body.emplace();
  return true;
}

void Interception::read_refresh() {
  Exchange& exchange = *exchange_;
  if (exchange.body->size() > kMaxRefreshBytes) return refuse(413, End::refused, "the request for tokens is too large");
  if (!request_reader_->is_done()) return;
  const Result<std::string> token = model_->login->token(kRefreshToken);
  if (!token) return refuse(401, End::refused, token.error().message);
  const std::optional<std::string> body = with_refresh_token(*std::exchange(exchange.body, {}), *token);
  exchange.refresh_token = *token;
  exchange.head.length = body.value_or("").size();
  exchange.outgoing = rewrite_request(exchange.head, to_, {}, scheme_)->head + body.value_or("");
  exchange.request.inspected->secrets = {std::string(kRefreshToken)};
  if (!body) exchange.request.model = ModelUse::foreign;
  mask_also({{"", *token}});
  when_labelled(bound(&Interception::judge));
}

void Interception::send_refresh() {
  exchange_->traffic.sent = exchange_->outgoing.size();
  refresh_login(proxy_.loop_,
                {*model_->login, *exchange_->request.url, *exchange_->decision, authorities(),
                 std::exchange(exchange_->outgoing, ""), exchange_->refresh_token},
                bound(&Interception::refreshed));
}

void Interception::refreshed(Result<RefreshAnswer> answer) {
  if (!answer) return server_failed(answer.error().message);
  exchange_->traffic.received = answer->body.size();
  client_->write(fmt::format("{}Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                             net::status_line(answer->status), answer->body.size()));
  client_->write(masker_.pass(answer->body));
  client_->write(masker_.finish());
  end_exchange(End::closed, "");
  close();
}

}  // namespace interlock::sandbox
