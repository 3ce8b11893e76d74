#include "sandbox/pool/provision.h"

#include "sandbox/channel/provision.h"
#include "sandbox/egress/environment.h"

namespace interlock::sandbox {
namespace {

constexpr uid_t kNobody = 65534;

// An image's package manager needs root.
bool stays_root(const User& user, const SandboxSettings& settings) { return user.uid == 0 || !settings.image.empty(); }

Variables usual_variables(const User& user, const SandboxSettings& settings) {
  const std::string name = stays_root(user, settings) ? "root" : user.name;
  return {{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:" + user.home + "/.local/bin"},
          {"HOME", user.home},
          {"USER", name},
          {"LOGNAME", name},
          // Starting bash takes twice as long if it has to look its user up, and to load a whole locale.
          {"SHELL", "/bin/bash"},
          {"LC_CTYPE", "C.UTF-8"},
          {"INTERLOCK_SANDBOX", "1"},
          // The system folders are this session's own.
          {"PIP_BREAK_SYSTEM_PACKAGES", "1"},
          {"PIP_ROOT_USER_ACTION", "ignore"}};
}

Frame file_frame(std::string path, std::string content) {
  return provision_frame(Provision::file, {std::move(path), std::move(content)});
}

std::vector<Frame> account_frames(const User& user, const SandboxSettings& settings) {
  std::string users = fmt::format("root:x:0:0::{}:/bin/bash\n", stays_root(user, settings) ? user.home : "/root");
  std::string groups = "root:x:0:\n";
  std::vector<Frame> frames;
  if (!stays_root(user, settings)) {
    users += fmt::format("{}:x:{}:{}::{}:/bin/bash\n", user.name, user.uid, user.gid, user.home);
    if (user.gid != 0 && user.gid != kNobody) groups += fmt::format("{}:x:{}:\n", user.name, user.gid);
    frames.push_back(provision_frame(Provision::user, {std::to_string(user.uid), std::to_string(user.gid)}));
  }
  // Every other user's files seem to be this one's.
  if (stays_root(user, settings) || user.uid != kNobody)
    users += fmt::format("nobody:x:{0}:{0}::/:/bin/false\n", kNobody);
  frames.push_back(file_frame("/etc/passwd", users));
  frames.push_back(file_frame("/etc/group", groups + fmt::format("nogroup:x:{}:\n", kNobody)));
  return frames;
}

}  // namespace

std::vector<Frame> environment_frames(const User& user, const SandboxSettings& settings, Environment proxy,
                                      Environment tools) {
  Environment environment{settings.environment};
  for (const auto& [name, value] : proxy.variables) {
    if (!is_proxy_variable(name)) environment.variables[name] = value;  // a secret's placeholder
  }
  environment.merge(std::move(proxy));
  environment.merge(std::move(tools));
  environment.merge({usual_variables(user, settings)});
  Strings entries;
  for (const auto& [name, value] : environment.variables) entries.push_back(fmt::format("{}={}", name, value));
  std::vector<Frame> frames = {Frame::of(Message::environment, 0, entries)};
  for (const auto& [path, content] : environment.files) frames.push_back(file_frame(path, content));
  for (const auto& [path, content] : environment.settings)
    frames.push_back(provision_frame(Provision::setting, {path, content}));
  for (const auto& [path, content] : environment.state)
    frames.push_back(provision_frame(Provision::state, {path, content}));
  for (const auto& [path, target] : environment.links)
    frames.push_back(provision_frame(Provision::link, {path, target}));
  for (const std::string& path : environment.layers) frames.push_back(provision_frame(Provision::layer, {path}));
  for (const std::string& path : environment.sealed) frames.push_back(provision_frame(Provision::seal, {path}));
  return frames;
}

bool is_reserved_variable(const std::string& name) {
  return usual_variables({}, {}).contains(name) || is_proxy_variable(name) || name.starts_with("LD_") ||
         name == "TERM" || name == "PWD";
}

std::vector<Frame> boot_frames(const User& user, const SandboxSettings& settings, std::vector<Mount> mounts) {
  std::vector<Frame> frames = account_frames(user, settings);
  frames.insert(
      frames.end(),
      {file_frame(user.home + "/", ""), file_frame("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
       // apt would switch to a user of its own, and chromium make namespaces, which commands cannot do.
       file_frame("/etc/apt/apt.conf.d/99interlock", "APT::Sandbox::User \"root\";\n"),
       file_frame("/etc/chromium.d/interlock", "export CHROMIUM_FLAGS=\"$CHROMIUM_FLAGS --no-sandbox\"\n")});
  // One that lies within another goes on top of it, and the workspace on top of one with the same path.
  std::ranges::sort(mounts, {}, [](const Mount& mount) { return std::pair(mount.path, mount.slot == 0); });
  for (const Mount& mount : mounts) {
    if (mount.is_home) frames.push_back(provision_frame(Provision::home, {mount.path}));
    frames.push_back(Frame::of(Message::mount, mount.slot, {mount.path}));
  }
  return frames;
}

}  // namespace interlock::sandbox
