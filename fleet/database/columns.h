// The columns that repeat parts of a record so that SQL can find it. The shipper fills them, queries use them, and the
// verifier makes them again, all through this file.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "fleet/database/postgres.h"

namespace interlock::fleet {

struct TextColumn {
  std::string_view name;
  std::string_view field;  // of the envelope
};

inline constexpr std::array<TextColumn, 12> kTextColumns = {{{"kind", "kind"},
                                                             {"agent", "agent"},
                                                             {"session", "session"},
                                                             {"call_id", "call_id"},
                                                             {"tool", "tool"},
                                                             {"verdict", "verdict"},
                                                             {"outcome", "outcome"},
                                                             {"approval", "approval"},
                                                             {"approver", "approver"},
                                                             {"vote", "vote"},
                                                             {"operator", "by"},
                                                             {"policy", "policy"}}};

// The table and its columns, as COPY takes them; and one line for that.
std::string records_target();
void add_record_line(std::string& lines, int64_t host, std::string_view body, const Json& envelope);

// What to select of a record: `idx`, `body`, and then what `wrong_column` compares.
std::string checked_columns();
// The first column of that row that does not say what the envelope does; or nothing.
std::string_view wrong_column(const Table& rows, int row, const Json& envelope);

}  // namespace interlock::fleet
