#include "sandbox/warden/image.h"

#include <unistd.h>

#include <climits>

#include "sandbox/warden/mounts.h"

namespace interlock::sandbox::warden {
namespace {

// What programs in /usr need from /etc. None of it is private.
const Strings kSharedSettings = {"alternatives", "debian_version", "fonts",          "java-*",   "ld.so.cache",
                                 "ld.so.conf*",  "localtime",      "magic*",         "maven",    "mime.types",
                                 "os-release",   "perl",           "protocols",      "python3*", "services",
                                 "terminfo",     "timezone",       "ca-certificates"};

// Shows a host path at the same place in the image, as the link, folder or file that it is.
Result<void> share(const std::string& image, const std::string& path) {
  std::string link(PATH_MAX, '\0');
  const ssize_t size = ::readlink(path.c_str(), link.data(), link.size());
  const std::string target = image + path;
  if (size > 0) {
    if (::symlink(link.c_str(), target.c_str()) != 0) return system_failure("link", target);
    return {};
  }
  if (!exists(path)) return {};
  TRY(is_folder(path) ? make_folder(target) : write_file(target, ""));
  return mount_copy(path, target, false);
}

}  // namespace

Result<void> build_host_image(const std::string& image) {
  for (const char* folder : {"/etc", "/etc/ssl"}) TRY(make_folder(image + folder));
  for (const char* path :
       {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/ssl/certs", "/etc/ssl/openssl.cnf"}) {
    TRY(share(image, path));
  }
  for (const std::string& name : list_folder("/etc", 10000)) {
    const auto is_shared = [&](const std::string& pattern) { return matches_wildcard(pattern, name); };
    if (std::ranges::any_of(kSharedSettings, is_shared)) TRY(share(image, "/etc/" + name));
  }
  return {};
}

}  // namespace interlock::sandbox::warden
