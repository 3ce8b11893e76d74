// Where a client gets what it is asked for, when that is not its usual service: a host in the name of a repository,
// module or image, a project's own settings, or a list of requirements.
#include "base/text/path.h"
#include "rules/shell/effects/describer.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxLists = 8;
constexpr size_t kMaxAddresses = 64;
constexpr uint16_t kHttpsPort = 443;

// Without comments.
Strings lines_of(std::string_view text) {
  Strings lines;
  for (const std::string& line : tokens(text, "\r\n")) {
    const std::string_view kept = trim(std::string_view(line).substr(0, line.find(" #")));
    if (!kept.empty() && !contains("#;", kept[0])) lines.emplace_back(kept);
  }
  return lines;
}

}  // namespace

// HOST/OWNER/REPOSITORY, HOST/MODULE@VERSION or HOST:PORT/IMAGE. True if it names a host.
bool Describer::apply_hosted(const Field& name) {
  if (has_scheme(name) || is_among(name.text, "git@*:*")) return apply_network(name, {Effect::link});
  if (name.kind == Field::Kind::beneath || is_among(name.start(), "/* .*")) return false;
  const size_t slash = name.start().find('/');
  if (!name.known() && slash == std::string_view::npos) {
    // As in "$OWNER/$REPO", or all of it in one variable: any of these may hold a host.
    use_.part.destinations.push_back(unknown_destination(name.text));
    return true;
  }
  // Without a slash it is a tag or a version, but for a module at the top of its host.
  const bool versioned = is_among(name.text, "*.*@*") && !contains(name.text, ':');
  const std::string host = lower(name.text.substr(0, std::min(slash, name.text.find('@'))));
  const bool is_host = host.find_first_of(".:") != std::string::npos ||
                       (is_among(name.text, "*/*/*") && (parse_count(host) || host.starts_with("0x")));
  if ((slash == std::string_view::npos && !versioned) || !is_host) return false;
  if (!is_among(host, join(program_.usual, " ")))
    use_.part.destinations.push_back(host_destination({host}, kHttpsPort));
  return true;
}

std::vector<Describer::Content> Describer::contents_of(const Field& file) const {
  std::vector<Content> contents;
  for (const std::string& path : locate(file, folders_)) contents.emplace_back(path, read_regular(path));
  return contents;
}

std::optional<std::string> Describer::text_of(const Field& file) const {
  if (!file.known()) return {};
  std::optional<std::string> text;
  for (const auto& [path, more] : contents_of(file)) {
    if (!more || includes(context_.changed, path) || contains(*more, '\0')) return {};
    text = text.value_or("") + *more + "\n";
  }
  return text;
}

void Describer::apply_addresses(const Field& file) {
  const std::optional<std::string> text = text_of(file);
  if (!text) return use_.effects.add(Effect::elsewhere);
  for (const std::string& word : tokens(join(lines_of(*text), " "), " \t\"',=[]{}")) {
    if (use_.part.destinations.size() > kMaxAddresses) return use_.effects.add(Effect::elsewhere);
    if (contains(word, "://")) apply_network({word}, {Effect::link});
  }
}

// pip's format, in which a line may name a folder to build, an index, or another list.
void Describer::apply_requirements(const Field& file) {
  if (has_scheme(file)) return;
  const std::optional<std::string> text = ++lists_ > kMaxLists ? std::nullopt : text_of(file);
  if (!text || is_among(file.text, "- /dev/* *.toml *.py *.cfg")) return use_.effects.add(Act::script);
  apply_addresses(file);
  for (const std::string& line : lines_of(*text)) {
    const Strings words = tokens(line, " \t=");
    if (words.size() == 2 && is_among(words[0], "-r -c --requirement --constraint")) {
      apply_requirements({words[1].starts_with('/') ? words[1] : join_path(parent_path(file.text), words[1])});
      continue;
    }
    const bool is_local =
        contains(line, "file:") ||
        (!contains(line, "://") && (contains(line, '/') || is_among(line, ".* *.whl *.zip *.tar* *.tgz")));
    const bool is_odd =
        line.starts_with('-') &&
        !is_among(line, "--hash* -i* --index-url* --extra-index-url* --pre* --*-binary* --trusted-host*");
    if (is_local || is_odd) use_.effects.add(Act::script);
  }
}

}  // namespace interlock::rules::shell
