#pragma once

#include <map>

#include "sandbox/channel/history_query.h"
#include "sandbox/guard/repository.h"

namespace interlock::sandbox {

// Where commits came from, so that a checkout of what a repository already had can be told from a command's own work.
// A commit is whoever's reference first named it. That is kept in a file, since after a restart any commit that is not
// known is the owner's.
class History {
 public:
  History(net::Loop& loop, std::string file);

  void note_references(const Strings& commits, bool by_sandbox);
  // A server has said that it has these.
  void note_advertised(const std::string& url, const Strings& commits);
  // As the owner left them in a git folder's configuration.
  void note_remotes(const std::string& git_folder, const Strings& urls);
  bool knows(const std::string& git_folder) const { return remotes_.contains(git_folder); }

  // The owner's, and those that came from the repository's remotes. A `fresh` one, which a command has made, has no
  // remotes of the owner's, so any server's count.
  Strings trusted_in(const Repository& repository, bool is_fresh) const;

  // `done` gets a HistoryAnswer for each question, or fewer if they could not be had.
  void ask(const Tree& tree, const Repository& repository, uid_t user, HistoryQuery query,
           std::function<void(std::string)> done);

 private:
  struct Origin {
    std::string source;  // kOwner, kSandbox or a remote's name
    uint64_t seen = 0;   // later is higher
  };

  net::Loop& loop_;
  std::string file_;
  std::map<std::string, Origin> origins_;
  uint64_t count_ = 0;
  std::map<std::string, std::string> advertised_;
  std::map<std::string, Strings> remotes_;
};

// HOST/PATH, the same for the usual spellings of one repository's address. Pure.
std::string remote_name(std::string_view url);

}  // namespace interlock::sandbox
