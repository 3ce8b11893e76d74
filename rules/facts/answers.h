// Answers that last: what an approver has said of one agent in one workspace, for its later sessions too.
// Each `fields` is a stored format: add to it, and change nothing.
#pragma once

#include "rules/facts/labels.h"

namespace interlock::rules {

// One command of a shell line, written out in full.
struct Invocation {
  std::string folder;  // where it runs
  Strings variables;   // NAME=VALUE, that the line exports to it
  Strings argv;

  bool empty() const { return argv.empty(); }
  void fields(auto& f) { f.if_set("folder", folder, "variables", variables, "argv", argv); }
  bool operator==(const Invocation&) const = default;
};

// What is known of the definition that came with a call of an undescribed tool. The hints are its server's word, so
// only those are kept that make for more caution.
struct ToolDefinition {
  std::string digest;       // empty if the caller gave none
  bool changes = false;     // readOnlyHint is false
  bool destroys = false;    // destructiveHint is true
  bool open_world = false;  // openWorldHint is true

  static ToolDefinition of(const Json& definition, std::string digest);
  void fields(auto& f) {
    f.if_set("digest", digest, "changes", changes, "destroys", destroys, "open_world", open_world);
  }
  bool operator==(const ToolDefinition&) const = default;
};

struct LastingAnswer {
  enum class Kind {
    unknown,
    source,       // `sources` may go to `recipients`
    project,      // `commands` may run
    development,  // `file` holds only development values
    tool,         // `tool` does `does`
  };
  friend auto names_of(Kind) { return std::array{"", "source", "project", "development", "tool"}; }
  enum class Does { unknown, reads_private, reads_public, reads_both, sends, changes };
  friend auto names_of(Does) { return std::array{"", "private", "public", "reads", "sends", "changes"}; }

  Kind kind = Kind::unknown;
  std::string name;   // by which a vote chooses it among a request's offers
  std::string grant;  // its id, once it is given

  std::vector<Source> sources;
  Readers recipients;

  std::vector<Invocation> commands;
  int data = 0;  // the label that was shown, which a later session must not outgrow

  EnvFile file;
  Strings variables;   // that it sets
  Strings looks_like;  // the kinds of secret that are recognised in it

  std::string tool;
  std::string definition;  // its digest
  Does does = Does::unknown;
  std::string argument;  // that says where it sends

  void fields(auto& f) {
    f.always("kind", kind, "name", name);
    f.if_set("grant", grant, "sources", sources, "recipients", recipients, "commands", commands, "data", data);
    f.if_set("file", file, "variables", variables, "looks_like", looks_like);
    f.if_set("tool", tool, "definition", definition, "does", does, "argument", argument);
  }
  bool operator==(const LastingAnswer&) const = default;
};
using LastingAnswers = std::vector<LastingAnswer>;

}  // namespace interlock::rules
