#include "approvals/notify/target.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>

#include "base/crypto/crypto.h"
#include "base/os/files.h"
#include "base/text/decode.h"
#include "base/text/path.h"

namespace interlock::approvals::notify {
namespace {

constexpr size_t kMaxValueBytes = 8 << 10;
constexpr std::string_view kKeyPrefix = "whsec_";
// As Standard Webhooks has them.
constexpr size_t kMinKeyBytes = 24;
constexpr size_t kMaxKeyBytes = 64;

// A pipe would keep the daemon waiting.
Result<Fd> open_regular(const std::string& path) {
  Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return system_failure("read", path);
  if (!S_ISREG(status.st_mode)) return invalid("{} is not an ordinary file", path);
  return file;
}

// A value, and what to call it in an error.
struct Fetched {
  std::string text;
  std::string origin;

  Failure wrong(std::string_view why) const { return invalid("{}: {}", origin, why); }
};

Result<Fetched> fetch(const ValueSource& source, const std::string& home) {
  Fetched value{source.text, "the policy"};
  if (!source.variable.empty()) {
    value.origin = "$" + source.variable;
    const char* text = std::getenv(source.variable.c_str());
    if (text == nullptr) return invalid("{} is not set in the daemon's environment", value.origin);
    value.text = text;
  } else if (!source.file.empty()) {
    value.origin = join_path(home, source.file);
    TRY_SET(const Fd file, open_regular(value.origin));
    TRY_SET(const std::string bytes, read_all(file.get(), kMaxValueBytes, value.origin));
    TRY_SET(value.text, decode_text(bytes, value.origin));
  }
  value.text = std::string(trim(value.text));
  if (value.text.empty()) return invalid("{} is empty", value.origin);
  return value;
}

Result<Strings> parse_keys(Fetched secret) {
  std::ranges::replace_if(secret.text, is_space, ' ');
  Strings keys;
  for (const std::string_view word : split(secret.text, ' ')) {
    if (word.empty()) continue;
    // The prefix is required, or the two lines into which base64 wraps a long key would pass for two keys.
    const auto key = word.starts_with(kKeyPrefix) ? from_base64(word.substr(kKeyPrefix.size())) : std::nullopt;
    if (!key || key->size() < kMinKeyBytes || key->size() > kMaxKeyBytes) {
      return secret.wrong(
          fmt::format("a secret is {0} and then {1} to {2} bytes in base64, on one line; make one with "
                      "`echo {0}$(openssl rand -base64 32)`",
                      kKeyPrefix, kMinKeyBytes, kMaxKeyBytes));
    }
    keys.push_back(*key);
  }
  return keys;
}

}  // namespace

Result<Target> Target::load(const NotifyEndpoint& endpoint, const std::string& home) {
  TRY_SET(const Fetched url, fetch(endpoint.url, home));
  if (const auto right = check_notify_url(endpoint.format, url.text); !right) return url.wrong(right.error().message);
  Target target{endpoint.format, url.text};
  if (endpoint.secret.is_given()) {
    TRY_SET(const Fetched secret, fetch(endpoint.secret, home));
    TRY_SET(target.keys, parse_keys(secret));
  }
  if (endpoint.token.is_given()) {
    TRY_SET(const Fetched token, fetch(endpoint.token, home));
    if (!std::ranges::all_of(token.text, [](char c) { return c > ' ' && c <= '~'; })) {
      return token.wrong("a token is one word of ASCII, without \"Bearer\"");
    }
    target.token = token.text;
  }
  if (!endpoint.ca_file.empty()) {
    target.ca_file = join_path(home, endpoint.ca_file);
    TRY(open_regular(target.ca_file));
  }
  return target;
}

}  // namespace interlock::approvals::notify
