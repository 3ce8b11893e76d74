// What one program would do with its arguments.
#pragma once

#include "rules/shell/descriptions/description.h"
#include "rules/shell/descriptions/programs.h"
#include "rules/shell/words/field.h"
#include "rules/shell/words/scope.h"

namespace interlock::rules::shell {

// Among the changed paths, it says that a repository may be on another branch by now.
constexpr std::string_view kSomeHead = "/.git/HEAD";
// And this, that it may have other tags.
constexpr std::string_view kSomeTags = "/.git/refs/tags";

inline constexpr std::array kNetworkActs = {Act::connect, Act::service, Act::inbox,  Act::install,
                                            Act::publish, Act::share,   Act::deploy, Act::script};

// The circumstances of a command.
struct Context {
  const Places& places;
  Folders folders;
  Stream input;
  const Strings& changed;  // the paths that earlier parts write or remove, which the disk does not show yet
  const Scope& scope;

  bool may_have_changed_remotes() const {
    return any_is_among(changed,
                        "*/.git */.git/config */config.worktree */.git/refs/remotes */.gitconfig */git/config");
  }
};

// A command that a program starts.
struct Launch {
  enum class Kind {
    argv,   // `fields`
    line,   // a shell runs `line`, with `fields` as $1 and on
    input,  // a shell runs its input
  };
  Kind kind = Kind::argv;
  Fields fields;
  Field line;
  Folders folders;
  Fields environment;  // NAME=VALUE
};

struct Use {
  Part part;
  std::vector<Launch> launches;
  Effects effects;  // of the command as a whole, such as `wrapper`
  Stream output;
  std::string checks_out;  // the branch that is current once it has succeeded, if that is certain
};

// `argv` starts with a known program.
Use describe(const Fields& argv, const Programs& programs, const Context& context);

// The same for find, whose arguments are an expression. Adds to `use`.
void describe_find(const Description& program, const Fields& argv, const Context& context, Use& use);

// What a few programs that are often substituted, such as pwd and mktemp, would print.
std::optional<Field> printed_by(const Part& part, const Fields& argv, const Context& context);

// The commands that xargs or parallel makes of `launch`, given the names in `input`.
std::vector<Launch> with_items(Launch launch, const std::optional<Field>& placeholder, const Stream& input);

}  // namespace interlock::rules::shell
