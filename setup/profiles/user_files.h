// The user's own settings for an agent, on their way to becoming the sandbox's copies.
#pragma once

#include <map>

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock::setup {

// A source is one of these, and gives nothing if what it names is missing or empty:
//   $NAME, or $NAME/more   a variable
//   FILE:a.b               a place in one of the files, where `*` stands for any key
//   :a.b, or $:a.b         a place in `entry`, or the variable that is named there
//   a URL, or a path       itself, with ~ for the home
class UserFiles {
 public:
  struct File {
    std::string source;  // on the host
    std::string text;
    Json value;  // null unless it is JSON, TOML or a .env file
  };
  struct Found {
    std::string name;  // the variable's, or the last key of its place
    std::string value;
    bool is_variable = false;
  };

  // Reads those that exist of a name in `folder`, or of a whole path. The last part may have a `*`. Returns their names
  // for the sandbox, where one from elsewhere in the home lies in `folder`. Of two that have one name, the newer
  // counts.
  Result<Strings> add(const std::string& folder, const std::string& pattern);

  std::vector<Found> find(std::string_view source, const Json& entry = {}) const;
  std::string first(const Strings& sources, const Json& entry = {}) const;
  // The values at FILE:PLACE.
  std::vector<Json> values(std::string_view source) const;

  // Puts each key's stand-in in its place, in the text of every file. It must be the last change to them.
  void hide(const std::map<std::string, std::string>& stand_ins);
  // Takes the members for which `goes` holds out of the objects at FILE:PLACE, in a JSON file.
  void erase(std::string_view source, const std::function<bool(const std::string&)>& goes);
  // Adds to a JSON file, which need not exist. Lists are joined, and any other value of `more` wins.
  void merge(const std::string& name, const Json& more);

  std::map<std::string, File> files;
};

}  // namespace interlock::setup
