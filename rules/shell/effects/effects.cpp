#include "base/os/files.h"
#include "base/text/path.h"
#include "rules/shell/effects/describer.h"
#include "rules/shell/effects/text_scripts.h"
#include "rules/shell/git/git_remote.h"
#include "rules/shell/syntax/limits.h"
#include "rules/shell/words/environment.h"
#include "rules/shell/words/guesses.h"

namespace interlock::rules::shell {
namespace {

using Action = FileUse::Action;
using Reach = FileUse::Reach;

constexpr size_t kMaxNameBytes = 4096;
constexpr uint16_t kDnsPort = 53;

// What a file: URL names. Escapes and curl's own globs make it unknown.
Field local_file(const Field& url) {
  const Field rest = url.after(url.text.find(':') + 1);
  const size_t slash = rest.start().starts_with("//") ? rest.start().find('/', 2) : 0;
  if (slash == std::string_view::npos || rest.text.find_first_of("%{[?#") != std::string::npos)
    return Field::unknown(url.text);
  return rest.after(slash);
}

bool may_be_device(const Field& name, const Folders& folders) {
  const Strings paths = locate(name, folders);
  return paths.empty() ||
         std::ranges::any_of(paths, [](const std::string& path) { return resolve_path(path).starts_with("/dev/"); });
}

}  // namespace

void add_mention(Part& part, Field value, const Folders& folders) {
  if (!has_scheme(value)) value = value.after(value.start().find('=') + 1);
  if (value.start().starts_with('@')) value = value.after(1);
  if (is_among(value.start(), "file://* fileb://*")) value = value.after(value.text.find("//") + 2);
  if (has_scheme(value)) return part.destinations.push_back(url_destination(value, false));
  if (value.kind == Field::Kind::beneath || std::ranges::any_of(locate(value, folders), is_file)) {
    add_file(part, value, folders, Action::read);
  }
}

void Describer::apply(const Claim& claim) {
  const auto& [value, effects] = claim;
  if (effects.has(Effect::helper) && !is_idle_helper(value)) use_.effects.add(Effect::alters);
  if (effects.has(Effect::shell) || (effects.has(Effect::helper) && !is_idle_helper(value))) launch_line(value);
  if (effects.has_any({Effect::sed, Effect::awk})) apply_script(value, effects);
  if (effects.has_any({Effect::data, Effect::form, Effect::volume})) apply_embedded_file(value, effects);
  if (effects.has(Effect::query)) apply_query(value);
  if (effects.has(Effect::query_file)) apply_query_file(value);
  if (effects.has(Effect::device) && may_be_device(value, folders_)) use_.effects.add(Act::destroy);
  if (effects.has(Effect::revision)) apply_revision(value);
  if (effects.has(Effect::write_out)) apply_write_out(value);
  if (effects.has(Effect::configures)) apply_configuration(value);
  if (effects.has(Effect::requirements)) apply_requirements(value);
  if (effects.has(Effect::executable) &&
      (!value.known() || contains(value.text, '/') || std::ranges::any_of(locate(value, folders_), exists))) {
    use_file(value, Action::run);
    use_.effects.add(Act::script);
  }
  if (effects.has_any({Effect::guess, Effect::doubt}) && !guess_destination(value, false) && looks_like_path(value))
    guess_file(value);
  if (effects.has(Effect::hosted) && apply_hosted(value) && (has_scheme(value) || !effects.uses_files())) return;
  if (apply_network(value, effects) || value.is("-")) return;
  if (effects.uses_files()) doubt_address(value);
  // curl has globs of its own for what it uploads.
  if (effects.has(Effect::sends) && value.text.find_first_of("{[") != std::string::npos)
    return apply_files(Field::unknown(value.text), effects);
  if (effects.has(Effect::mention)) add_mention(use_.part, value, folders_);
  if (effects.has(Effect::target)) return apply_target(value, effects);
  apply_files(value, effects);
}

// The role's own reach, or else the one that an option gave the whole command.
Reach Describer::reach_of(const Effects& effects) const {
  for (const Effects& source : {effects, use_.effects}) {
    if (source.has(Effect::some)) return Reach::some;
    if (source.has(Effect::tree)) return Reach::tree;
  }
  return Reach::file;
}

void Describer::apply_files(const Field& name, const Effects& effects) {
  const Reach reach = reach_of(effects);
  Part& part = use_.part;
  const Folders& folders = effects.has(Effect::outside) ? context_.folders : folders_;
  if (effects.has(Effect::read)) add_file(part, name, folders, Action::read, reach);
  if (effects.has(Effect::run)) add_file(part, name, folders, Action::run);
  if (effects.has(Effect::write) || (effects.has(Effect::read) && use_.effects.has(Effect::in_place))) {
    add_file(part, name, folders, Action::write, is_one_file(name, folders) ? Reach::file : reach);
  }
  if (effects.has(Effect::remove)) add_file(part, name, folders, Action::remove, reach);
}

// As cp does: into the target if that is a folder, else onto it.
void Describer::apply_target(const Field& target, const Effects& effects) {
  const Strings paths = locate(target, folders_);
  if (use_.effects.has(Effect::prunes)) use_file(target, Action::remove, Reach::some);
  if (!target.known() || paths.empty()) return use_file(target, Action::write, reach_of(effects));
  const bool into = target.text.ends_with('/') || sources_.size() != 1 || std::ranges::all_of(paths, is_folder);
  const bool may_be_folder = std::ranges::any_of(
      paths, [&](const std::string& path) { return is_folder(path) || includes(context_.changed, path); });
  for (const Field& source : sources_) {
    const Reach reach = is_one_file(source, folders_) ? Reach::file : reach_of(effects);
    if (!into) use_file(target, Action::write, reach);
    if (!into && !may_be_folder) continue;
    std::string_view name = source.text;
    if (effects.has(Effect::remote)) name.remove_prefix(name.find(':') + 1);
    // rsync takes "src/" to mean what is in src; the others drop the slash.
    while (!effects.has(Effect::remote) && name.ends_with('/')) name.remove_suffix(1);
    name = file_name(name);
    if (!source.known() || name.empty() || name == "." || name == ".." || name.size() > kMaxNameBytes) {
      use_file(target, Action::write, Reach::some);
    } else {
      use_file({join_path(target.text, name)}, Action::write, reach);
    }
  }
}

// HEAD:.env names a file, and so may a bare word.
void Describer::apply_revision(const Field& value) {
  const size_t colon = value.start().find(':');
  const Field name = value.after(colon + 1);
  const Strings paths = locate(name, folders_);
  if (colon == std::string_view::npos && std::ranges::none_of(paths, exists)) return;
  use_file(name, Action::read, std::ranges::any_of(paths, is_folder) ? Reach::some : Reach::file);
}

// @FILE, NAME=@FILE, NAME=<FILE, and the host's side of HOST:CONTAINER.
void Describer::apply_embedded_file(const Field& value, const Effects& effects) {
  const std::string_view start = value.start();
  if (effects.has(Effect::volume)) {
    const size_t colon = start.find(':');
    const Field folder = colon == start.npos ? value : Field{std::string(start.substr(0, colon))};
    if (folder.known() && !is_among(folder.text, "/* .*")) return;
    use_file(folder, Action::read, Reach::some);
    if (!value.text.ends_with(":ro")) use_file(folder, Action::write, Reach::some);
    return;
  }
  size_t mark = effects.has(Effect::data) ? 0 : start.find_first_of("=@");
  if (mark < start.size() && start[mark] == '=' && effects.has(Effect::form)) ++mark;
  if (mark >= start.size()) {
    if (!value.known()) use_file(value, Action::read);
    return;
  }
  if (start[mark] != '@' && (start[mark] != '<' || effects.has(Effect::data))) return;
  const Field name = value.after(mark + 1);
  if (effects.has(Effect::data) || !name.known()) {
    if (!name.is("-")) use_file(name, Action::read);
    return;
  }
  for (const std::string& file : tokens(name.text.substr(0, name.text.find(';')), ",\"")) {
    if (file != "-") use_file({file}, Action::read);
  }
}

bool Describer::apply_network(const Field& value, const Effects& effects) {
  std::vector<Destination>& destinations = use_.part.destinations;
  if (effects.has(Effect::git_remote)) {
    apply_git_remote(value);
    return true;
  }
  if (effects.has_any({Effect::url, Effect::link, Effect::bucket}) &&
      is_among(lower(value.start()), "file:* fileb:*")) {
    use_file(local_file(value), Action::read);
    if (use_.effects.has(Effect::sends) && effects.has(Effect::url)) use_file(local_file(value), Action::write);
    return resolved_ = true;
  }
  const size_t before = destinations.size();
  if (effects.has(Effect::bucket) && has_scheme(value) && !value.text.starts_with("http")) {
    const size_t slash = value.start().find('/', value.text.find("://") + 3);
    const bool known = value.known() || slash != std::string_view::npos;
    destinations.push_back(known ? Destination{Destination::Kind::name, value.text.substr(0, slash)}
                                 : unknown_destination(value.text));
  } else if (effects.has(Effect::url)) {
    // A package manager or a client makes requests of its own from the URL that it is given.
    const bool plain = program_.does.has(Act::connect) && !use_.effects.has_any({Effect::sends, Effect::elsewhere}) &&
                       arguments_.unlisted.empty();
    destinations.push_back(
        url_destination(value.start().starts_with(':') ? Field{"localhost" + value.text, value.kind} : value, plain));
  } else if (effects.has(Effect::link)) {
    // A package may be written "name @ git+https://...".
    const size_t scheme = value.start().find("://");
    if (scheme != std::string_view::npos) {
      const Field url = value.after(value.text.find_last_of("@+= ", scheme) + 1);
      destinations.push_back(is_among(url.text, "http://* https://*") ? url_destination(url, false)
                                                                      : host_destination(url, port_));
    } else if (is_among(value.text,
                        "git@*:* github:* gitlab:* bitbucket:* gist:* *@*.*:* http:* https:* *@http:* *@https:* "
                        "git+*:* *@git+*:*")) {
      destinations.push_back(value.text.starts_with("git@") ? *remote_destination({value.text}, 22)
                                                            : unknown_destination(value.text));
    }
  } else if (effects.has(Effect::database)) {
    // A bare name is a database on the configured server.
    if (is_among(lower(value.text), "*host=* *hostaddr=*")) {
      destinations.push_back(unknown_destination("a host in a connection string"));
    } else if (contains(value.start(), '/') && !is_among(value.text, "*:///*")) {
      destinations.push_back(host_destination(value, port_));
    }
  } else if (effects.has(Effect::host)) {
    // A path is a socket on this machine.
    if (is_among(value.start(), "/* unix:*")) return resolved_ = true;
    destinations.push_back(host_destination(value, port_));
  } else if (effects.has(Effect::lookup)) {
    if (is_among(lower(value.text), "+* a aaaa any caa cname in mx ns ptr soa srv txt")) return true;
    destinations.push_back(host_destination(value.after(value.start().starts_with('@') ? 1 : 0), kDnsPort));
  } else if (effects.has(Effect::remote)) {
    if (const auto destination = remote_destination(value, port_)) {
      destinations.push_back(*destination);
      if (effects.has(Effect::target)) use_.effects.add(Act::share);
      // What is not known may be a local path after all.
      return value.known() || contains(value.start(), ':');
    }
  } else if (effects.has(Effect::mail)) {
    append(destinations, value.known() ? destinations_in(value.text) : std::vector{unknown_destination(value.text)});
  }
  if (destinations.size() > before && effects.has(Effect::target)) use_.effects.add(Act::share);
  return destinations.size() > before;
}

void Describer::apply_git_remote(const std::optional<Field>& remote) {
  std::vector<Destination>& destinations = use_.part.destinations;
  // What an earlier part changed is not in the files yet.
  if (context_.may_have_changed_remotes() || ++remotes_ > 2) {
    add_once(use_.part.repositories, std::string());
    return add_once(destinations, unknown_destination("a git remote"));
  }
  resolved_ = true;
  for (const std::string& folder : folders_.empty() ? Folders{""} : folders_) {
    const GitTargets targets =
        git_targets(remote, folder, context_.places.home, any_is_among(context_.changed, "*/.git/HEAD"));
    add_each_once(destinations, targets.destinations);
    add_each_once(remote_destinations_, targets.destinations);
    add_each_once(use_.part.repositories, targets.repositories);
  }
}

void Describer::apply_script(const Field& script, const Effects& effects) {
  const ScriptEffects found = effects.has(Effect::sed) ? sed_effects(script) : awk_effects(script);
  for (const Field& name : found.reads) use_file(name, Action::read);
  for (const Field& name : found.writes) use_file(name, Action::write);
  for (const Field& line : found.commands) launch_line(line);
  if (found.runs_code) use_.effects.add(Act::script);
  if (found.environment) use_.effects.add(Act::environment);
}

// curl's format may send what follows %output{FILE} or %output{>>FILE} there.
void Describer::apply_write_out(const Field& format) {
  if (format.start().starts_with('@') || (!format.known() && format.fixed == 0))
    return use_file(Field::unknown("a name in curl's format"), Action::write);
  constexpr std::string_view kMark = "%output{";
  for (size_t at = format.text.find(kMark); at != std::string::npos && use_.part.files.size() < kMaxFields;
       at = format.text.find(kMark, at)) {
    at += kMark.size() + (format.text.compare(at + kMark.size(), 2, ">>") == 0 ? 2 : 0);
    const std::string_view rest = std::string_view(format.text).substr(at, kMaxNameBytes);
    const std::string name(rest.substr(0, rest.find('}')));
    use_file(at + name.size() < format.start().size() ? Field{name} : Field::unknown(name), Action::write);
  }
}

void Describer::apply_query(const Field& query) {
  const QueryEffects found = query_effects(query);
  if (found.changes && use_.effects.has(Act::service)) use_.effects.add(Act::deploy);
  if (found.erases && use_.effects.has(Act::service)) use_.effects.add(Effect::erases);
  if (found.runs_code) use_.effects.add(Act::script);
}

// One that is too large to read is most often a dump, and restoring that drops what is there.
void Describer::apply_query_file(const Field& file) {
  if (!file.known()) return;
  for (const auto& [path, text] : contents_of(file)) {
    if (text) apply_query({*text});
    if (!text && use_.effects.has(Act::service)) use_.effects.add(Effect::erases);
  }
}

void Describer::launch_line(const Field& line) {
  use_.launches.push_back({.kind = Launch::Kind::line, .line = line, .folders = folders_});
}

}  // namespace interlock::rules::shell
