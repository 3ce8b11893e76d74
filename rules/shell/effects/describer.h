// Applies a description to a command's arguments: describe.cpp decides which effects hold, effects.cpp says what
// each does to an argument, doubts.cpp deals with what is not listed, sources.cpp with where packages come from,
// forge.cpp with the repository that a command addresses, and launches.cpp finds the commands that the program starts.
#pragma once

#include "rules/shell/descriptions/arguments.h"
#include "rules/shell/effects/use.h"
#include "rules/shell/words/addresses.h"
#include "rules/shell/words/paths.h"

namespace interlock::rules::shell {

// All that can be said of an argument whose meaning is not described: the program may read it if it names a file that
// exists, and may contact it if it is a URL.
void add_mention(Part& part, Field value, const Folders& folders);

// Whether `git push` with these arguments, from one of `folders`, forces or deletes the remote's default branch. A
// branch that cannot be known may be that one.
bool overwrites_default_branch(const Arguments& push, const Folders& folders, const Context& context);

// Whether it surely changes nothing but topic branches, and deletes none.
bool pushes_topic_branches(const Arguments& push, const Folders& folders, const Context& context);

class Describer {
 public:
  Describer(const Description& program, const Fields& argv, const Context& context);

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

  void doubt_unlisted_options();
  void doubt_address(const Field& operand);
  void claim_variables();
  void doubt_unlisted_variables();
  // False if the value is no address. `named_so` says that its option or variable is called like a server.
  bool guess_destination(const Field& value, bool named_so);
  void guess_file(const Field& value);
  void apply_configuration(const Field& names);

  bool apply_hosted(const Field& name);
  void apply_addresses(const Field& file);
  void apply_requirements(const Field& file);
  // Each path that `file` may mean, with its text unless that cannot be read whole.
  using Content = std::pair<std::string, std::optional<std::string>>;
  std::vector<Content> contents_of(const Field& file) const;
  // Nothing if the line changes the file first, or it cannot be read whole.
  std::optional<std::string> text_of(const Field& file) const;

  void name_repository();
  void name_new_branch();
  void name_git_repository();
  void name_forge_repository();
  void read_api_call(const std::string& host, Strings& named);
  bool may_command_bots() const;

  void add_launches();
  void pass_arguments(const Fields& arguments);
  void launch_for_items(Launch launch);
  void look_for_module(const std::string& name);
  void look_for_package(Field& package);
  void launch_input();

  void use_file(const Field& name, FileUse::Action action, FileUse::Reach reach = FileUse::Reach::file) {
    add_file(use_.part, name, folders_, action, reach);
  }
  void apply(const Claim& claim);
  void apply_files(const Field& name, const Effects& effects);
  void apply_target(const Field& target, const Effects& effects);
  void apply_revision(const Field& value);
  void apply_embedded_file(const Field& value, const Effects& effects);
  // True if the value names something on the network, and so is no local file.
  bool apply_network(const Field& value, const Effects& effects);
  void apply_git_remote(const std::optional<Field>& remote);
  void apply_script(const Field& script, const Effects& effects);
  void apply_write_out(const Field& format);
  void apply_query(const Field& query);
  void apply_query_file(const Field& file);
  void apply_patches();
  void launch_line(const Field& line);
  FileUse::Reach reach_of(const Effects& effects) const;

  const Description& program_;
  const Context& context_;
  Arguments arguments_;
  Folders folders_;
  std::vector<const Description*> cases_;  // the entries of `when` that hold
  const std::vector<Role>* roles_ = nullptr;
  std::vector<Claim> claims_;
  Fields sources_;    // the operands that a `target` receives
  Fields unclaimed_;  // the operands that have no role
  Fields command_;    // the operands that are a command
  Fields addresses_;  // the values of variables that are not listed and may name a server
  size_t lists_ = 0;  // how many lists of requirements were read
  uint16_t port_ = 0;
  size_t remotes_ = 0;                            // how many git remotes were looked up
  bool resolved_ = false;                         // where it connects was worked out, even if that is nowhere
  std::vector<Destination> remote_destinations_;  // those that are git remotes
  Use use_;
};

}  // namespace interlock::rules::shell
