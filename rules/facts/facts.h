// What a call would do, as far as that can be known beforehand. Facts are gathered once, with the help of the disk,
// and are recorded with the decision; the evaluator sees nothing else of the machine.
// Each `fields` is a stored format: add to it, and change nothing.
#pragma once

#include <map>
#include <memory>

#include "base/json/codec.h"
#include "rules/facts/answers.h"
#include "rules/facts/destination.h"
#include "rules/facts/repository.h"
#include "rules/text.h"

namespace interlock::rules {

// The folders that a policy's path patterns start from. All are resolved; one that does not apply is empty.
struct Places {
  std::string workspace;
  std::string cwd;
  std::string home;       // the user's
  std::string interlock;  // Interlock's own home
  std::string policy;     // the policy file
  std::string programs;   // the folder of Interlock's own programs
  Remotes remotes;        // the workspace's own

  bool operator==(const Places&) const = default;
};

// Folders that exist on no machine, so that an example or a scenario gives the same result on all.
Places example_places();

struct FileUse {
  enum class Action { read, write, remove, run };  // running a file reads it, and removing one writes it
  enum class Reach {
    file,  // this path alone
    tree,  // and everything beneath it: tar, cp -r, rm -r
    some,  // and some of what is beneath it, chosen at run time: grep -r, find -exec
  };
  friend auto names_of(Action) { return std::array{"read", "write", "remove", "run"}; }
  friend auto names_of(Reach) { return std::array{"", "tree", "some"}; }

  Action action = Action::read;
  Reach reach = Reach::file;
  // Absolute. If `known` is false it is the word as written, such as "$DIR/.env".
  std::string path;
  bool known = true;
  // Other names of the same file, by way of symbolic links.
  Strings aliases;
  // The labels that it carries because of how it was written.
  int data = 0;
  int untrusted = 0;
  std::string labelled;   // the file beneath it that those come from, if they are not its own
  bool unlisted = false;  // it is a folder too large to look through, so anything may be in it
  bool guessed = false;   // it is an argument of an undescribed tool, which may be no path at all
  std::string digest;     // of its content, if it is an env file that a person could answer for

  // The paths that it stands for, where they are too many to record: a wide glob's matches, a long loop's values. Those
  // that rules care about become uses of their own.
  struct Members {
    Strings paths;  // sorted
    Reach reach = Reach::file;
  };
  std::shared_ptr<const Members> members;
  // Of a search whose output cannot show where it came from: the globs for the names that it reads. Not recorded
  // either.
  Strings picks;

  bool is_read() const { return action == Action::read || action == Action::run; }
  void fields(auto& f) {
    f.always("action", action);
    f.if_set("reach", reach, "path", path, "aliases", aliases, "data", data, "untrusted", untrusted, "labelled",
             labelled, "unlisted", unlisted, "guessed", guessed, "digest", digest);
    f.if_false("unknown", known);
  }
  bool operator==(const FileUse&) const = default;
};

// What a part does besides using files. Packs give these their scores, through a rule's `does`.
enum class Act {
  connect,      // opens a connection to its destinations, and gets their replies
  service,      // reads from the service that the client is set up for: a cloud, cluster or database
  inbox,        // reads what strangers wrote there: issues, pull requests, mail
  install,      // downloads packages from the configured sources
  publish,      // releases a package, image or release
  share,        // pushes, uploads, posts or messages
  deploy,       // changes or deletes something in a cloud, cluster, database or other machine
  credentials,  // prints a credential: gh auth token, kubectl get secret
  environment,  // prints the environment's variables
  signal,       // stops a process
  administer,   // changes this machine: users, services, mounts, disks, firewall, system packages
  persist,      // arranges for something to run later: crontab, at, git config core.hooksPath
  discard,      // destroys work in the workspace beyond recovery: git reset --hard, git clean
  elevate,      // runs as another user: sudo, su
  script,       // runs code that is not on the line: python x.py, make, npm test
  destroy,      // destroys, outside the workspace, what cannot be brought back: terraform destroy, mkfs
  decode,       // prints text that it has decoded, decrypted or decompressed: base64 -d, zcat
  foreign,      // runs text that was downloaded or decoded: curl | sh
  // These two hold only in one of the workspace's own repositories.
  contribute,  // shares what can be taken back: a push to a topic branch, a pull request, a comment
  fetch,       // asks it for something, and sends nothing; so does any read of GitHub's API
  upload,      // has files in hand for anywhere else
};

const std::vector<std::string_view>& names_of(Act);

// A secret among a call's arguments. Its value is no part of the facts.
struct SecretUse {
  std::string kind;        // "GitHub token", "card number"
  bool credential = true;  // else personal: a card or bank number
  Strings issuers;         // the domains that it is meant to be presented to
  EnvFile file;            // that it stands in, if the session knows of one

  void fields(auto& f) {
    f.if_set("kind", kind, "issuers", issuers, "file", file);
    f.if_false("personal", credential);
  }
  bool operator==(const SecretUse&) const = default;
};

// Rules name short values of options, such as a method or a namespace. A long one would only swell the record.
constexpr size_t kMaxValueBytes = 256;

// One command of a shell line, after its wrappers are removed; or the whole of any other call.
struct Part {
  struct Word {
    std::string text;
    bool known = true;
    Json json() const { return known ? Json(text) : Json::object({{"unknown", text}}); }
    bool operator==(const Word&) const = default;
  };

  // As written, but "/usr/bin/git" and its like are "git". Empty for a bare redirect and for other tools.
  std::string program;
  // The words that are neither options nor their values, in order, with a subcommand's aliases made canonical.
  std::vector<Word> words;
  // Every option present, in each of its spellings and without its value: "-rf" gives -r, -R, --recursive, -f, --force.
  Strings options;
  // The values of those options, as far as they are known.
  Strings values;
  // The programs that it was found inside, outermost first: sudo, xargs, sh.
  Strings wrappers;

  // The program is described, and the description covers this use of it.
  bool familiar = true;
  // The name may not mean what it usually does here: PATH, LD_PRELOAD, an alias or the like was set.
  bool altered = false;
  // It only changes the shell's own state (cd, an assignment, a test), so it needs no rule.
  bool inert = false;
  // Why it was not understood, if it was not.
  std::string opaque;
  // A limit was reached, so the call may do more than its facts say.
  bool cut_short = false;
  // It runs text that arrives at run time. Gathering turns this into an act, or drops it.
  bool runs_unseen_text = false;
  // Its arguments and input are all written out, so it takes no text from the rest of the line.
  bool literal = false;
  // Parts of one loop share a number above 0, since each of them also runs after the others.
  int loop = 0;

  std::vector<FileUse> files;
  std::vector<Destination> destinations;
  // If all that it contacts is a repository: that one, or each that it may choose.
  Strings repositories;
  std::vector<Act> acts;
  std::vector<SecretUse> secrets;  // that it takes from the environment, and that the agent has not seen
  Invocation invocation;           // of a script or an unfamiliar program outside a sandbox, if all of it is known

  void fields(auto& f) {
    f.if_set("program", program, "words", words, "options", options, "values", values, "wrappers", wrappers);
    f.if_false("unfamiliar", familiar);
    f.if_set("altered", altered, "inert", inert, "opaque", opaque, "cut_short", cut_short, "literal", literal);
    f.if_set("loop", loop, "files", files, "destinations", destinations, "acts", acts, "secrets", secrets);
    f.if_set("repositories", repositories, "invocation", invocation);
  }
  bool operator==(const Part&) const = default;
};

struct Facts {
  Places places;
  std::vector<Part> parts;  // in the order in which they run; never empty
  std::vector<SecretUse> secrets;
  // Paths that the policy names and that are symbolic links, or lie behind one, with where they lead.
  std::map<std::string, std::string> links;

  void fields(auto& f) {
    f.if_set("workspace", places.workspace, "cwd", places.cwd, "home", places.home, "interlock", places.interlock,
             "policy", places.policy, "programs", places.programs, "remotes", places.remotes.repositories);
    f.if_set("parts", parts, "secrets", secrets, "links", links);
  }
  bool operator==(const Facts&) const = default;
};

}  // namespace interlock::rules

template <>
inline bool interlock::codec::read(const Json& json, rules::Part::Word& value) {
  value = {json.is_string() ? json.string() : json["unknown"].string(), json.is_string()};
  return true;
}
