// Follows a parsed line in the order in which it would run, and gathers its parts. Control flow is in walk.cpp, simple
// commands in run.cpp, and the shell's own commands in builtins.cpp and variables.cpp.
#pragma once

#include <deque>
#include <set>

#include "rules/shell/effects/use.h"
#include "rules/shell/words/expand.h"

namespace interlock::rules::shell {

// The shell's state after a command. The two differ where it matters to && and ||, as after cd.
struct Outcome {
  Scope succeeded;
  Scope failed;
  Stream output;

  static Outcome either_way(const Scope& scope) { return {scope, scope}; }
  Scope merged() const { return Scope::merge(succeeded, failed); }
};

// Whether one of the command's redirects could keep it from running.
bool may_not_start(const Command& command);

// For one line, on one thread.
class Walker final : ExpansionHandler {
 public:
  Walker(const Programs& programs, const Places& places);

  std::vector<Part> parts_of(std::string_view line);

 private:
  // A simple command whose words are expanded.
  struct Call {
    Fields argv;
    Fields environment;  // the NAME=VALUE before it
    Stream input;
    Part redirects;  // only its files, destinations and acts
  };

  struct Definition {
    const Command* function = nullptr;
    Scope scope;
  };

  // walk.cpp
  Outcome walk(const Command& command, Scope scope, const Stream& input);
  Outcome walk_compound(const Command& command, Scope scope, const Stream& input);
  Outcome walk_text(const Field& text, const Scope& scope, const Stream& input, std::string_view runner);
  Outcome sequence(const Command& command, const Scope& scope, const Stream& input);
  Outcome chain(const Command& command, const Scope& scope, const Stream& input);
  Outcome pipeline(const Command& command, const Scope& scope, const Stream& input);
  Outcome branch(const Command& command, const Scope& scope, const Stream& input);
  Outcome choice(const Command& command, Scope scope, const Stream& input);
  Outcome test(const Command& command, Scope scope);
  Outcome loop(const Command& command, const Scope& scope, const Stream& input);
  Outcome each(const Command& command, Scope scope, const Stream& input);
  Scope until_stable(const Command& loop, Scope scope, const Stream& input, const Field& item);
  Scope with_jumps(const Scope& scope) const;
  void mark_loop(size_t first);
  void overlap_from(size_t first);
  void walk_uncalled_functions();
  bool enter_level();

  // run.cpp
  Outcome simple(const Command& command, Scope scope, const Stream& input);
  Stream redirect(const Command& command, Scope& scope, Stream input, Part& part);
  Outcome call(const Call& call, const Scope& scope);
  Outcome call_function(const Command& function, const Call& call, Scope scope);
  Outcome call_command(const Call& call, const Scope& scope);
  Stream run_program(const Call& call, Scope scope);
  Stream launch(const Launch& launch, const Use& use, const Stream& input, Scope scope);
  void apply_environment(const Fields& environment, Scope& scope);
  void add(Part part, const Scope& scope);
  void note_changes(const Part& part);
  void add_own(const Call& call, const Scope& scope, std::optional<Act> act = {});
  static void add_secrets(const Call& call, Part& part);
  void add_redirects(const Part& redirects, const Scope& scope);
  Stream substitute(const Piece& piece, const Scope& scope) override;
  void opaque(std::string_view reason) override;
  void runs_unseen(std::string_view reason);

  // builtins.cpp
  std::optional<Outcome> builtin(const Call& call, Scope scope);
  Outcome pass_on(const Call& call, const Scope& scope);
  Outcome change_folder(const Call& call, const Scope& scope);
  bool is_surely_there(const Folders& folders) const;
  Outcome source(const Call& call, Scope scope);
  void trap(const Call& call, const Scope& scope);
  void alias(const Call& call);
  void set_options(const Call& call, Scope& scope);

  // variables.cpp
  void assign(const std::string& name, const Fields& value, Scope& scope) override;
  void assign(const Assignment& assignment, Scope& scope);
  void assign_named(const Field& name, const Field& value, Scope& scope);
  void declare(const Call& call, Scope& scope);
  void read(const Call& call, Scope& scope);
  void unset(const Call& call, Scope& scope);

  Expander expander(Scope& scope) { return {scope, *this, budget_}; }

  const Programs& programs_;
  const Places& places_;
  Budget budget_;
  std::vector<Part> parts_;
  Strings changed_;             // see Context
  size_t switches_ = 0;         // how many commands may have changed the branch
  std::string checked_out_;     // by the last program, if it succeeds
  Strings disturbed_;           // paths beneath which a folder may have been removed or locked
  Stream substituted_;          // what the latest substitution prints
  std::deque<Script> scripts_;  // kept, since definitions point into them
  std::vector<Definition> definitions_;
  std::set<const Command*> called_;
  std::vector<const Command*> calls_;  // the functions that are running
  Strings locals_;                     // of those functions
  std::map<std::string, Fields> aliases_;
  Strings expanding_;              // the aliases that are being expanded
  std::vector<Field> traps_;       // to be judged again at the end
  std::optional<Scope> jumps_;     // what break, continue and return carried out of the current loop or function
  std::optional<size_t> overlap_;  // the first part that may still be running while later ones do
  size_t open_loops_ = 0;
  size_t passes_ = 1;  // how often the enclosing for loops repeat what is being walked
  int loops_ = 0;
};

}  // namespace interlock::rules::shell
