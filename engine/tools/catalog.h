// What is known of the ways that people install tools. A list here has one space between its words.
#pragma once

#include <span>
#include <string_view>

namespace interlock::engine {

struct ToolchainKind {
  std::string_view variables;  // that name its folder
  std::string_view places;     // where it usually is, in the user's home
  std::string_view markers;    // what a folder elsewhere must all have. With none, it is only ever at `places`
  std::string_view on_path;    // what its set-up puts on PATH; `*` is each folder, and `@` nvm's default version
  std::string_view layered;    // where it writes in ordinary use, which then goes to scratch space
  std::string_view parts;      // that are shown, if not all of it
};

// In the order in which they go on PATH.
std::span<const ToolchainKind> toolchain_kinds();

// Whether a file of this name, in a toolchain, is for passwords and tokens.
bool is_credential_file(std::string_view name);
// Whether a folder of this name holds only what was installed, in more files than can be watched.
bool is_installed_tree(std::string_view name, bool in_known_toolchain);

}  // namespace interlock::engine
