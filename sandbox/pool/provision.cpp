#include "sandbox/pool/provision.h"


#include "base/os/files.h"

namespace interlock::sandbox {
namespace {

using Variables = std::map<std::string, std::string>;

constexpr const char* kAuthorityFile = "/etc/interlock-ca/authority.pem";
constexpr const char* kBundleFile = "/etc/interlock-ca/bundle.pem";

Variables usual_variables(const User& user) {
  const std::string proxy = fmt::format("http://127.0.0.1:{}", kProxyPort);
  const std::string direct = "localhost,127.0.0.1,::1";
  return {{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:" + user.home + "/.local/bin"},
          {"HOME", user.home},
          {"USER", "root"},
          // Starting bash takes twice as long if it has to look its user up, and to load a whole locale.
          {"SHELL", "/bin/bash"},
          {"LC_CTYPE", "C.UTF-8"},
          {"INTERLOCK_SANDBOX", "1"},
          {"http_proxy", proxy},
          {"https_proxy", proxy},
          {"all_proxy", proxy},
          {"no_proxy", direct},
          {"HTTP_PROXY", proxy},
          {"HTTPS_PROXY", proxy},
          {"ALL_PROXY", proxy},
          {"NO_PROXY", direct},
          {"NODE_USE_ENV_PROXY", "1"},
          // The system folders are this session's own.
          {"PIP_BREAK_SYSTEM_PACKAGES", "1"},
          {"PIP_ROOT_USER_ACTION", "ignore"}};
}

// Most programs take one file in place of the system's, so that one has the system's authorities too.
Variables trust_variables() {
  Variables variables = {{"NODE_EXTRA_CA_CERTS", kAuthorityFile}};
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT",
                           "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO"}) {
    variables[name] = kBundleFile;
  }
  return variables;
}

std::string system_authorities() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"}) {
    if (const Result<std::string> text = read_file(path, 8 << 20)) return *text + "\n";
  }
  return "";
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
    configure(section + ".helper", fmt::format("!echo password={} #", credential.placeholder()));
  }
  if (!served.empty()) variables["GIT_CONFIG_COUNT"] = std::to_string(served.size() * 2);
  return variables;
}

Frame environment(const User& user, const SandboxSettings& settings, const Credentials& credentials) {
  // A merge keeps what is there already.
  Variables variables;
  for (const Credential& credential : credentials) variables[credential.name] = credential.placeholder();
  variables.merge(Variables(settings.environment));
  variables.merge(usual_variables(user));
  if (!credentials.empty()) variables.merge(trust_variables());
  if (!variables.contains("GIT_CONFIG_COUNT")) variables.merge(git_logins(credentials));
  Strings entries;
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return Frame::of(Message::environment, 0, entries);
}

Frame file_frame(std::string path, std::string content) {
  return Frame::of(Message::file, 0, {std::move(path), std::move(content)});
}

}  // namespace

std::vector<Frame> environment_frames(const User& user, const SandboxSettings& settings, const AgentSecrets& secrets) {
  const Frame variables = environment(user, settings, secrets.credentials);
  if (secrets.credentials.empty()) return {variables};
  const std::string& authority = secrets.authority.certificate;
  return {variables, file_frame(kAuthorityFile, authority), file_frame(kBundleFile, system_authorities() + authority)};
}

bool is_reserved_variable(const std::string& name) {
  return usual_variables({}).contains(name) || trust_variables().contains(name) || name.starts_with("GIT_CONFIG") ||
         name.starts_with("LD_") || name == "TERM" || name == "PWD";
}

std::vector<Frame> system_files(const User& user, const std::string& git_identity) {
  return {file_frame(user.home + "/.gitconfig", "[user]\n" + git_identity + "\n"),
          file_frame("/etc/passwd",
                     fmt::format("root:x:0:0::{}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n", user.home)),
          file_frame("/etc/group", "root:x:0:\nnogroup:x:65534:\n"),
          file_frame("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
          // apt would switch to a user of its own, which commands cannot do.
          file_frame("/etc/apt/apt.conf.d/99interlock", "APT::Sandbox::User \"root\";\n")};
}

}  // namespace interlock::sandbox
