#include "engine/tools/toolchains.h"

#include <sys/stat.h>

#include <cstring>

#include "base/os/files.h"
#include "base/text/path.h"
#include "engine/tools/catalog.h"

namespace interlock::engine {
namespace {

constexpr std::string_view kSystemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
constexpr std::string_view kSystemFolders = "/usr /bin /sbin /lib /lib32 /lib64 /etc/alternatives";
// A folder in here, named as one that cannot be shown, has scripts that stand in for its programs.
constexpr std::string_view kStandIns = "/etc/interlock/not-shown";
constexpr size_t kMaxPathEntries = 128;
// Past this many, only a name that would otherwise find another program gets one.
constexpr size_t kUsualStandIns = 300;
constexpr int kMaxAliases = 8;

Strings words_of(std::string_view list, char separator = ' ') {
  Strings words;
  for (const std::string_view word : split(list, separator)) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

bool is_in_any(const std::string& path, const Strings& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) { return is_within(path, folder); });
}

bool can_run(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111) != 0;
}

// The folder in `versions` that a new shell would use, such as v20.1.0; empty if there is none.
std::string default_of_nvm(Disk& disk, const std::string& root, const std::string& versions) {
  std::string wanted = "default";
  for (int step = 0; step < kMaxAliases; ++step) {
    const std::string alias(trim(disk.read(fmt::format("{}/alias/{}", root, wanted))));
    if (alias.empty()) break;
    wanted = alias;
  }
  const std::string prefix =
      is_one_of(wanted, "default node stable") ? "v" : (wanted[0] == 'v' ? "" : "v") + wanted + ".";
  std::string best;
  for (const std::string& name : disk.names_in(versions).value_or(Strings())) {
    if ((name + ".").starts_with(prefix) && ::strverscmp(name.c_str(), best.c_str()) > 0) best = name;
  }
  return best;
}

std::string stand_in(const std::string& program, const std::string& folder) {
  const std::string message = fmt::format(
      "interlock: your PATH leads to {}, and the sandbox does not show {}; add that, or the folder that it is "
      "installed "
      "in, to `folders` under [sandbox]",
      printable(program), printable(folder));
  return fmt::format("#!/bin/sh\nprintf '%s\\n' {} >&2\nexit 127\n", shell_quote(message));
}

class ToolchainSearch {
 public:
  ToolchainSearch(Disk& disk, const ToolQuery& query, std::function<bool(const std::string&)> is_private)
      : disk_(disk), query_(query), is_private_(std::move(is_private)), visible_(words_of(kSystemFolders)) {
    visible_.push_back(query.workspace);
    visible_.insert(visible_.end(), query.mounted.begin(), query.mounted.end());
    path_ = words_of(variable("PATH"), ':');
    path_.resize(std::min(path_.size(), kMaxPathEntries));
  }

  Toolchains run() {
    Strings first;
    for (const ToolchainKind& kind : toolchain_kinds()) {
      for (const std::string& root : roots_of(kind)) add(kind, root, first);
    }
    path_.insert(path_.begin(), first.begin(), first.end());
    for (const std::string& entry : words_of(kSystemPath, ':')) add_once(path_, entry);
    add_once(path_, query_.home + "/.local/bin");
    // Every folder has its turn before any link, so that links cannot take all the room.
    for (const std::string& entry : path_) {
      if (const auto route = entry.starts_with('/') ? disk_.follow(entry) : std::nullopt) reach(*route, true);
    }
    Strings inside;
    for (const std::string& entry : path_) {
      if (includes(inside, entry)) continue;
      if (entry.starts_with('/') && add_stand_ins(entry)) inside.push_back(std::string(kStandIns) + normal_path(entry));
      inside.push_back(entry);
    }
    found_.environment.variables["PATH"] = join(inside, ":");
    std::erase_if(found_.environment.links, [this](const auto& link) { return is_in_any(link.first, visible_); });
    return std::move(found_);
  }

 private:
  std::string variable(const std::string& name) const {
    const auto given = query_.variables.find(name);
    return given != query_.variables.end() ? given->second : "";
  }

  bool has_markers(const ToolchainKind& kind, const std::string& folder) {
    const auto is_there = [&](const std::string& marker) { return disk_.has(join_path(folder, marker)); };
    return !kind.markers.empty() && std::ranges::all_of(words_of(kind.markers), is_there);
  }

  Strings roots_of(const ToolchainKind& kind) {
    Strings roots;
    for (const std::string& name : words_of(kind.variables)) {
      const std::string folder = variable(name);
      if (!folder.starts_with('/') || !has_markers(kind, folder)) continue;
      // An environment of conda's lies in an installation, which has conda itself.
      const std::string above = parent_path(parent_path(normal_path(folder)));
      if (file_name(parent_path(normal_path(folder))) == "envs" && has_markers(kind, above)) add_once(roots, above);
      add_once(roots, normal_path(folder));
    }
    for (const std::string& place : words_of(kind.places)) {
      if (disk_.has(query_.in_home(place))) add_once(roots, query_.in_home(place));
    }
    return roots;
  }

  void add(const ToolchainKind& kind, const std::string& root, Strings& first) {
    for (const std::string& part : words_of(kind.parts.empty() ? "." : kind.parts)) {
      const std::optional<Disk::Route> route = disk_.follow(join_path(root, part));
      if (route && (is_in_any(route->end, visible_) || (!is_steered(*route) && show(route->end, true))))
        keep_links(*route);
    }
    for (const std::string& part : words_of(kind.layered)) {
      if (const std::optional<Disk::Route> route = disk_.follow(join_path(root, part))) add_layer(route->end);
    }
    const Strings entries = query_.is_from_shell || !is_within(root, query_.home) ? Strings() : entries_of(kind, root);
    const std::string own = kind.parts.empty() ? root : root + "/bin";
    if (std::ranges::none_of(path_, [&](const std::string& entry) { return is_within(entry, own); }))
      first.insert(first.end(), entries.begin(), entries.end());
  }

  Strings entries_of(const ToolchainKind& kind, const std::string& root) {
    Strings entries;
    for (const std::string& pattern : words_of(kind.on_path)) {
      const size_t mark = std::min(pattern.find_first_of("*@"), pattern.size());
      const std::string folder = join_path(root, pattern.substr(0, mark));
      const Strings names = mark == pattern.size() ? Strings{""}
                            : pattern[mark] == '@' ? Strings{default_of_nvm(disk_, root, folder)}
                                                   : disk_.names_in(folder).value_or(Strings());
      for (const std::string& name : names) {
        const std::string entry = normal_path(folder + name + pattern.substr(std::min(mark + 1, pattern.size())));
        if (disk_.has(entry)) entries.push_back(entry);
      }
    }
    return entries;
  }

  // Commands make the workspace's links, and must not choose what is mounted.
  bool is_steered(const Disk::Route& route) const {
    return std::ranges::any_of(route.links,
                               [this](const auto& link) { return is_within(link.first, query_.workspace); });
  }

  // Whether it holds much else, whatever markers it has.
  bool is_too_wide(const std::string& folder) const {
    const Strings shared = {query_.home + "/.local/share", query_.in_home(".local/share"), query_.in_home(".config"),
                            query_.home + "/.config", query_.home + "/.cache"};
    return std::ranges::any_of(shared, [&](const std::string& one) { return is_within(one, folder); }) ||
           is_one_of(folder, "/home /media /mnt /opt /root /run /srv /tmp /var") || parent_path(folder) == "/home" ||
           is_in_any(folder, {"/dev", "/etc", "/proc", "/sys"});
  }

  bool show(const std::string& folder, bool is_known) {
    if (found_.folders.size() >= query_.room || is_too_wide(folder) || is_private_(folder) || !disk_.names_in(folder))
      return false;
    found_.folders.push_back({folder, is_known});
    visible_.push_back(folder);
    return true;
  }

  void add_layer(const std::string& folder) {
    const auto holds = [&](const Toolchains::Folder& shown) { return is_within(folder, shown.path); };
    if (!is_within(folder, query_.workspace) && std::ranges::any_of(found_.folders, holds))
      found_.environment.layers.insert(folder);
  }

  void keep_links(const Disk::Route& route) { found_.environment.links.insert(route.links.begin(), route.links.end()); }

  // The outermost folder around `path` that is an installation.
  bool show_installation(const std::string& path) {
    const auto is_known = [this](const std::string& folder) {
      return std::ranges::find_if(toolchain_kinds(), [&](const ToolchainKind& kind) {
        return kind.parts.empty() && has_markers(kind, folder);
      });
    };
    for (size_t end = 0; end < path.size();) {
      end = std::min(path.find('/', end + 1), path.size());
      const std::string folder = path.substr(0, end);
      const auto kind = is_known(folder);
      if (kind == toolchain_kinds().end() || !show(folder, true)) continue;
      for (const std::string& part : words_of(kind->layered)) add_layer(normal_path(join_path(folder, part)));
      return true;
    }
    return path.starts_with("/opt/") && show(path.substr(0, path.find('/', std::strlen("/opt/"))), false);
  }

  // Makes the route work inside, if it may.
  bool reach(const Disk::Route& route, bool is_on_path) {
    if (!is_in_any(route.end, visible_)) {
      if (is_steered(route)) return false;
      if (!show_installation(is_on_path ? route.end : parent_path(route.end))) {
        if (!is_on_path || !is_one_of(file_name(route.end), "bin sbin") || !show(route.end, false)) return false;
        add_layer(route.end);
      }
    }
    keep_links(route);
    return true;
  }

  bool is_elsewhere_on_path(const std::string& entry, const std::string& name) {
    if (folders_by_name_.empty()) {
      for (const std::string& other : path_) {
        for (const std::string& one :
             (other.starts_with('/') ? disk_.names_in(other) : std::nullopt).value_or(Strings()))
          folders_by_name_[one] = other;
      }
    }
    return folders_by_name_[name] != entry;
  }

  // For each program in this folder of PATH that cannot be reached. Returns whether there is any.
  bool add_stand_ins(const std::string& entry) {
    const std::optional<Disk::Route> folder = disk_.follow(entry);
    if (!folder || !examined_.insert(folder->end).second) return false;
    const bool is_visible = is_in_any(folder->end, visible_);
    bool any = false;
    for (const std::string& name : disk_.names_in(folder->end).value_or(Strings())) {
      const std::string program = join_path(folder->end, name);
      if (!is_visible && found_.environment.files.size() >= kUsualStandIns && !is_elsewhere_on_path(entry, name))
        continue;
      // Nearly all end here, and leave nothing that would have to be looked at again before each command.
      const std::string end = is_visible ? resolve_path(program) : program;
      const bool is_plain = end == program || is_within(end, "/usr");
      if ((is_visible && is_plain) || !can_run(program)) continue;
      const std::optional<Disk::Route> route = is_visible ? disk_.follow(program) : std::nullopt;
      if (route && reach(*route, false)) continue;
      found_.environment.files[fmt::format("{}{}/{}", kStandIns, normal_path(entry), name)] =
          stand_in(join_path(entry, name), parent_path(end));
      any = true;
    }
    return any;
  }

  Disk& disk_;
  const ToolQuery& query_;
  std::function<bool(const std::string&)> is_private_;
  Strings visible_;
  Strings path_;
  std::set<std::string> examined_;
  std::map<std::string, std::string> folders_by_name_;  // the last on PATH that has each
  Toolchains found_;
};

}  // namespace

std::string ToolQuery::in_home(std::string_view path) const {
  for (const auto& [usual, name] : {std::pair(".config", "XDG_CONFIG_HOME"), {".local/share", "XDG_DATA_HOME"}}) {
    const auto moved = variables.find(name);
    if (is_within(path, usual) && moved != variables.end() && moved->second.starts_with('/'))
      return normal_path(moved->second + std::string(path.substr(std::strlen(usual))));
  }
  return join_path(home, path);
}

Toolchains find_toolchains(Disk& disk, const ToolQuery& query,
                           const std::function<bool(const std::string&)>& is_private) {
  return ToolchainSearch(disk, query, is_private).run();
}

}  // namespace interlock::engine
