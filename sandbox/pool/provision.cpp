#include "sandbox/pool/provision.h"

#include "sandbox/channel/provision.h"
#include "sandbox/egress/environment.h"

namespace interlock::sandbox {
namespace {

Variables usual_variables(const User& user) {
  return {{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:" + user.home + "/.local/bin"},
          {"HOME", user.home},
          {"USER", "root"},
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

}  // namespace

std::vector<Frame> environment_frames(const User& user, const SandboxSettings& settings, Environment proxy,
                                      Environment tools) {
  Environment environment{settings.environment};
  for (const auto& [name, value] : proxy.variables) {
    if (!is_proxy_variable(name)) environment.variables[name] = value;  // a secret's placeholder
  }
  environment.merge(std::move(proxy));
  environment.merge(std::move(tools));
  environment.merge({usual_variables(user)});
  Strings entries;
  for (const auto& [name, value] : environment.variables) entries.push_back(fmt::format("{}={}", name, value));
  std::vector<Frame> frames = {Frame::of(Message::environment, 0, entries)};
  for (const auto& [path, content] : environment.files) frames.push_back(file_frame(path, content));
  return frames;
}

bool is_reserved_variable(const std::string& name) {
  return usual_variables({}).contains(name) || is_proxy_variable(name) || name.starts_with("LD_") || name == "TERM" ||
         name == "PWD";
}

std::vector<Frame> boot_frames(const User& user, const SandboxSettings& /*settings*/, std::vector<Mount> mounts) {
  // Before the mounts, so that none of these files can land in a folder of the host's.
  std::vector<Frame> frames = {
      file_frame(user.home + "/", ""),
      file_frame("/etc/passwd",
                 fmt::format("root:x:0:0::{}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n", user.home)),
      file_frame("/etc/group", "root:x:0:\nnogroup:x:65534:\n"),
      file_frame("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
      // apt would switch to a user of its own, which commands cannot do.
      file_frame("/etc/apt/apt.conf.d/99interlock", "APT::Sandbox::User \"root\";\n")};
  // One that lies within another goes on top of it, and the workspace on top of one with the same path.
  std::ranges::sort(mounts, {}, [](const Mount& mount) { return std::pair(mount.path, mount.slot == 0); });
  for (const Mount& mount : mounts) frames.push_back(Frame::of(Message::mount, mount.slot, {mount.path}));
  return frames;
}

}  // namespace interlock::sandbox
