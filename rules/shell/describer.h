// Applies a description to a command's arguments: describe.cpp decides which effects hold, effects.cpp says what
// each does to an argument, and launches.cpp finds the commands that the program starts.
#pragma once

#include "rules/shell/arguments.h"
#include "rules/shell/use.h"

namespace interlock::rules::shell {

// All that can be said of an argument whose meaning is not described: the program may read it if it names a file that
// exists, and may contact it if it is a URL.
void add_mention(Part& part, Field value, const Folders& folders);

class Describer {
 public:
  Describer(const Description& program, const Fields& argv, const Setting& setting);

  Use use();

 private:
  // An operand or an option's value, with what is done to it.
  struct Claim {
    Field value;
    Effects effects;
  };

  bool holds(const std::string& condition) const;
  void choose_cases(const Description& parent);
  void claim_options();
  void claim_operands();
  void claim(const Field& value, Effects effects);
  void add_implied_files();
  void judge_destruction();
  void finish();
  void describe_output();

  void add_launches();
  void pass_arguments(const Fields& arguments);
  void launch_for_items(Launch launch);
  void look_for_module(const std::string& name);
  void look_for_package(Field& package);
  void launch_input();

  void apply(const Claim& claim);
  void apply_files(const Field& name, const Effects& effects);
  void apply_target(const Field& target, const Effects& effects);
  void apply_revision(const Field& value);
  void apply_embedded_file(const Field& value, const Effects& effects);
  // True if the value names something on the network, and so is no local file.
  bool apply_network(const Field& value, const Effects& effects);
  void apply_git_remote(const std::optional<Field>& remote);
  void apply_script(const Field& script, const Effects& effects);
  void apply_query(const Field& query);
  void launch_line(const Field& line);
  FileUse::Reach reach_of(const Effects& effects) const;

  const Description& program_;
  const Setting& setting_;
  Arguments arguments_;
  Folders folders_;
  std::vector<const Description*> cases_;  // the entries of `when` that hold
  const std::vector<Role>* roles_ = nullptr;
  std::vector<Claim> claims_;
  Fields sources_;  // the operands that a `target` receives
  Fields command_;  // the operands that are a command
  uint16_t port_ = 0;
  size_t remotes_ = 0;     // how many git remotes were looked up
  bool resolved_ = false;  // where it connects was worked out, even if that is nowhere
  Use use_;
};

}  // namespace interlock::rules::shell
