// What a sed or awk program does besides turning its input into output, and what SQL does besides asking.
#pragma once

#include "rules/shell/words/field.h"

namespace interlock::rules::shell {

struct ScriptEffects {
  Fields reads;
  Fields writes;
  Fields commands;           // shell lines that it holds whole
  bool runs_code = false;    // it runs commands, or could not be followed
  bool environment = false;  // it looks at the environment
};

ScriptEffects sed_effects(const Field& script);
ScriptEffects awk_effects(const Field& script);

struct QueryEffects {
  bool changes = false;    // it is not plainly a question
  bool runs_code = false;  // it may use the client's own commands, which reach files and the shell
  bool erases = false;     // it drops or empties a table, a schema or a database
};

// Judged by its words alone: a SELECT that calls a function which changes data is taken for a question.
QueryEffects query_effects(const Field& query);

}  // namespace interlock::rules::shell
