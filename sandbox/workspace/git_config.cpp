#include "sandbox/workspace/git_config.h"

#include "base/text/text.h"

namespace interlock::sandbox {
namespace {

// From git-config(1). Any setting in these sections names a program, a file of more settings, or a way to reach one.
const Strings kSections = {"alias", "browser",  "difftool",  "filter",   "guitool", "hook",
                           "imap",  "include",  "includeif", "instaweb", "man",     "mergetool",
                           "pager", "protocol", "sendemail", "tar",      "trailer", "url"};
// So does any key that holds one of these.
const Strings kKeyParts = {"askpass",     "browser",     "cmd",      "command", "difffilter", "driver", "editor",
                           "external",    "fsmonitor",   "gitproxy", "helper",  "hook",       "pager",  "program",
                           "receivepack", "templatedir", "textconv", "tool",    "uploadpack", "vcs",    "viewer"};

bool runs_a_program(const GitSetting& setting) {
  const std::string section = setting.name.substr(0, setting.name.find('.'));
  const std::string key = setting.name.substr(setting.name.rfind('.') + 1);
  return includes(kSections, section) || setting.value.starts_with('!') || setting.value.starts_with("ext::") ||
         std::ranges::any_of(kKeyParts, [&](const std::string& part) { return contains(key, part); });
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), at_(text.size() - without_bom(text).size()) {}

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
    section_ = read_name();
    bool quoted = false;
    for (; in_line() && (quoted || text_[at_] != ']'); ++at_) {
      if (text_[at_] == '"') {
        quoted = !quoted;
        if (quoted) section_ += '.';
      } else if (quoted) {
        if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_;
        if (section_.size() < 256) section_ += text_[at_];
      }
    }
  }

  GitSetting read_setting() {
    GitSetting setting{.begin = at_};
    setting.name = section_ + "." + read_name();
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
    setting.value = trim(setting.value.substr(setting.value.find('=') + 1));
    return setting;
  }

  std::string_view text_;
  size_t at_;
  std::string section_;
};

}  // namespace

std::vector<GitSetting> settings_that_run_programs(std::string_view config) {
  std::vector<GitSetting> settings = Parser(config).settings();
  std::erase_if(settings, [](const GitSetting& setting) { return !runs_a_program(setting); });
  return settings;
}

std::string comment_out(std::string_view config, const std::vector<GitSetting>& settings) {
  constexpr std::string_view kComment = "# held by Interlock: ";
  std::string result;
  size_t copied = 0;
  for (const GitSetting& setting : settings) {
    (result += config.substr(copied, setting.begin - copied)) += kComment;
    for (const char c : config.substr(setting.begin, setting.end - setting.begin)) {
      result += c;
      if (c == '\n') result += kComment;
    }
    copied = setting.end;
  }
  return result += config.substr(copied);
}

}  // namespace interlock::sandbox
