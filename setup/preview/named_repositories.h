#pragma once

#include <array>
#include <map>

#include "adapters/transcripts/step.h"

namespace interlock::preview {

// Works out the remote of a folder that is gone, from the transcripts that began there.
class NamedRepositories {
 public:
  struct Remote {
    enum class Origin { recorded, named, invented };
    friend auto names_of(Origin) { return std::array{"recorded", "named", "invented"}; }
    std::string url;
    Origin origin = Origin::invented;
  };

  void take(const transcripts::Step& step);
  // The one that a host recorded; else the one most often named, and of those first one with the folder's own name.
  Remote likeliest(std::string_view folder) const;

 private:
  void count_names_in(std::string_view text);

  std::map<std::string, size_t> recorded_;  // by URL
  std::map<std::string, size_t> named_;     // by HOST:OWNER/NAME
};

}  // namespace interlock::preview
