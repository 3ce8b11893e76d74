// The data files that are compiled in (see cmake/embed.cmake), sorted by name.
#pragma once

#include <string_view>
#include <vector>

namespace interlock::rules {

struct EmbeddedFile {
  std::string_view name;  // without ".toml"
  std::string_view text;
};

std::vector<EmbeddedFile> pack_files();
std::vector<EmbeddedFile> program_files();

}  // namespace interlock::rules
