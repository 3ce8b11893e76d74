#include "model/settings/tool_variables.h"

#include "base/os/process.h"

namespace interlock {
namespace {

// None of these carries code or options for a program, as NODE_OPTIONS would.
constexpr std::string_view kToolVariables =
    "PATH XDG_CONFIG_HOME XDG_DATA_HOME "
    "PYENV_ROOT PYENV_VERSION VIRTUAL_ENV PIPX_HOME UV_PYTHON UV_PYTHON_INSTALL_DIR UV_TOOL_DIR "
    "CONDA_PREFIX CONDA_DEFAULT_ENV CONDA_EXE MAMBA_ROOT_PREFIX MAMBA_EXE "
    "NVM_DIR NVM_BIN VOLTA_HOME PNPM_HOME RBENV_ROOT RBENV_VERSION RUSTUP_HOME RUSTUP_TOOLCHAIN CARGO_HOME "
    "GOROOT GOTOOLCHAIN JAVA_HOME MAVEN_HOME M2_HOME GRADLE_HOME SDKMAN_DIR "
    "MISE_DATA_DIR MISE_*_VERSION ASDF_DIR ASDF_DATA_DIR ASDF_*_VERSION "
    "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL "
    "CONDA_CHANNELS CONDA_CHANNEL_ALIAS "
    "npm_config_registry NPM_CONFIG_REGISTRY YARN_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY "
    "GOPROXY GOSUMDB GONOPROXY GONOSUMDB GOPRIVATE GOINSECURE CARGO_REGISTRIES_*_INDEX RUSTUP_DIST_SERVER";

// HOST or HOST:PORT, and not the start of USER:PASSWORD.
bool is_address(std::string_view text) {
  text.remove_prefix(text.rfind('@') + 1);
  return !contains(text, ':') || parse_count(text.substr(text.rfind(':') + 1)).has_value();
}

// `url` starts after "://".
std::string without_secrets(std::string_view url) {
  // A password may hold any character, so it is taken to end at the last @ that does not start one of npm's scopes.
  for (size_t at = url.rfind('@'); at != url.npos && at > 0; at = url.rfind('@', at - 1)) {
    if (url[at - 1] == '/' && is_address(url.substr(0, url.find('/')))) continue;
    url.remove_prefix(at + 1);
    break;
  }
  std::string kept(url.substr(0, url.find_first_of("?#")));
  if (const size_t token = kept.find("/t/"); token != kept.npos) kept.erase(token, kept.find('/', token + 3) - token);
  return kept;
}

}  // namespace

bool is_tool_variable(std::string_view name) {
  const auto is_plain = [](char c) { return is_alnum(c) || c == '_'; };
  return std::ranges::all_of(name, is_plain) &&
         std::ranges::any_of(split(kToolVariables, ' '), [&](auto one) { return matches_wildcard(one, name); });
}

ToolVariables tool_variables(const Strings& environment) {
  ToolVariables variables;
  for (const std::string& entry : environment) {
    const size_t equals = entry.find('=');
    if (equals != entry.npos && is_tool_variable(entry.substr(0, equals)) && is_utf8(entry))
      variables[entry.substr(0, equals)] = without_url_secrets(entry.substr(equals + 1));
  }
  return variables;
}

Json own_tool_variables() {
  Json variables = Json::object();
  for (const auto& [name, value] : tool_variables(own_environment())) variables.set(name, value);
  return variables;
}

std::string without_url_secrets(std::string_view text) {
  std::string kept;
  for (size_t mark = text.find("://"); mark != text.npos; mark = text.find("://")) {
    kept += text.substr(0, mark + 3);
    text.remove_prefix(mark + 3);
    // A comma or a bar parts the URLs of a list, unless it is in a password.
    const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n"));
    const std::string_view own = word.substr(0, word.find("://"));
    const size_t at = own.rfind('@');
    const std::string_view url = word.substr(0, word.find_first_of(",|\"'", at == own.npos ? 0 : at));
    kept += without_secrets(url);
    text.remove_prefix(url.size());
  }
  return kept += text;
}

}  // namespace interlock
