#pragma once

#include <map>
#include <set>
#include <string>

namespace interlock::sandbox {

using Variables = std::map<std::string, std::string>;

// What commands find in place when they start.
struct Environment {
  Variables variables;
  std::map<std::string, std::string> files;     // by path. One that is there is kept, unless it is in /etc/interlock
  std::map<std::string, std::string> settings;  // files that replace what is there
  std::map<std::string, std::string> state;     // the same, but only if they differ from what was given the last time
  std::set<std::string> sealed;                 // folders that commands cannot change
  std::map<std::string, std::string> links;     // from path to target
  std::set<std::string> layers;                 // folders of read-only mounts that can be written, in scratch space

  // Keeps what is here already.
  void merge(Environment more) {
    variables.merge(more.variables);
    files.merge(more.files);
    settings.merge(more.settings);
    state.merge(more.state);
    sealed.merge(more.sealed);
    links.merge(more.links);
    layers.merge(more.layers);
  }
  bool operator==(const Environment&) const = default;
};

}  // namespace interlock::sandbox
