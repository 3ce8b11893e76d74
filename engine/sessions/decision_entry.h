// A decision's record with its payload.
#pragma once

#include "engine/state/store.h"
#include "rules/facts/payload.h"

namespace interlock::engine {

struct DecisionEntry {
  int64_t index = 0;
  std::string time;
  Millis clock = 0;
  record::Decision fields;
  rules::DecisionPayload payload;
  bool is_erased = false;  // and then `payload` is empty

  // Both fail for a record of another kind.
  static Result<DecisionEntry> read(Store& store, int64_t index);
  static Result<DecisionEntry> of(const Entry& entry);

  Caller caller() const { return Caller::of(fields.subject); }
  ToolCall tool_call() const {
    return {fields.subject.agent, fields.tool, payload.request.args, fields.confined, payload.request.principal};
  }
  // What its caller is told, which is nothing that the record does not say.
  Json answer() const;
};

// What the host's clock, by which files are stamped, said when this record was written.
Result<Millis> clock_of(const record::Record& record);

}  // namespace interlock::engine
