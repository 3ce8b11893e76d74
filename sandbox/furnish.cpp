#include "sandbox/furnish.h"

#include <fcntl.h>

#include "base/files.h"

namespace interlock::sandbox {
namespace {

// The [user] section of the user's git configuration, without a signing key.
std::string git_identity(const User& user) {
  const ActingAs caller(user.uid);
  std::string identity;
  for (const char* name : {"/.config/git/config", "/.gitconfig"}) {
    const Fd file(::open((user.home + name).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    const std::string text = read_all(file.get(), 1 << 20, name).value_or("");
    bool in_section = false;
    for (std::string_view line : split(text, '\n')) {
      line = trim(line);
      if (line.starts_with('[')) in_section = lower(line) == "[user]";
      const std::string key = lower(trim(line.substr(0, line.find('='))));
      if (in_section && (key == "name" || key == "email") && !contains(line, '\0')) (identity += line) += '\n';
    }
  }
  return "[user]\n" + identity;
}

Frame environment(const User& user, const SandboxSettings& settings) {
  const std::string proxy = fmt::format("http://127.0.0.1:{}", kProxyPort);
  const std::string direct = "localhost,127.0.0.1,::1";
  std::map<std::string, std::string> variables = {
      {"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:" + user.home + "/.local/bin"},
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
  for (const auto& [name, value] : settings.environment) variables[name] = value;
  Strings entries;
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return Frame::of(Message::environment, 0, entries);
}

}  // namespace

std::vector<Frame> furnishings(const User& user, const SandboxSettings& settings) {
  const auto file = [](std::string path, std::string content) {
    return Frame::of(Message::file, 0, {std::move(path), std::move(content)});
  };
  return {environment(user, settings), file(user.home + "/.gitconfig", git_identity(user)),
          file("/etc/passwd", fmt::format("root:x:0:0::{}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n", user.home)),
          file("/etc/group", "root:x:0:\nnogroup:x:65534:\n"),
          file("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
          // apt would switch to a user of its own, which commands cannot do.
          file("/etc/apt/apt.conf.d/99interlock", "APT::Sandbox::User \"root\";\n")};
}

}  // namespace interlock::sandbox
