// No error here quotes a parameter, since a value may have been put in the wrong one.

#include "api/operator/methods.h"
#include "base/os/diagnostics.h"
#include "sandbox/filters/rewrite.h"
#include "sandbox/pool/provision.h"

namespace interlock::api {
namespace {

// A shorter one would be masked wherever it happened to occur.
constexpr size_t kMinSecretBytes = 8;
constexpr size_t kMaxSecretBytes = 8192;
constexpr size_t kMaxSecretNameBytes = 64;
constexpr size_t kMaxSecretHeaders = 8;
constexpr size_t kMaxAuthorityBytes = 64 << 10;

Result<void> check_secret_name(const std::string& name, const std::string& value) {
  const auto in_variable = [](char c) { return is_alnum(c) || c == '_'; };
  if (name.empty() || name.size() > kMaxSecretNameBytes || is_digit(name[0]) || !std::ranges::all_of(name, in_variable))
    return invalid("a secret's name is that of a variable, such as GITHUB_TOKEN: up to {} letters, digits and _",
                   kMaxSecretNameBytes);
  if (contains(name, value) || !rules::find_secrets(name).empty())
    return invalid("that name looks like a secret itself, and would stay in the log; give one such as GITHUB_TOKEN");
  if (sandbox::is_reserved_variable(name))
    return invalid("sandboxes need that variable themselves; choose another name");
  return {};
}

Result<void> check_secret_value(const std::string& value) {
  if (value.size() < kMinSecretBytes || value.size() > kMaxSecretBytes)
    return invalid("a value is {} to {} bytes", kMinSecretBytes, kMaxSecretBytes);
  if (value.find_first_of("\r\n") != value.npos)
    return invalid("the value has several lines, and a header holds one; give the token or password alone");
  if (!std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; }))
    return invalid("the value has a character that is not printable ASCII, perhaps an invisible one from pasting");
  if (trim(value) != value) return invalid("the value starts or ends with a space, which a header would lose");
  if (value.starts_with("interlock-") && value.ends_with("-placeholder"))
    return invalid("that is a placeholder; give the real value, from outside any sandbox");
  return {};
}

Result<Endpoint> secret_destination(std::string_view text) {
  text = trim(text);
  if (contains(text, '*')) return invalid("a secret goes to one host, so its destination cannot have a *");
  const Result<Url> url = Url::parse(has_scheme(text) ? std::string(text) : "https://" + std::string(text));
  if (!url) return invalid("write the destination as HOST or HOST:PORT, such as api.example");
  if (url->scheme != "https") return invalid("a secret is sent over HTTPS alone; give the host, or an https:// URL");
  if (url->target != "/")
    return invalid("a destination is a host, without a path; a rule with `secret` and `path` can narrow it");
  if (url->endpoint.host.is_loopback())
    return invalid("a sandbox has a loopback of its own; give the server a name in `routes` under [network]");
  return url->endpoint;
}

Result<sandbox::Credential> read_credential(Fields& fields) {
  sandbox::Credential credential{.name = fields.text("name", required), .value = fields.text("value", required)};
  const std::string to = fields.text("to", required);
  const std::string authorities = fields.text("ca", optional);
  const Strings headers = fields.texts("headers");
  credential.read_only = fields.flag("read_only");
  TRY(fields.finish());
  TRY(check_secret_value(credential.value));
  TRY(check_secret_name(credential.name, credential.value));
  TRY_SET(credential.to, secret_destination(to));
  if (headers.size() > kMaxSecretHeaders) return invalid("a secret can go in at most {} headers", kMaxSecretHeaders);
  for (const std::string& header : headers) {
    if (header.size() > kMaxSecretNameBytes || !sandbox::can_carry_secret(trim(header)))
      return invalid("give the name alone of a header that can hold a credential, such as X-Vault-Token");
    add_once(credential.headers, lower(trim(header)));
  }
  if (contains(lower(to + " " + join(headers, " ")), lower(credential.value)))
    return invalid("the destination or a header's name holds the value, and would stay in the log");
  if (!fields.has("ca")) return credential;
  if (authorities.size() > kMaxAuthorityBytes)
    return invalid("the file of authorities is over {} bytes; give the server's own alone", kMaxAuthorityBytes);
  const Result<std::string> certificates = net::certificates_in(authorities);
  if (!certificates) return invalid("the file of authorities will not do: {}", certificates.error().message);
  credential.authorities = *certificates;
  return credential;
}

// The answer waits until the value that has gone, if any, cannot be recovered.
Result<void> change_secret(engine::Journal& journal, OperatorRequest& request,
                           const engine::OperatorApi::Work<Json>& work) {
  const auto destroy_old_key = [&journal, reply = request.reply](const Json& done) {
    const auto destroy = [index = done["record"].integer()](Store& store) {
      return store.log.destroy_retired_keys(index);
    };
    journal.commit<void>(destroy, [done, reply](const Result<void>& destroyed) {
      if (destroyed) return reply(done);
      reply(unavailable("the change is made, but an old value's key stays until the next change or start: {}",
                        destroyed.error().message));
    });
  };
  return request.change_then<Json>("administer", work, engine::then(request.reply, destroy_old_key));
}

Result<void> set_secret(engine::Journal& journal, OperatorRequest& request) {
  const auto find_agent = request.agent();
  TRY_SET(const sandbox::Credential credential, read_credential(request.fields));
  return change_secret(journal, request, [find_agent, credential](Store& store, const Approver& by) -> Result<Json> {
    TRY_SET(const AgentId agent, find_agent(store));
    return store.secrets.set(agent, credential, by.name);
  });
}

Result<void> remove_secret(engine::Journal& journal, OperatorRequest& request) {
  const auto find_agent = request.agent();
  const std::string name = request.fields.name("name", required);
  return change_secret(journal, request, [find_agent, name](Store& store, const Approver& by) -> Result<Json> {
    TRY_SET(const AgentId agent, find_agent(store));
    return store.secrets.remove(agent, name, by.name);
  });
}

}  // namespace

void add_secret_methods(OperatorMethods& methods, engine::Journal& journal) {
  const auto destroy_left_over = [](Store& store) { return store.log.destroy_retired_keys(store.log.size()); };
  journal.commit<void>(destroy_left_over, [](const Result<void>& done) {
    if (!done) diagnose(Severity::error, "secrets", done.error().message);
  });
  methods["secrets.set"] = [&journal](OperatorRequest& r) { return set_secret(journal, r); };
  methods["secrets.remove"] = [&journal](OperatorRequest& r) { return remove_secret(journal, r); };
  methods["secrets.list"] = [](OperatorRequest& r) {
    return r.change(kAnyRole, [](Store& store, const Approver&) { return store.secrets.list(); });
  };
}

}  // namespace interlock::api
