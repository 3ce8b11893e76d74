#include "sandbox/warden/image.h"

#include <unistd.h>

#include <climits>

#include "base/text/path.h"
#include "sandbox/warden/mounts.h"

namespace interlock::sandbox::warden {
namespace {

// What programs in /usr need from /etc. None of it is private. The settings of package managers can hold passwords, so
// the daemon makes copies without those.
constexpr std::string_view kSharedSettings =
    "R ImageMagick-* alternatives bash_completion ca-certificates chromium/master_preferences chromium.d/default-flags "
    "chromium.d/dev-shm crypto-policies debian_version firefox-esr fonts gai.conf groff gtk-* inputrc java java-* "
    "ld.so.cache ld.so.conf* locale.alias localtime lsb-release magic* manpath.config maven/logging maven/m2.conf "
    "maven/toolchains.xml mime.types networks os-release perl pki/ca-trust pki/java "
    "pki/tls/certs/ca-bundle.crt pki/tls/cert.pem pki/tls/openssl.cnf postgresql-common/createcluster.conf "
    "postgresql-common/supported_versions "
    "postgresql-common/user_clusters protocols python3* rpc services sgml shells ssl/cert.pem ssl/certs "
    "ssl/openssl.cnf "
    "terminfo texmf timezone vim xml";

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

// Shares what matches `pattern` beneath `folder`. Only its last part may have a wildcard.
Result<void> share_matches(const std::string& image, const std::string& folder, std::string_view pattern) {
  if (const size_t slash = pattern.find('/'); slash != pattern.npos) {
    const std::string inner = join_path(folder, pattern.substr(0, slash));
    if (!is_folder(inner)) return {};
    TRY(make_folder(image + inner));
    return share_matches(image, inner, pattern.substr(slash + 1));
  }
  if (!contains(pattern, '*')) return share(image, join_path(folder, pattern));
  for (const std::string& name : list_folder(folder, 10000)) {
    if (matches_wildcard(pattern, name)) TRY(share(image, join_path(folder, name)));
  }
  return {};
}

}  // namespace

Result<void> build_host_image(const std::string& image) {
  TRY(make_folder(image + "/etc"));
  for (const char* path : {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"}) TRY(share(image, path));
  for (const std::string_view pattern : split(kSharedSettings, ' ')) TRY(share_matches(image, "/etc", pattern));
  return {};
}

}  // namespace interlock::sandbox::warden
