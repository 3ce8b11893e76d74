#include "rules/gather/env_files.h"

#include "base/text/path.h"

namespace interlock::rules {

bool is_env_file(const std::string& path, const Places& places) {
  if (path == places.workspace || !is_within(path, places.workspace)) return false;
  const std::string name = lower(file_name(path));
  return is_among(name, ".env .env.* *.env .envrc .dev.vars") && !contains(name, "prod");
}

void mark_env_files(Facts& facts, const std::function<std::string(const std::string& path)>& digest) {
  constexpr size_t kMaxMarked = 16;
  // Of a folder or a wide glob, the facts name one file for each rule, which stands for any others.
  const auto is_wide = [](const FileUse& use) {
    return use.is_read() && (use.members || use.reach != FileUse::Reach::file);
  };
  const auto is_written = [&](const std::string& path) {
    return std::ranges::any_of(facts.parts, [&](const Part& part) {
      return std::ranges::any_of(part.files, [&](const FileUse& use) { return !use.is_read() && use.path == path; });
    });
  };
  size_t marked = 0;
  for (Part& part : facts.parts) {
    if (std::ranges::any_of(part.files, is_wide)) continue;
    for (FileUse& use : part.files) {
      if (!use.known || !use.is_read() || !use.digest.empty() || !is_env_file(use.path, facts.places)) continue;
      if (++marked > kMaxMarked) return;
      if (!is_written(use.path)) use.digest = digest(use.path);
    }
  }
}

std::vector<EnvFile> env_files_in(const Facts& facts) {
  std::vector<EnvFile> files;
  for (const Part& part : facts.parts) {
    for (const FileUse& use : part.files) {
      if (!use.digest.empty()) add_once(files, {use.path, use.digest});
    }
  }
  for (const SecretUse& secret : facts.secrets) {
    if (!secret.file.empty()) add_once(files, secret.file);
  }
  return files;
}

Strings variables_in(std::string_view text) {
  constexpr size_t kMaxNameBytes = 64;
  Strings names;
  for (std::string_view line : split(without_bom(text), '\n')) {
    line = trim(line);
    if (line.starts_with("export ")) line = trim(line.substr(line.find(' ')));
    const size_t equals = line.find('=');
    const std::string_view name = trim(line.substr(0, equals));
    // The last line of a key in base64 looks much like an assignment.
    const bool has_one_case = std::ranges::none_of(name, is_upper) || std::ranges::none_of(name, is_lower);
    if (equals != line.npos && !name.empty() && name.size() <= kMaxNameBytes && has_one_case &&
        std::ranges::all_of(name, is_word_character))
      names.emplace_back(name);
  }
  sort_unique(names);
  return names;
}

}  // namespace interlock::rules
