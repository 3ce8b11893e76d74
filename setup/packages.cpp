#include "setup/packages.h"

#include <list>

#include "base/url/host.h"
#include "setup/capture.h"

namespace interlock::setup {
namespace {

constexpr Millis kProbeTimeout = 10 * kSecond;

struct Probe {
  std::string_view manager;
  std::string_view line;
  std::string_view mark;      // that a line of the answer must have
  bool is_follow_up = false;  // the answer counts only if its first host is in use
};

// Cargo and uv have no command that prints their settings.
constexpr Probe kProbes[] = {
    {"npm", "npm config list --long", "registry ="},
    {"pnpm", "pnpm config get registry", ""},
    {"yarn", "yarn config get registry; yarn config get npmRegistryServer", ""},
    {"pip", "pip config list", "index-url="},
    {"pip", "pip download --help", "Package Index (default"},
    {"pip3", "command -v pip >/dev/null || pip3 config list", "index-url="},
    {"pip3", "command -v pip >/dev/null || pip3 download --help", "Package Index (default"},
    {"python3",
     R"(python3 -c 'from pip._internal.models.index import PyPI as p; print(p.url, "https://" + p.file_storage_domain)')",
     "", true},
    {"uv",
     R"(echo "$UV_DEFAULT_INDEX $UV_INDEX $UV_INDEX_URL $UV_EXTRA_INDEX_URL"
        grep -hsE '^\s*(url|(extra-)?index-url)\s*=' "${XDG_CONFIG_HOME:-$HOME/.config}/uv/uv.toml" /etc/uv/uv.toml)",
     ""},
    {"go", "go env GOPROXY; go env GOSUMDB | sed -n 's|^[^+ ]*[.][^+ ]*$|https://&|p'", ""},
    {"cargo", R"(env | grep '^CARGO_REGISTRIES_.*_INDEX='; cd "${CARGO_HOME:-$HOME/.cargo}" && cat config.toml config)",
     "sparse+"},
    {"gem", "gem sources", ""},
};

// `address` is what follows "SCHEME://".
std::optional<std::string> source_at(std::string_view address) {
  std::string_view authority = address.substr(0, address.find('/'));
  // A password with a slash in it would pass for a host and a path.
  const size_t later = address.find('@', authority.size());
  if (later != address.npos && address[later - 1] != '/') return {};
  if (later != address.npos && contains(authority, ':') && !contains(authority, '.')) return {};
  authority.remove_prefix(authority.rfind('@') + 1);
  const Result<Endpoint> endpoint = Endpoint::parse(authority.substr(0, authority.find_first_of("?#,|)")), 443);
  if (!endpoint || endpoint->host.is_loopback()) return {};
  return endpoint->port == 80 || endpoint->port == 443 ? endpoint->host.text() : endpoint->text();
}

Strings sources_in(std::string_view answer, std::string_view mark) {
  Strings sources;
  for (const std::string_view line : split(answer, '\n')) {
    if (!contains(line, mark) || trim(line).starts_with(';') || trim(line).starts_with('#')) continue;
    for (size_t at = line.find("://"); at != line.npos; at = line.find("://", at + 1)) {
      if (!line.substr(0, at).ends_with("http") && !line.substr(0, at).ends_with("https")) continue;
      std::string_view address = line.substr(at + 3);
      address = address.substr(0, std::min(address.find("://"), address.find_first_of(" \t\r")));
      // A quote or an escaped line end closes the address, but one before an "@" is part of a password.
      address = address.substr(0, address.find_first_of("\"'\\", address.rfind('@') + 1));
      if (const std::optional<std::string> source = source_at(address)) add_once(sources, *source);
    }
  }
  return sources;
}

}  // namespace

PackageSources find_package_sources() {
  // Asking must not make any of them fetch something.
  const Strings quiet = {
      "COLUMNS=1000",          "COREPACK_ENABLE_NETWORK=0",        "GOTOOLCHAIN=local",
      "npm_config_logs_max=0", "npm_config_update_notifier=false", "PIP_DISABLE_PIP_VERSION_CHECK=1"};
  std::list<std::pair<Probe, Capture>> asked;
  for (const Probe& probe : kProbes) {
    if (find_program(probe.manager).empty()) continue;
    // Not in the current folder, where a stranger's project could name a source of its own.
    Result<Capture> capture = Capture::start(std::string(probe.line), "/", "", quiet, kProbeTimeout);
    if (capture) asked.emplace_back(probe, std::move(*capture));
  }
  PackageSources found;
  for (auto& [probe, capture] : asked) {
    const std::string manager(probe.is_follow_up || probe.manager == "pip3" ? "pip" : probe.manager);
    const Captured answer = capture.finish();
    if (!answer.code) add_once(found.silent, manager);
    // Half an address may be a password.
    const Strings sources = answer.code ? sources_in(answer.out, probe.mark) : Strings();
    if (probe.is_follow_up && (sources.empty() || !found.hosts.contains(sources.front()))) continue;
    for (const std::string& source : sources) add_once(found.hosts[source], manager);
  }
  return found;
}

}  // namespace interlock::setup
