// Where a call sends something, or what it acts on, and the patterns that a policy matches them with.
#pragma once

#include <vector>

#include "base/url/host.h"

namespace interlock::rules {

struct Destination {
  enum class Kind {
    unknown,  // known only at run time, or spelled so that programs may disagree; never vouched
    host,     // a connection that may carry anything: "HOST:PORT", with port 0 if that is not known
    url,      // Url::text()
    mail,     // one address, in lower case
    name,     // an account, channel, person or the like, trimmed
  };
  friend auto names_of(Kind) { return std::array{"unknown", "host", "url", "mail", "name"}; }

  Kind kind = Kind::unknown;
  std::string text;        // for `unknown`, as it was written, or a few words such as "the git remote origin"
  bool plain_get = false;  // a `url` that is only fetched: no body, upload, or header of the caller's choosing

  // `unknown` if the text does not parse. `default_scheme` serves a text without one, such as "news.example/a".
  static Destination of_url(std::string_view text, bool plain_get, std::string_view default_scheme = "");
  static Destination of_host(std::string_view host, uint16_t port);
  // Stands for those of a call that are past the limit.
  static Destination of_excess();

  // Past a limit, so that no pattern is tried on it and any might have matched.
  bool is_unread() const;
  // For `host` and `url`.
  std::optional<Endpoint> endpoint() const;
  bool is_loopback() const;
  // For a reason: the host without a usual port, the address, or the name.
  std::string label() const;

  void fields(auto& f) {
    f.always("kind", kind);
    f.if_set("text", text, "plain_get", plain_get);
  }
  bool operator==(const Destination&) const = default;
};

// The destinations in an argument that is meant to hold some: a URL, a name, or mail addresses as people type them
// (lists with commas or semicolons, display names, comments, mailto:, any case). Nothing in `value` is dropped: what
// could be read in two ways is `unknown`.
std::vector<Destination> destinations_in(std::string_view value);

// The mail addresses or the URL that `value` wholly is; `unknown` if it is an odd spelling of those; else none.
std::vector<Destination> whole_addresses(std::string_view value);

// The links in prose, Markdown or HTML: with a scheme, or starting with "www.". Following one is a plain GET.
// It stops at `most` different ones.
std::vector<Destination> links_in(std::string_view text, size_t most = SIZE_MAX);

// Whether `text` names exactly this mail address, URL or name, and not merely something that contains it. A URL
// written without a scheme names its http and https forms. Never true for `host` or `unknown`.
bool is_named_in(const Destination& destination, std::string_view text);

// An entry of `trusted` or of a rule's `destination`:
//   api.example  *.books.example  10.1.2.3                 hosts, on ports 80 and 443
//   pkg.example:8443  pkg.example:*  [fd00::1]:22          hosts, on other ports
//   https://api.example/v1/*  https://news.example/a?b=1   URLs; * only at the end
//   a@corp.example  *@corp.example  *@*.corp.example  *@*  mail
//   name:general  name:DE89*                               names, in any case
//   *                                                      every destination, `unknown` too, except loopback
class DestinationPattern {
 public:
  static Result<DestinationPattern> parse(std::string_view text);
  // Whether the destination is certainly covered: the test for trusting and allowing.
  bool matches(const Destination& destination) const;
  // The test for denying. Also true for an `unknown` destination whose text shows the pattern's host, for that host on
  // an unknown port, for a path that some servers would read as the pattern's, and for a name within a list.
  bool may_match(const Destination& destination) const;
  // Host::text(), "*.NAME", "*", or empty.
  const std::string& host() const { return host_; }

 private:
  static Result<DestinationPattern> parse_host(std::string_view text);
  static Result<DestinationPattern> parse_url(std::string_view text);
  static Result<DestinationPattern> parse_mail(std::string_view text);

  Destination::Kind kind_ = Destination::Kind::unknown;  // `unknown` stands for "*"
  std::string host_;                                     // Host::text(), "*.NAME" or "*"
  std::vector<uint16_t> ports_;                          // none stands for any
  std::string pattern_;                                  // Url::text(), the part before "@", or the name
  bool is_prefix_ = false;                               // a URL that ended in "*"
};

bool matches_any(const std::vector<DestinationPattern>& patterns, const Destination& destination);

}  // namespace interlock::rules
