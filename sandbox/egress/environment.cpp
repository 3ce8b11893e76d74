#include "sandbox/egress/environment.h"

#include "base/os/files.h"
#include "sandbox/channel/network.h"

namespace interlock::sandbox {
namespace {

constexpr const char* kAuthorityFile = "/authority.pem";
constexpr const char* kBundleFile = "/bundle.pem";

Variables proxy_variables() {
  const std::string proxy = fmt::format("http://127.0.0.1:{}", kProxyPort);
  const std::string direct = "localhost,127.0.0.1,::1";
  return {{"http_proxy", proxy}, {"https_proxy", proxy}, {"all_proxy", proxy},
          {"no_proxy", direct},  {"HTTP_PROXY", proxy},  {"HTTPS_PROXY", proxy},
          {"ALL_PROXY", proxy},  {"NO_PROXY", direct},   {"NODE_USE_ENV_PROXY", "1"}};
}

// Most programs take one file in place of the system's, so that one has the system's authorities too.
Variables trust_variables(const std::string& folder) {
  Variables variables = {{"NODE_EXTRA_CA_CERTS", folder + kAuthorityFile}};
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT",
                           "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO"}) {
    variables[name] = folder + kBundleFile;
  }
  return variables;
}

// When a destination asks git for a password, git answers with the placeholder of its first secret.
Variables git_logins(const Credentials& credentials) {
  Variables variables;
  std::vector<Endpoint> served;
  const auto configure = [&](const std::string& key, const std::string& value) {
    const size_t index = variables.size() / 2;
    variables[fmt::format("GIT_CONFIG_KEY_{}", index)] = key;
    variables[fmt::format("GIT_CONFIG_VALUE_{}", index)] = value;
  };
  for (const Credential& credential : credentials) {
    if (includes(served, credential.to) ||
        !(credential.headers.empty() || includes(credential.headers, "authorization")))
      continue;
    served.push_back(credential.to);
    const std::string section = "credential." + Url{"https", credential.to}.text();
    configure(section + ".username", "x-access-token");
    configure(section + ".helper", "");  // in place of the user's own login
    configure(section + ".helper", fmt::format("!echo password={} #", credential.placeholder()));
  }
  if (!served.empty()) variables.emplace("GIT_CONFIG_COUNT", std::to_string(variables.size() / 2));
  return variables;
}

}  // namespace

std::string system_authorities() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"}) {
    if (const Result<std::string> text = read_file(path, 8 << 20)) return *text + "\n";
  }
  return "";
}

Environment proxy_environment(const AgentSecrets& secrets, const AgentSecrets& logins, const std::vector<Url>& models) {
  Environment environment{proxy_variables()};
  for (const Url& model : models) {
    if (model.scheme != "http" || model.endpoint.host.is_loopback()) continue;
    for (const char* name : {"no_proxy", "NO_PROXY"}) environment.variables[name] += "," + model.endpoint.host.text();
  }
  if (secrets.credentials.empty() && logins.credentials.empty() && models.empty()) return environment;
  for (const AgentSecrets* held : {&secrets, &logins}) {
    for (const Credential& one : held->credentials) environment.variables[one.name] = one.placeholder();
  }
  // A file is written only once, so the agent's first secret needs new ones.
  const std::string folder = secrets.credentials.empty() ? "/etc/interlock" : "/etc/interlock-ca";
  const std::string authority = secrets.authority.certificate + logins.authority.certificate;
  static const std::string of_system = system_authorities();
  environment.merge(
      {trust_variables(folder), {{folder + kAuthorityFile, authority}, {folder + kBundleFile, of_system + authority}}});
  environment.merge({git_logins(secrets.credentials)});
  return environment;
}

bool is_proxy_variable(const std::string& name) {
  return proxy_variables().contains(name) || trust_variables("").contains(name) || name.starts_with("GIT_CONFIG");
}

}  // namespace interlock::sandbox
