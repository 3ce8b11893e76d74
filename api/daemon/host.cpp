#include "api/daemon/host.h"

#include <grp.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "base/os/diagnostics.h"
#include "net/http/http_server.h"

namespace interlock::api {

void prepare_process() {
  ::umask(077);
  // A client that vanishes and a file-size limit are errors to handle, not reasons to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

Result<void> protect(const Home& home, mode_t mode) {
  if (::chmod(home.path.c_str(), mode) != 0) return system_failure("protect", home.path);
  return {};
}

Result<void> prepare_home(const Home& home) {
  TRY(make_folders(home.path));
  struct stat status{};
  if (::stat(home.path.c_str(), &status) != 0) return system_failure("use", home.path);
  if (status.st_uid != ::geteuid() || (status.st_mode & S_ISVTX) != 0) {
    return unavailable("{} is not this user's own folder; choose one that is with --home", home.path);
  }
  // Others keep their way through for now, since a daemon that they use may have this home.
  return protect(home, (status.st_mode & 011) | 0700);
}

Result<std::optional<gid_t>> find_group(const std::string& name) {
  if (name.empty()) return std::optional<gid_t>();
  const group* entry = ::getgrnam(name.c_str());
  if (entry == nullptr) return invalid("there is no group \"{}\"", name);
  return std::optional(entry->gr_gid);
}

Result<Fd> listen_for_metrics(const std::string& address) {
  if (address.empty()) return Fd();
  TRY_SET(const Endpoint endpoint, Endpoint::parse(address));
  Result<net::ListeningSocket> listening = net::listen_tcp(endpoint);
  if (!listening) return unavailable("{}; choose another address with --metrics", listening.error().message);
  diagnose(Severity::info, "metrics", fmt::format("metrics are at http://{}/metrics", listening->endpoint.text()));
  return std::move(listening->socket);
}

}  // namespace interlock::api
