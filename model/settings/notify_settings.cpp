#include "model/settings/notify_settings.h"

#include "base/text/text.h"
#include "base/url/host.h"

namespace interlock {

Result<void> check_notify_url(NotifyFormat format, std::string_view text) {
  if (std::ranges::any_of(text, is_space)) return invalid("a URL is one line with no spaces");
  const Result<Url> url = Url::parse(text);
  if (!url || (url->scheme != "http" && url->scheme != "https")) {
    return invalid("write the URL as https://HOST[:PORT]/PATH, or with http://, and with no user name or password");
  }
  const std::string_view path = split(url->target, '?').front();
  if (format == NotifyFormat::ntfy && path.ends_with('/')) {
    return invalid("an ntfy URL ends with the topic: https://HOST/TOPIC");
  }
  return {};
}

}  // namespace interlock
