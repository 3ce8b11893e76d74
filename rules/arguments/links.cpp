#include "rules/arguments/links.h"

#include "base/text/text.h"
#include "base/url/host.h"

namespace interlock::rules {
namespace {

bool is_blank(char c) { return static_cast<uint8_t>(c) <= ' '; }
bool in_word(char c) { return is_alnum(c) || c == '.' || c == '-' || c == '_' || c == '+'; }

char closer_of(char opener) {
  const size_t found = std::string_view("\"'`<([").find(opener);
  return found == std::string_view::npos ? ' ' : "\"'`>)]"[found];
}

std::string_view without_final_punctuation(std::string_view link) {
  while (!link.empty()) {
    if (contains(".,;:!?'*", link.back())) {
      link.remove_suffix(1);
    } else if (link.size() >= 3 && starts_with_wide_punctuation(link.substr(link.size() - 3))) {
      link.remove_suffix(3);
    } else {
      break;
    }
  }
  return link;
}

// The scheme at the end of the word before "://". Renderers find the link in "see.https://" and "_https://" too.
std::string_view scheme_in(std::string_view word) {
  const size_t start = word.find_last_of("._") + 1;
  word.remove_prefix(start);
  const std::string folded = lower(word);
  for (const std::string_view web : {"https", "http"}) {
    if (folded.ends_with(web) && !contains(word, '+')) return word.substr(word.size() - web.size());
  }
  return word;
}

class LinkScanner {
 public:
  LinkScanner(std::string_view text, BareHosts bare) : text_(text), bare_(bare) {}

  std::vector<std::string_view> scan() {
    while (at_ < text_.size()) {
      if (is_alnum(text_[at_])) {
        read_word();
      } else if (starts_relative_link()) {
        read_link(at_, at_ + 2);
      } else {
        ++at_;
      }
    }
    return std::move(links_);
  }

 private:
  // ](//host/a) and src="//host/a" take the scheme of the page that shows them.
  bool starts_relative_link() const {
    if (!text_.substr(at_).starts_with("//")) return false;
    const std::string_view before = text_.substr(0, at_);
    return before.ends_with("](") || before.ends_with("=\"") || before.ends_with("='");
  }

  void read_word() {
    const size_t begin = at_;
    while (at_ < text_.size() && in_word(text_[at_])) ++at_;
    const std::string_view word = text_.substr(begin, at_ - begin);
    const std::string_view rest = text_.substr(at_);
    if (rest.starts_with("://")) {
      read_link(at_ - scheme_in(word).size(), at_ + 3);
      return;
    }
    if (begin > 0 && text_[begin - 1] == '@') return;
    const bool is_bare_host = bare_ == BareHosts::include && contains(without_final_punctuation(word), '.');
    if (is_bare_host || starts_with_link(word)) read_link(begin, begin);
  }

  void read_link(size_t begin, size_t host) {
    const char closer = closer_of(begin > 0 ? text_[begin - 1] : ' ');
    at_ = end_of_link(host, closer);
    const bool in_host = text_.substr(host, at_ - host).find_first_of("/?#") == text_.npos;
    // To a reader that does not stop where we did, "https://a.example)@b.example" leads to b.example.
    if (in_host && at_ < text_.size() && text_[at_] != closer && reaches_at_sign()) {
      at_ = end_of_link(next_stop_, closer);
    }
    const std::string_view link = without_final_punctuation(text_.substr(begin, at_ - begin));
    const bool is_local_file = lower(link.substr(0, 8)) == "file:///";
    if (link.size() > host - begin && !is_local_file) links_.push_back(link);
  }

  size_t end_of_link(size_t at, char closer) const {
    for (size_t depth = 0; at < text_.size(); ++at) {
      const char c = text_[at];
      if (is_alnum(c)) continue;
      if (is_blank(c) || contains("\"<>`", c) || (c == '\'' && closer == c)) break;
      if (contains(",;|", c) && starts_with_link(text_.substr(at + 1))) break;
      if (c == '(' || c == '[') ++depth;
      if ((c == ')' || c == ']') && depth-- == 0) break;
    }
    return at;
  }

  // The stop is remembered so that many links in one long word do not each search all of it.
  bool reaches_at_sign() {
    next_stop_ = std::max(next_stop_, at_);
    while (next_stop_ < text_.size() && !is_blank(text_[next_stop_]) && !contains("/@", text_[next_stop_]))
      ++next_stop_;
    return text_.substr(next_stop_).starts_with('@');
  }

  std::string_view text_;
  BareHosts bare_;
  size_t at_ = 0;
  size_t next_stop_ = 0;
  std::vector<std::string_view> links_;
};

}  // namespace

bool starts_with_link(std::string_view text) {
  return has_scheme(text) ||
         (text.size() > 4 && text[3] == '.' && is_alnum(text[4]) && lower(text.substr(0, 3)) == "www");
}

bool starts_with_wide_punctuation(std::string_view text) {
  if (text.empty() || is_ascii(text[0])) return false;
  const char32_t code = take_character(text).code.value_or(0);
  // U+2013 to U+2026 leaves out the invisible joiners and the hyphens, which sit inside words.
  return (code >= 0x2013 && code <= 0x2026) || (code >= 0x3000 && code <= 0x303f) ||
         std::ranges::count(std::u32string_view(U"！（），：；？"), code) > 0;
}

std::vector<std::string_view> written_links(std::string_view text, BareHosts bare) {
  return LinkScanner(text, bare).scan();
}

}  // namespace interlock::rules
