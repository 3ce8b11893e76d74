#include "sandbox/guard/git_config.h"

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
  const std::string section = setting.section.substr(0, setting.section.find('.'));
  const std::string key = setting.key.substr(setting.key.rfind('.') + 1);
  return includes(kSections, section) || setting.value.starts_with('!') || setting.value.starts_with("ext::") ||
         std::ranges::any_of(kKeyParts, [&](const std::string& part) { return contains(key, part); });
}

}  // namespace

std::vector<GitSetting> settings_that_run_programs(std::string_view config) {
  std::vector<GitSetting> settings = parse_git_config(config);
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
