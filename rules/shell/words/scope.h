// What is known of a shell's state at one point in a line. Where two ways meet, only what both agree on survives.
#pragma once

#include <map>

#include "rules/facts/destination.h"
#include "rules/shell/syntax/syntax.h"
#include "rules/shell/words/field.h"

namespace interlock::rules::shell {

struct Variable {
  // One for a plain value. Null if nothing is known of it.
  std::shared_ptr<const Fields> items;
  bool exported = false;
  bool untracked = false;  // it is read-only, or converts what it is given

  bool operator==(const Variable& other) const;
};

// Cheap to copy: the tables are shared until one is changed.
class Scope {
 public:
  // The positional parameters are the items of the variable "@".
  const Variable* find(const std::string& name) const;
  // One of which nothing is known, if there is none.
  Variable get(const std::string& name) const { return find(name) != nullptr ? *find(name) : Variable(); }
  const Fields* value(const std::string& name) const;
  void set(const std::string& name, Fields items);
  void forget(const std::string& name);
  void put(const std::string& name, const Variable& variable);
  // After something that may have set any variable. HOME stays, or nothing under ~ could be named.
  void forget_all();
  const std::map<std::string, Variable>& variables() const { return *variables_; }
  size_t variable_count() const { return variables_->size(); }

  // The body that `name` certainly has, if any.
  const Command* function(const std::string& name) const;
  void define(const std::string& name, const Command* body);

  // What a new shell started from this one would know.
  Scope child() const;
  // True of whichever of the two came about.
  static Scope merge(const Scope& a, const Scope& b);
  bool operator==(const Scope& other) const;

  Folders folders;
  Folders previous_folders;     // for cd -
  std::vector<Folders> pushed;  // for popd
  // The branch that the line has surely checked out, in these folders, by its so-manyth change of branch.
  struct Branch {
    std::string name;
    Folders folders;
    size_t number = 0;
    bool operator==(const Branch&) const = default;
  } branch;
  bool reachable = true;  // false after exit
  bool altered = false;
  bool wide_globs = false;          // they may match hidden files, and in either case
  bool last_pipe = false;           // the end of a pipeline may run in this shell
  std::vector<Destination> relays;  // proxies and mirrors named in the environment

 private:
  using Variables = std::map<std::string, Variable>;
  using Functions = std::map<std::string, const Command*>;

  std::shared_ptr<const Variables> variables_ = std::make_shared<Variables>();
  std::shared_ptr<const Functions> functions_ = std::make_shared<Functions>();
};

}  // namespace interlock::rules::shell
