// The files that a patch would change, by its own headers.

#include "base/os/files.h"
#include "rules/shell/effects/describer.h"

namespace interlock::rules::shell {
namespace {

Strings names_in_patch(std::string_view patch) {
  Strings names;
  const auto add = [&](std::string_view prefix, std::string_view name) {
    name = trim(name.substr(0, name.find('\t')));
    if (name.size() > 1 && name.starts_with('"')) name = name.substr(1, name.size() - 2);
    if (name != "/dev/null") names.push_back(std::string(prefix) + std::string(name));
  };
  std::string_view previous;
  for (const std::string_view line : split(patch, '\n')) {
    // A context diff has "***" and "---" where a unified one has "---" and "+++".
    if ((line.starts_with("+++ ") && previous.starts_with("--- ")) ||
        (line.starts_with("--- ") && previous.starts_with("*** ") && !previous.ends_with("****"))) {
      add("", previous.substr(4));
      add("", line.substr(4));
    }
    // Git writes no such pair for a rename, an empty file or a change of mode.
    if (const size_t second = line.rfind(" b/"); line.starts_with("diff --git ") && second != line.npos)
      add("", line.substr(second + 1));
    for (const std::string_view start : {"rename from ", "rename to ", "copy to "}) {
      if (line.starts_with(start)) add("b/", line.substr(start.size()));
    }
    previous = line;
  }
  sort_unique(names);
  return names;
}

std::string_view without_leading(std::string_view name, uint64_t folders) {
  for (; folders > 0 && contains(name, '/'); --folders) name.remove_prefix(name.find('/') + 1);
  return name;
}

}  // namespace

void Describer::apply_patches() {
  // A check or a dry run writes nothing.
  if (std::ranges::count(use_.part.files, FileUse::Reach::some, &FileUse::reach) == 0) return;
  Fields files;
  for (const Claim& claim : claims_) {
    if (claim.effects.has(Effect::read) && !claim.effects.has(Effect::write)) files.push_back(claim.value);
  }
  Strings patches;
  const Stream& input = context_.input;
  if (input.kind == Stream::Kind::file) files.push_back(input.fields.front());
  if (input.has_text()) patches.push_back(input.fields.front().text);
  for (const Field& file : files) {
    for (const auto& [path, text] : contents_of(file)) {
      use_.part.cut_short = use_.part.cut_short || (!text && !is_descriptor(file) && !is_folder(path));
      patches.push_back(text.value_or(""));
    }
  }

  uint64_t stripped = 1;
  std::string beneath;
  for (const GivenOption& given : arguments_.options) {
    if (!given.value) continue;
    if (includes(given.option->spellings, "-p")) stripped = parse_count(given.value->text).value_or(1);
    if (given.option->spellings == Strings{"--directory"}) beneath = given.value->text + "/";
  }
  for (const std::string& patch : patches) {
    for (const std::string& name : names_in_patch(patch))
      use_file({beneath + std::string(without_leading(name, stripped))}, FileUse::Action::write);
  }
}

}  // namespace interlock::rules::shell
