#include "engine/sessions/memory.h"

#include "engine/sessions/decision_entry.h"
#include "rules/arguments/fields.h"
#include "rules/evaluate/readers.h"

namespace interlock::engine {
namespace {

// Past these, older texts no longer vouch.
constexpr size_t kMaxVouchingBytes = 2 << 20;
constexpr int kMaxVouchingTexts = 500;
constexpr std::string_view kFingerprintPurpose = "fingerprints";

Result<std::vector<rules::VouchingText>> vouching_texts_of(Store& store, const Session& session) {
  TRY_SET(const std::vector<int64_t> records, store.vouching_texts.records(session.id, kMaxVouchingTexts));
  std::vector<rules::VouchingText> texts;
  size_t bytes = 0;
  for (const int64_t index : records) {
    if (bytes > kMaxVouchingBytes) break;
    TRY_SET(const Entry entry, store.read(index));
    if (entry.payload.is_null()) continue;  // erased
    const auto* report = entry.record.as<record::Report>();
    rules::VouchingText text{entry.payload["text"].string()};
    if (report != nullptr) {
      TRY_SET(const DecisionEntry asked, DecisionEntry::read(store, report->decision));
      if (asked.is_erased) continue;
      text = rules::vouching_text_of(asked.payload.decision, asked.payload.request.args, entry.payload["output"],
                                     structure_in(entry.payload));
    }
    for (const std::string& value : text.values) bytes += value.size();
    bytes += text.text.size() + text.asked.size();
    texts.push_back(std::move(text));
  }
  return texts;
}

}  // namespace

Json structure_in(const Json& report) {
  const Json* given = report.find("structured");
  return given != nullptr ? *given : rules::structure_of(report["output"]);
}

Result<rules::SessionState> recall(Store& store, const Session& session, const rules::Policy& policy,
                                   const rules::Targets& targets, const rules::Facts& facts) {
  rules::SessionState state{.labels = session.labels, .pending = session.pending()};
  if (const auto needing = rules::needing_vouching(policy, targets, facts); !needing.empty()) {
    TRY_SET(const std::vector<rules::VouchingText> texts, vouching_texts_of(store, session));
    state.vouched = rules::vouched_by(texts, needing, session.labels);
  }
  return state;
}

Result<rules::Scanner> scanner_of(Store& store, const Session& session) {
  TRY_SET(const SecretKey key, store.log.key(session.key));
  TRY_SET(const Strings fingerprints, store.fingerprints.of(session.id));
  return rules::Scanner(key.derive(kFingerprintPurpose), fingerprints);
}

Result<bool> take_output(Store& store, Session& session, std::string_view output, int data, int64_t record,
                         std::vector<rules::EnvText> env_texts) {
  TRY_SET(const SecretKey key, store.log.key(session.key));
  rules::Scanner scanner(key.derive(kFingerprintPurpose), {});
  scanner.know(std::move(env_texts));
  const rules::ScanResult found = scanner.inspect(output, data);
  TRY(store.fingerprints.add(session.id, found.fingerprints, rules::kMaxFingerprints));
  return store.sessions.raise(session, found.raises, record);
}

Result<void> record_file_labels(Store& store, const Session& session, const sandbox::FileLabels& changes) {
  if (changes.empty()) return {};
  TRY(store.append(session, record::FileLabels{.files = std::ssize(changes)}, Json().set("files", to_json(changes))));
  return store.file_labels.apply(changes);
}

}  // namespace interlock::engine
