#pragma once

#include "rules/facts/facts.h"
#include "rules/policy/policy.h"

namespace interlock::rules {

// What a policy says about a file whatever program touches it, for a sandbox to hold commands to while they run.
// Only rules whose one condition on a part is `reads` or `writes` can count here. Pure.
class FileRules {
 public:
  struct Answer {
    int data = 0;  // 0 for the level that any file has, unless that is enough to hold a call
    int untrusted = 0;
    bool hidden = false;
    bool read_only = false;
    bool runs_later = false;
    bool is_agent_setting = false;  // in place of `read_only`, since a repository may track it
  };

  FileRules(std::shared_ptr<const Policy> policy, const std::string& agent, Places places);

  // `path` is within the workspace.
  Answer about(const std::string& path) const;
  // The `data` that is left to a file of credentials once a person has said that it holds none. Nothing if it is no
  // such file, or no one person may say so.
  std::optional<int> data_if_development(const std::string& path) const;
  // Data up to this level is in every file, so it is not followed from one to another.
  int ordinary_data() const { return ordinary_data_; }
  // The most that any rule gives a file.
  int highest_data() const;

 private:
  std::shared_ptr<const Policy> policy_;
  Facts facts_;
  std::vector<const Rule*> on_reads_;
  std::vector<const Rule*> on_writes_;
  int ordinary_data_ = 0;
};

}  // namespace interlock::rules
