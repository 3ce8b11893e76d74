#include "engine/tools/mirrors.h"

#include "base/text/path.h"
#include "engine/tools/settings_text.h"
#include "rules/secrets/detect.h"

namespace interlock::engine {
namespace {

constexpr std::string_view kCopies = "/etc/interlock/settings";

struct SettingsFiles {
  std::string_view paths;  // absolute, or in the home
  SettingsForm form;
  std::string_view keys;
};

constexpr SettingsFiles kSettingsFiles[] = {
    {".npmrc /etc/npmrc .config/pnpm/rc .yarnrc", SettingsForm::lines, "registry @*:registry"},
    {".yarnrc.yml", SettingsForm::indented, "npmRegistryServer unsafeHttpWhitelist"},
    {".config/pip/pip.conf .pip/pip.conf /etc/pip.conf /etc/xdg/pip/pip.conf", SettingsForm::indented,
     "*.index-url *.extra-index-url *.trusted-host *.index_url *.extra_index_url *.trusted_host"},
    {".config/uv/uv.toml /etc/uv/uv.toml", SettingsForm::lines,
     "index-url extra-index-url index-strategy allow-insecure-host pip.index-url pip.extra-index-url index.name "
     "index.url index.default index.explicit"},
    {".condarc .mambarc .config/conda/.condarc /etc/conda/.condarc", SettingsForm::indented,
     "channels default_channels custom_channels channel_alias channel_priority"},
    {".cargo/config.toml .cargo/config", SettingsForm::lines,
     "source.*.replace-with source.*.registry registries.*.index registries.*.protocol registry.default "
     "net.git-fetch-with-cli"},
    {".config/go/env", SettingsForm::lines, "GOPROXY GOSUMDB GONOPROXY GONOSUMDB GOPRIVATE GOINSECURE GOTOOLCHAIN"},
    {".m2/settings.xml /etc/maven/settings.xml", SettingsForm::xml,
     "*/mirror/id */mirror/url */mirror/mirrorOf */mirror/blocked */profile/id */activation/activeByDefault "
     "*/activeProfile *epository/id *epository/url *epository/*/enabled"},
    {".config/mise/config.toml", SettingsForm::lines, "tools.*"},
};

// A version manager looks for these in each folder from the current one upwards.
constexpr std::string_view kVersionFiles = ".python-version .ruby-version .node-version .nvmrc .tool-versions";

void add_copy(sandbox::Environment& environment, const std::string& path, std::string text) {
  if (text.empty()) return;
  const std::string copy = std::string(kCopies) + path;
  environment.files[copy] = std::move(text);
  environment.links[path] = copy;
}

// Where it is read from, which is not always where it is put.
std::string source_of(const ToolQuery& query, std::string_view path) {
  const auto cargo = query.variables.find("CARGO_HOME");
  if (is_within(path, ".cargo") && cargo != query.variables.end() && cargo->second.starts_with('/'))
    return join_path(cargo->second, file_name(path));
  return query.in_home(path);
}

void add_version_files(Disk& disk, const ToolQuery& query, sandbox::Environment& environment) {
  Strings folders = {query.home};
  for (std::string above = query.workspace; above != "/";) {
    above = parent_path(above);
    add_once(folders, above);
  }
  for (const std::string& folder : folders) {
    for (const std::string_view name : split(kVersionFiles, ' ')) {
      const std::string path = join_path(folder, name);
      const std::optional<Disk::Route> route = disk.follow(path);
      // No keys limit what is copied, and a command in some workspace may have linked the name to a file with a token.
      if (route && route->end.ends_with(name.substr(1)))
        add_copy(environment, path, keep_settings(disk.read(path), SettingsForm::versions, ""));
    }
  }
}

}  // namespace

sandbox::Environment find_mirrors(Disk& disk, const ToolQuery& query) {
  sandbox::Environment environment;
  for (const SettingsFiles& files : kSettingsFiles) {
    for (const std::string_view path : split(files.paths, ' ')) {
      add_copy(environment, join_path(query.home, path),
               keep_settings(disk.read(source_of(query, path)), files.form, files.keys));
    }
  }
  add_version_files(disk, query, environment);
  for (const auto& [name, value] : query.variables) {
    // Without these, caches and settings are in the sandbox's own home.
    if (is_one_of(name, "PATH CARGO_HOME XDG_CONFIG_HOME")) continue;
    environment.variables[name] = contains(value, "://") ? rules::mask(value, rules::find_secrets(value)) : value;
  }
  // mise asks before it trusts a project's settings, which in here can do no more than any command.
  environment.variables["MISE_TRUSTED_CONFIG_PATHS"] = query.workspace;
  return environment;
}

}  // namespace interlock::engine
