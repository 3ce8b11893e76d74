#include "engine/tools/settings_text.h"

#include <fmt/core.h>

#include "model/settings/tool_variables.h"
#include "rules/secrets/detect.h"

namespace interlock::engine {
namespace {

bool is_chosen(std::string_view keys, std::string_view key) {
  return std::ranges::any_of(split(keys, ' '), [&](std::string_view one) { return matches_wildcard(one, key); });
}

std::string_view without_comment(std::string_view line) {
  for (size_t at = 0; at < line.size(); ++at) {
    if ((line[at] == '#' || line[at] == ';') && (at == 0 || is_space(line[at - 1]))) return line.substr(0, at);
  }
  return line;
}

std::string without_any(std::string_view text, std::string_view characters) {
  std::string rest(text);
  std::erase_if(rest, [&](char c) { return contains(characters, c); });
  return rest;
}

std::string keep_lines(std::string_view text, bool is_indented, std::string_view keys) {
  std::string kept;
  std::string section;
  std::string_view header;  // until a key beneath it is kept
  bool is_kept = false;
  int64_t open_brackets = 0;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string_view line = without_comment(whole);
    const std::string_view bare = trim(line);
    if (bare.empty()) continue;
    const bool goes_on = is_indented ? is_space(line[0]) || line[0] == '-' : open_brackets > 0;
    if (!goes_on && bare.starts_with('[')) {
      section = without_any(bare, "[]\"' ") + ".";
      header = bare;
      is_kept = false;
      continue;
    }
    const std::string key = without_any(bare.substr(0, bare.find_first_of(is_indented ? "=: \t" : "= \t")), "\"'");
    if (!goes_on) is_kept = is_chosen(keys, section + key);
    open_brackets = (goes_on ? open_brackets : 0) + std::ranges::count(bare, '[') - std::ranges::count(bare, ']');
    if (!is_kept) continue;
    if (!header.empty()) kept += fmt::format("{}\n", std::exchange(header, {}));
    kept += fmt::format("{}\n", without_url_secrets(line));
  }
  return kept;
}

// Only elements without children have text, and attributes are dropped.
std::string keep_elements(std::string_view text, std::string_view keys) {
  std::string kept;
  Strings open;
  size_t written = 0;  // how many of those have their start in `kept`
  std::string content;
  for (size_t start = text.find('<'); start != text.npos; start = text.find('<')) {
    content += text.substr(0, start);
    text.remove_prefix(start);
    const std::string_view closer = text.starts_with("<!--") ? "-->" : text.starts_with("<![CDATA[") ? "]]>" : ">";
    const size_t end = text.find(closer);
    if (end == text.npos) return "";
    const std::string_view tag = text.substr(1, end - 1);
    text.remove_prefix(end + closer.size());
    if (tag.starts_with('!') || tag.starts_with('?') || tag.ends_with('/')) continue;
    if (!tag.starts_with('/')) {
      open.emplace_back(tag.substr(0, tag.find_first_of(" \t\r\n")));
    } else if (!open.empty()) {
      if (!trim(content).empty() && is_chosen(keys, join(open, "/"))) {
        for (; written < open.size(); ++written) kept += fmt::format("<{}>", open[written]);
        kept += without_url_secrets(trim(content));
      }
      if (written == open.size()) kept += fmt::format("</{}>\n", open[--written]);
      open.pop_back();
    }
    content.clear();
  }
  return open.empty() ? kept : "";
}

std::string keep_versions(std::string_view text) {
  std::string kept;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string_view line = trim(without_comment(whole));
    const auto is_plain = [](char c) { return is_alnum(c) || contains(" \t.-_+:/@*", c); };
    if (!line.empty() && std::ranges::all_of(line, is_plain)) kept += without_url_secrets(line) + "\n";
  }
  return kept;
}

}  // namespace

std::string keep_settings(std::string_view text, SettingsForm form, std::string_view keys) {
  text = without_bom(text);
  const std::string kept = form == SettingsForm::xml        ? keep_elements(text, keys)
                           : form == SettingsForm::versions ? keep_versions(text)
                                                            : keep_lines(text, form == SettingsForm::indented, keys);
  // Leaving the line out instead would send the program to a public registry, which may have a stranger's package of
  // the same name.
  return contains(kept, '\0') ? "" : rules::mask(kept, rules::find_secrets(kept));
}

}  // namespace interlock::engine
