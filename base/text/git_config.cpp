#include "base/text/git_config.h"

#include "base/text/text.h"

namespace interlock {
namespace {

// Each setting gets a copy of its section's names.
constexpr size_t kMaxSectionBytes = 256;

class GitConfigParser {
 public:
  explicit GitConfigParser(std::string_view text) : text_(text), at_(text.size() - without_bom(text).size()) {}

  std::vector<GitSetting> settings() {
    std::vector<GitSetting> found;
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (c == '#' || c == ';') {
        skip_line();
      } else if (c == '[') {
        read_section();
      } else if (is_letter(c)) {
        found.push_back(read_setting());
      } else {
        if (c == '\n') header_.has_own_line = true;
        ++at_;  // a blank, or something at which git would stop with an error
      }
    }
    return found;
  }

 private:
  bool in_line() const { return at_ < text_.size() && text_[at_] != '\n'; }
  void skip_line() { at_ = std::min(text_.find('\n', at_), text_.size()); }

  std::string read_name() {
    const size_t start = at_;
    while (in_line() && (is_alnum(text_[at_]) || text_[at_] == '-' || text_[at_] == '.')) ++at_;
    return lower(text_.substr(start, at_ - start));
  }

  void read_section() {
    ++at_;
    header_ = {.section = read_name().substr(0, kMaxSectionBytes), .has_own_line = false};
    for (bool quoted = false; in_line() && (quoted || text_[at_] != ']'); ++at_) {
      if (text_[at_] == '"') {
        quoted = !quoted;
      } else if (quoted) {
        if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_, header_.is_literal = false;
        if (header_.subsection.size() < kMaxSectionBytes) header_.subsection += text_[at_];
      }
    }
  }

  GitSetting read_setting() {
    GitSetting setting = header_;
    setting.begin = at_;
    setting.key = read_name();
    bool quoted = false;
    for (; in_line() && (quoted || !contains("#;", text_[at_])); ++at_) {
      if (text_[at_] == '"') {
        quoted = !quoted;
        continue;
      }
      if (text_[at_] == '\\' && at_ + 1 < text_.size()) at_ += text_.substr(at_ + 1).starts_with("\r\n") ? 2 : 1;
      if (text_[at_] != '\n') setting.value += text_[at_];
    }
    setting.end = at_;
    const size_t equals = setting.value.find('=');
    setting.value = equals == std::string::npos ? "true" : trim(std::string_view(setting.value).substr(equals + 1));
    const std::string_view written = text_.substr(setting.begin, at_ - setting.begin);
    if (contains(written, '\n')) setting.has_own_line = false;
    if (contains(written, '"') || contains(written, '\\') || in_line()) setting.is_literal = false;
    return setting;
  }

  std::string_view text_;
  size_t at_;
  GitSetting header_;  // what the next setting takes from its section
};

}  // namespace

std::vector<GitSetting> parse_git_config(std::string_view text) { return GitConfigParser(text).settings(); }

}  // namespace interlock
