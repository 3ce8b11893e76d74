#include "sandbox/warden/bundle.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/json/json.h"

namespace interlock::sandbox::warden {
namespace {

constexpr int kOpenFiles = 65536;

// These are init's, and count only inside gVisor.
const Strings kCapabilities = {"CAP_CHOWN",      "CAP_DAC_OVERRIDE", "CAP_FOWNER",           "CAP_FSETID",
                               "CAP_KILL",       "CAP_SETUID",       "CAP_NET_BIND_SERVICE", "CAP_SYS_ADMIN",
                               "CAP_SYS_CHROOT", "CAP_SYS_RESOURCE", "CAP_NET_RAW",          "CAP_NET_ADMIN",
                               "CAP_SETGID",     "CAP_SETFCAP"};

Json oci_config(const Spec& spec) {
  const Json process = Json::object(
      {{"args", Strings{"/interlock-init", std::to_string(spec.limits.scratch_mb)}},
       {"cwd", "/"},
       {"env", Strings{"HOME=/"}},
       {"user", Json::object({{"uid", 0}, {"gid", 0}})},
       {"noNewPrivileges", true},
       {"rlimits", Json::Array{Json::object({{"type", "RLIMIT_NOFILE"}, {"soft", kOpenFiles}, {"hard", kOpenFiles}})}},
       {"capabilities",
        Json::object({{"bounding", kCapabilities}, {"effective", kCapabilities}, {"permitted", kCapabilities}})}});
  const Json::Array mounts = {Json::object({{"destination", "/proc"}, {"type", "proc"}, {"source", "proc"}}),
                              Json::object({{"destination", kSlotsPath},
                                            {"type", "bind"},
                                            {"source", kSlots},
                                            {"options", Strings{"rbind", "rw", "rslave"}}})};
  const Json namespaces = json_array(Strings{"pid", "network", "ipc", "uts", "mount"},
                                     [](const std::string& type) { return Json::object({{"type", type}}); });
  return Json::object({{"ociVersion", "1.0.2"},
                       {"hostname", "sandbox"},
                       {"root", Json::object({{"path", "root"}, {"readonly", true}})},
                       {"process", process},
                       {"mounts", mounts},
                       {"linux", Json::object({{"namespaces", namespaces}})}});
}

std::string advice(const Spec& spec) {
  if (spec.platform == "kvm") return "the kvm platform needs access to /dev/kvm; or choose systrap";
  return "it needs gVisor of July 2024 or later, which scripts/setup installs";
}

}  // namespace

Result<void> boot_bundle(const Spec& spec, int channel, bool is_monitored) {
  TRY(write_file(kBundle + "/config.json", oci_config(spec).dump()));
  const std::string log_path = kStage + "/runsc.log";
  const Fd log(::open(log_path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  // With directfs, gVisor's kernel opens files itself. That is faster, but it would then run as the host's root, and
  // only the monitor keeps it from removing what is covered.
  const Strings argv = {spec.runsc,
                        "--root=" + kStage + "/state",
                        "--platform=" + spec.platform,
                        "--network=none",
                        "--net-raw",  // for init, which redirects connections through a raw socket
                        "--host-uds=none",
                        "--host-fifo=none",
                        "--overlay2=none",
                        "--ignore-cgroups",
                        spec.user == 0 || !is_monitored ? "--directfs=false" : "--directfs=true",
                        "run",
                        "--detach",
                        "--pid-file=" + kPidFile,
                        "--bundle=" + kBundle,
                        "sandbox"};
  TRY_SET(Child runsc, Child::start({argv, own_environment(), {channel, -1, log.get()}}));
  const int code = runsc.wait();
  if (code == 0) return {};
  const std::string said = read_file(log_path, 1 << 20).value_or("");
  return unavailable("runsc failed with code {} ({}); {}", code, printable(shorten(trim(said), 600)), advice(spec));
}

Result<Child> start_trace(const Spec& spec, const Fd& socket) {
  const std::string endpoint = kStage + "/trace";
  sockaddr_un address{.sun_family = AF_UNIX};
  endpoint.copy(address.sun_path, endpoint.size());
  if (::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0 ||
      ::listen(socket.get(), 1) != 0)
    return system_failure("listen on", endpoint);
  Strings points = {"sentry/clone", "sentry/exit_notify_parent", "syscall/openat/enter"};
#ifdef SYS_open
  points.insert(points.end(), {"syscall/open/enter", "syscall/creat/enter"});
#endif
  const auto point = [](const std::string& name) {
    return Json().set("name", name).set("context_fields", Strings{"group_id"});
  };
  // A command waits about half a second for a daemon that is behind, and then the report is dropped.
  const Json sink = Json().set("name", "remote").set("config", Json().set("endpoint", endpoint).set("retries", 60));
  const Json session =
      Json().set("name", "Default").set("points", json_array(points, point)).set("sinks", Json::Array{sink});
  TRY(write_file(endpoint + ".json", session.dump()));
  return Child::start(
      {{spec.runsc, "--root=" + kStage + "/state", "trace", "create", "--config=" + endpoint + ".json", "sandbox"},
       own_environment(),
       {-1, -1, -1}});
}

}  // namespace interlock::sandbox::warden
