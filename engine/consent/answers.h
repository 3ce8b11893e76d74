// The grants that are lasting answers, and the files that those may be about. For the journal's thread alone.
#pragma once

#include "engine/state/store.h"
#include "rules/gather/content.h"
#include "sandbox/interface/supervisor.h"

namespace interlock::engine {

constexpr std::string_view kAnswerScope = "workspace";

// What a lasting answer has in place of grounds.
Result<Digest> workspace_digest(Store& store, const std::string& workspace);
Result<rules::LastingAnswer> answer_of_grant(Store& store, const approvals::Grant& grant);

// Of what `Answers::reading` gives.
inline rules::EnvFile env_file_of(const rules::Labels& brought) {
  return brought.sources.empty() ? rules::EnvFile() : brought.sources.back().file;
}

// What people have answered for one agent in one workspace, and its env files as they are now.
class Answers {
 public:
  // Files are read as `user`. It keeps references to `store` and `session`.
  static Result<Answers> of(Store& store, std::shared_ptr<const rules::Policy> policy, const Session& session,
                            const rules::Places& places, uid_t user);

  const rules::LastingAnswers& in_force() const { return in_force_; }
  // Ends those on files whose content has changed.
  Result<void> end_changed();
  // Ends the descriptions of a tool, but for one of this definition, if that is given.
  Result<void> end_descriptions(const std::string& tool, const std::string& definition);

  // Empty unless a person could answer for that file.
  rules::EnvFile env_file(const std::string& path);
  // What it brings to have read a file that carries `labels`, at some time after the record `since`.
  rules::Labels reading(const std::string& path, sandbox::Labels labels, const std::string& cause, int64_t since);
  // Those that are answered for, that the session has read, or that are among `more`, if they are unchanged.
  std::vector<rules::EnvText> env_texts(std::vector<rules::EnvFile> more = {});
  sandbox::HarmlessFiles harmless_files();
  // Says what is in the files of these offers, or drops them if one has changed.
  void complete(rules::LastingAnswers& offers);

 private:
  struct Content {
    std::string digest;  // empty if it cannot be read
    std::string text;
    bool can_be_answered = false;
    sandbox::HarmlessFile harmless;
    Millis changed = 0;  // it or a folder above it, within the workspace
  };

  Answers(Store& store, std::shared_ptr<const rules::Policy> policy, const Session& session, rules::Places places,
          uid_t user)
      : store_(store), policy_(std::move(policy)), session_(session), places_(std::move(places)), user_(user) {}
  Result<Content> read(const std::string& path) const;
  const Content& content_of(const std::string& path);
  Result<void> end(const std::string& id);

  Store& store_;
  std::shared_ptr<const rules::Policy> policy_;
  const Session& session_;
  rules::Places places_;
  uid_t user_;
  rules::LastingAnswers in_force_;
  Strings changed_;
  std::map<std::string, Content> contents_;
};

}  // namespace interlock::engine
