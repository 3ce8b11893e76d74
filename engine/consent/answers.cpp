#include "engine/consent/answers.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/os/user.h"
#include "base/text/path.h"
#include "engine/consent/grants.h"
#include "engine/sessions/decision_entry.h"
#include "rules/evaluate/answers.h"
#include "rules/evaluate/file_rules.h"
#include "rules/gather/env_files.h"

namespace interlock::engine {
namespace {

using rules::LastingAnswer;

Millis time_of_change(const struct stat& status) {
  constexpr int64_t kNanosPerMilli = 1'000'000;
  return (status.st_ctim.tv_sec * kSecond) + (status.st_ctim.tv_nsec / kNanosPerMilli);
}

}  // namespace

Result<Digest> workspace_digest(Store& store, const std::string& workspace) {
  TRY_SET(const SecretKey key, grant_key(store));
  return key.digest("workspace " + workspace);
}

Result<LastingAnswer> answer_of_grant(Store& store, const approvals::Grant& grant) {
  if (const auto known = store.answers.find(grant.id); known != store.answers.end()) return known->second;
  TRY_SET(const Entry given, store.read(grant.record));
  return store.answers[grant.id] = codec::read<LastingAnswer>(given.payload["answer"]);
}

Result<Answers> Answers::of(Store& store, std::shared_ptr<const rules::Policy> policy, const Session& session,
                            const rules::Places& places, uid_t user) {
  Answers answers(store, std::move(policy), session, places, user);
  TRY_SET(const std::vector<approvals::Grant> grants, store.grants.answers_of(session.caller.agent_key()));
  if (grants.empty()) return answers;
  TRY_SET(const Digest here, workspace_digest(store, places.workspace));
  for (const approvals::Grant& grant : grants) {
    if (!includes(grant.grounds, here) || grant.until <= store.log.now() || grant.policy != answers.policy_->hash)
      continue;
    TRY_SET(LastingAnswer answer, answer_of_grant(store, grant));
    if (answer.kind == LastingAnswer::Kind::development) {
      const Content& now = answers.content_of(answer.file.path);
      if (!now.digest.empty() && now.digest != answer.file.digest) answers.changed_.push_back(grant.id);
      if (now.digest != answer.file.digest || !now.can_be_answered) continue;
    }
    answers.in_force_.push_back(std::move(answer));
  }
  return answers;
}

Result<void> Answers::end_changed() {
  for (const std::string& id : std::exchange(changed_, {})) TRY(end(id));
  return {};
}

Result<void> Answers::end_descriptions(const std::string& tool, const std::string& definition) {
  const auto is_outdated = [&](const LastingAnswer& answer) {
    return answer.tool == tool && (definition.empty() || answer.definition != definition);
  };
  for (const LastingAnswer& answer : in_force_) {
    if (is_outdated(answer)) TRY(end(answer.grant));
  }
  std::erase_if(in_force_, is_outdated);
  return {};
}

Result<void> Answers::end(const std::string& id) {
  TRY_SET(const std::vector<approvals::Grant> grants, store_.grants.answers_of(session_.caller.agent_key()));
  const auto grant = std::ranges::find(grants, id, &approvals::Grant::id);
  return grant != grants.end() ? void_grant(store_, *grant, "changed") : Result<void>();
}

Result<Answers::Content> Answers::read(const std::string& path) const {
  // An agent's own storage is no folder of the host's.
  if (session_.workspace != places_.workspace || !rules::is_env_file(path, places_)) return Content();
  Content content;
  {
    const ActingAs agent(user_);
    const Fd file = open_without_links(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return Content();
    TRY_SET(content.text, read_all(file.get(), rules::kMaxEnvFileBytes, path));
    content.harmless = sandbox::HarmlessFile::of(status);
    if (::fstat(file.get(), &status) != 0 || !content.harmless.is_still(status)) return Content();
    content.changed = time_of_change(status);
    for (std::string above = parent_path(path); above != places_.workspace; above = parent_path(above)) {
      if (::lstat(above.c_str(), &status) != 0) return Content();
      content.changed = std::max(content.changed, time_of_change(status));
    }
  }
  TRY_SET(const SecretKey key, grant_key(store_));
  content.digest = to_hex(key.digest("content " + content.text));
  const std::optional<int> data = rules::FileRules(policy_, session_.caller.agent, places_).data_if_development(path);
  // A call that had something private in hand may have put that there.
  TRY_SET(const sandbox::Labels written, store_.file_labels.of(path));
  content.can_be_answered = data && written.data == 0;
  content.harmless.data = data.value_or(0);
  return content;
}

// One that cannot be looked at is credentials like any other.
const Answers::Content& Answers::content_of(const std::string& path) {
  const auto [known, is_new] = contents_.try_emplace(path);
  if (is_new) known->second = read(path).value_or(Content());
  return known->second;
}

rules::EnvFile Answers::env_file(const std::string& path) {
  const Content& content = content_of(path);
  return content.can_be_answered ? rules::EnvFile{path, content.digest} : rules::EnvFile();
}

rules::Labels Answers::reading(const std::string& path, sandbox::Labels labels, const std::string& cause,
                               int64_t since) {
  const auto levels = [&](int data) { return rules::Labels{{data, cause}, {labels.untrusted, cause}}; };
  const rules::EnvFile file = labels.data >= rules::kCredentialLevel ? env_file(path) : rules::EnvFile();
  if (file.empty()) return levels(labels.data);
  // What is there now may not be what was read.
  const Result<record::Record> before = store_.log.read(since);
  const Content& content = content_of(path);
  if (!before || content.changed >= clock_of(*before).value_or(0)) return levels(labels.data);
  rules::Labels brought = levels(content.harmless.data);
  if (!rules::is_development(in_force_, file))
    brought.add(rules::Labels::of({.data = {labels.data, cause}, .file = file}));
  return brought;
}

std::vector<rules::EnvText> Answers::env_texts(std::vector<rules::EnvFile> more) {
  for (const LastingAnswer& answer : in_force_) add_once(more, answer.file);
  for (const rules::Source& source : session_.labels.sources) add_once(more, source.file);
  std::vector<rules::EnvText> texts;
  for (const rules::EnvFile& file : more) {
    if (!file.empty() && env_file(file.path) == file)
      texts.push_back({file, content_of(file.path).text, rules::is_development(in_force_, file)});
  }
  return texts;
}

sandbox::HarmlessFiles Answers::harmless_files() {
  sandbox::HarmlessFiles files;
  for (const LastingAnswer& answer : in_force_) {
    const std::string& path = answer.file.path;
    if (!path.empty()) files[path.substr(places_.workspace.size() + 1)] = content_of(path).harmless;
  }
  return files;
}

void Answers::complete(rules::LastingAnswers& offers) {
  // A session that has read another content stays labelled, whatever is said of the present one.
  const auto is_on_file = [](const LastingAnswer& offer) { return !offer.file.empty(); };
  const auto has_changed = [&](const LastingAnswer& offer) {
    return is_on_file(offer) && env_file(offer.file.path) != offer.file;
  };
  if (std::ranges::any_of(offers, has_changed)) std::erase_if(offers, is_on_file);
  for (LastingAnswer& offer : offers) {
    if (offer.file.empty()) continue;
    const std::string& text = content_of(offer.file.path).text;
    offer.variables = rules::variables_in(text);
    for (const rules::Secret& secret : rules::find_secrets(text)) add_once(offer.looks_like, secret.kind);
  }
}

}  // namespace interlock::engine
