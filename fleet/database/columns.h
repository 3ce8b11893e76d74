// The columns that repeat parts of a record so that SQL can find it. The shipper fills them, queries use them, and the
// verifier makes them again, all through this file.
#pragma once

#include "audit/store/records.h"
#include "audit/tree/merkle.h"
#include "fleet/database/postgres.h"

namespace interlock::fleet {

// It repeats one member of the stored record, whatever the kind, and is NULL if there is none. So it is read by that
// member's name: a `Record` does not tell an empty member from an absent one.
struct TextColumn {
  std::string_view name;
  std::string_view member;
  std::string_view facet;  // that is answered by the column's value alone, if any
};

inline constexpr TextColumn kTextColumns[] = {{"kind", "kind", "kind"},
                                              {"agent", "agent", "agent"},
                                              {"session", "session", "session"},
                                              {"call_id", "call_id", "call"},
                                              {"tool", "tool", "tool"},
                                              {"verdict", "verdict"},
                                              {"outcome", "outcome", "outcome"},
                                              {"approval", "approval", "request"},
                                              {"approver", "approver", "approver"},
                                              {"vote", "vote", "vote"},
                                              {"operator", "by", "operator"},
                                              {"policy", "policy"}};

// The table and its columns, as COPY takes them; and one line for that.
std::string records_target();
void add_record_line(std::string& lines, int64_t host, const audit::StoredRecord& record);

// What to select of a record: `idx`, `body`, and then what `wrong_column` compares.
std::string checked_columns();
// The first column of that row that does not say what its record does; or nothing.
std::string_view wrong_column(const Table& rows, int row, const audit::StoredRecord& record);

// A proof as the table `checkpoints` has it: its hashes, joined, in base64.
std::string proof_text(const audit::Proof& proof);
audit::Proof proof_from(std::string_view text);

}  // namespace interlock::fleet
