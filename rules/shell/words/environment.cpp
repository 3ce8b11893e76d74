#include "rules/shell/words/environment.h"

namespace interlock::rules::shell {
namespace {

// All in lower case. The first list that matches decides.
constexpr std::string_view kHarmless =
    "no_proxy git_author_* git_committer_* git_terminal_prompt git_optional_locks git_merge_autoedit "
    "git_lfs_skip_smudge "
    "npm_config_loglevel npm_config_yes npm_config_fund npm_config_audit npm_config_progress";
constexpr std::string_view kRelays =
    "*_proxy goproxy pip_*index_url pip_find_links uv_*index_url uv_index uv_default_index npm_config_registry "
    "yarn_registry yarn_npm_registry_server cargo_registries_*_index docker_host gh_host pghost pghostaddr mysql_host "
    "aws_endpoint_url* vault_addr";
constexpr std::string_view kHelpers =
    "pager *_pager manpager editor *_editor visual browser git_ssh git_ssh_command git_external_diff git_proxy_command "
    "*_askpass rsync_rsh prompt_command";
// In the case that programs look for, so that a script's own $path or $env is left alone.
constexpr std::string_view kAltering =
    "PATH HOME SHELL ENV BASH_ENV BASH_FUNC_* BASH_ALIASES BASH_CMDS BASHOPTS SHELLOPTS EXECIGNORE PS0 PS4 ZDOTDIR "
    "LD_* "
    "DYLD_* GCONV_PATH GLIBC_TUNABLES HOSTALIASES RES_OPTIONS XDG_CONFIG_* GIT_* LESSOPEN LESSCLOSE PYTHONPATH "
    "PYTHONHOME "
    "PYTHONSTARTUP PYTHONUSERBASE PYTEST_ADDOPTS PYTEST_PLUGINS NODE_OPTIONS NODE_PATH NODE_EXTRA_CA_CERTS PERL5* "
    "PERLLIB "
    "RUBYOPT RUBYLIB GEM_PATH BUNDLE_GEMFILE CLASSPATH JAVA_HOME *JAVA*_OPTIONS MAVEN_OPTS GRADLE_OPTS MAKEFLAGS "
    "MAKEFILES "
    "GOFLAGS GOROOT RUSTC RUSTC_*WRAPPER CARGO_HOME CARGO_*_RUNNER TAR_OPTIONS ZIPOPT CURL_HOME CURL_CA_BUNDLE WGETRC "
    "SSL_CERT_* SSLKEYLOGFILE OPENSSL_CONF RIPGREP_CONFIG_PATH PIP_CONFIG_FILE NPM_CONFIG_* npm_config_* PSQLRC";

}  // namespace

Influence influence_of(std::string_view variable) {
  const std::string name = lower(variable);
  if (is_among(name, kHarmless)) return Influence::none;
  if (is_among(name, kHelpers) && name != variable) return Influence::helper;
  if (is_among(name, kRelays)) return Influence::relay;
  return is_among(variable, kAltering) ? Influence::alters : Influence::none;
}

bool is_idle_helper(const Field& command) {
  return command.is("") || (command.known() && is_among(command.text, "cat true false : less more /bin/true /bin/cat"));
}

}  // namespace interlock::rules::shell
