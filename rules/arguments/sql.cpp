#include "rules/arguments/sql.h"

#include <span>

#include "rules/arguments/arguments.h"

namespace interlock::rules {
namespace {

// Each list has a space on both sides of every word.
constexpr std::string_view kSqlReadingStarts = " select with values table show explain ( ";
// A statement that starts as a read can hold one of these: WITH … DELETE, SELECT … INTO, EXPLAIN ANALYZE EXECUTE.
constexpr std::string_view kSqlWritingWords = " insert update delete merge into create execute declare refresh ";
constexpr std::string_view kSqlDroppedForGood = " database schema table owned ";
constexpr std::string_view kSqlOneWordCommands =
    " abort analyse analyze begin checkpoint cluster commit end reindex rollback vacuum ";

// What may stand before "(" in a read: keywords, types, and built-in functions that change nothing.
constexpr std::string_view kSqlBeforeBracket =
    " all and any array as between by case cast cube distinct else except exists explain filter from group grouping"
    " having ilike in intersect join lateral like limit materialized not offset on or over rollup row select sets some"
    " then union using values when where zone"
    " bit char character decimal interval numeric time timestamp timestamptz varchar varying"
    " array_agg avg bit_and bit_or bool_and bool_or corr count covar_pop covar_samp every group_concat max min mode"
    " percentile_cont percentile_disc stddev stddev_pop stddev_samp string_agg sum total var_pop var_samp variance"
    " cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number"
    " coalesce greatest ifnull iif least nullif num_nonnulls num_nulls typeof"
    " abs ceil ceiling div exp floor ln log log10 mod pi pow power random round sign sqrt trunc width_bucket"
    " ascii btrim char_length chr concat concat_ws decode encode format hex initcap instr left length lower lpad ltrim"
    " md5 octet_length overlay position printf quote quote_ident quote_literal regexp_count regexp_like regexp_match"
    " regexp_matches regexp_replace regexp_split_to_array regexp_split_to_table regexp_substr repeat replace reverse"
    " right rpad rtrim sha256 split_part starts_with string_to_array strpos substr substring translate trim upper"
    " age clock_timestamp date date_bin date_part date_trunc datetime extract julianday justify_interval make_date"
    " make_interval make_timestamp now strftime timezone to_char to_date to_number to_timestamp unixepoch"
    " array_append array_cat array_length array_lower array_position array_remove array_to_string array_upper"
    " cardinality daterange gen_random_uuid generate_series generate_subscripts tsrange tstzrange unnest"
    " array_to_json json json_agg json_array json_array_elements json_array_elements_text json_array_length"
    " json_build_array json_build_object json_each json_each_text json_extract json_extract_path"
    " json_extract_path_text json_group_array json_group_object json_object json_object_agg json_object_keys json_tree"
    " json_type json_typeof json_valid jsonb_agg jsonb_array_elements jsonb_array_elements_text jsonb_array_length"
    " jsonb_build_array jsonb_build_object jsonb_each jsonb_each_text jsonb_extract_path jsonb_extract_path_text"
    " jsonb_object_agg jsonb_object_keys jsonb_path_exists jsonb_path_query jsonb_pretty jsonb_set jsonb_typeof"
    " row_to_json to_json to_jsonb"
    " plainto_tsquery to_tsquery to_tsvector ts_headline ts_rank websearch_to_tsquery"
    " col_description current_database current_schema current_schemas current_setting format_type has_schema_privilege"
    " has_table_privilege obj_description pg_backend_pid pg_blocking_pids pg_column_size pg_database_size"
    " pg_get_constraintdef pg_get_expr pg_get_functiondef pg_get_indexdef pg_get_triggerdef pg_get_userbyid"
    " pg_get_viewdef pg_indexes_size pg_is_in_recovery pg_relation_size pg_size_pretty pg_table_is_visible"
    " pg_table_size pg_total_relation_size pg_typeof pragma_foreign_key_list pragma_index_list pragma_table_info"
    " sqlite_version to_regclass version ";

bool is_sql_word_among(std::string_view list, const std::string& word) { return contains(list, " " + word + " "); }

bool in_sql_word(char c) { return is_alnum(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80; }

size_t sql_word_size(std::string_view text) { return std::ranges::find_if_not(text, in_sql_word) - text.begin(); }

// The size of the comment, string or quoted name that `text` starts with. Nothing if it is not closed, or if databases
// and their settings differ on where it ends.
std::optional<size_t> sql_enclosed_size(std::string_view text) {
  if (text.starts_with("--")) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    if (text.substr(end).starts_with('\r') && !text.substr(end).starts_with("\r\n")) return {};
    return end;
  }
  if (text.starts_with("/*")) {
    const size_t end = text.find("*/", 2);
    if (end == text.npos || text.find("/*", 2) < end || text[2] == '!') return {};
    return end + 2;
  }
  // A doubled quote reads as two strings side by side, which comes to the same.
  const size_t end = text.find(text[0], 1);
  if (end == text.npos || text[end - 1] == '\\') return {};
  return end + 1;
}

// Words in lower case, and single marks. A string is "'", and a quoted name keeps its opening quote.
std::optional<Strings> sql_tokens(std::string_view text) {
  Strings tokens;
  while (!text.empty()) {
    const char first = text[0];
    size_t size = std::max<size_t>(1, sql_word_size(text));
    if (first == '\'' || first == '"' || text.starts_with("--") || text.starts_with("/*")) {
      const std::optional<size_t> enclosed = sql_enclosed_size(text);
      if (!enclosed) return {};
      size = *enclosed;
      if (first == '\'') tokens.emplace_back("'");
      if (first == '"') tokens.push_back(lower(text.substr(0, size - 1)));
    } else if (first == '$' && text.size() > 1 && is_digit(text[1])) {
      size = text.find_first_not_of("0123456789", 1);
      tokens.emplace_back("'");
    } else if (contains("$`\\", first) || first == '\0') {
      return {};
    } else if (!is_space(first)) {
      tokens.push_back(lower(text.substr(0, size)));
    }
    text.remove_prefix(std::min(size, text.size()));
  }
  return tokens;
}

// For text whose statements cannot be told apart, any word may start one.
SqlEffect sql_effect_in_doubt(std::string_view text) {
  bool drops = false;
  while (!text.empty()) {
    const std::string word = lower(text.substr(0, std::max<size_t>(1, sql_word_size(text))));
    if (word == "truncate" || (drops && is_sql_word_among(kSqlDroppedForGood, word))) return SqlEffect::destroy;
    drops = drops || word == "drop";
    text.remove_prefix(word.size());
  }
  return SqlEffect::change;
}

bool calls_unknown_function(std::span<const std::string> statement, size_t at) {
  const std::string& name = statement[at];
  if (!in_sql_word(name[0]) && name[0] != '"') return false;
  const std::string_view before = at > 0 ? std::string_view(statement[at - 1]) : "";
  const bool is_qualified = before == "." && (at < 2 || statement[at - 2] != "pg_catalog");
  if (at + 1 < statement.size() && statement[at + 1] == "(") {
    const bool names_columns = before == "as" || before == "with" || before == "recursive";
    return !names_columns && (is_qualified || !is_sql_word_among(kSqlBeforeBracket, name));
  }
  // PostgreSQL also reads `(x).f` and `x.f` as `f(x)`.
  const std::string_view bare = std::string_view(name).substr(name[0] == '"' ? 1 : 0);
  return is_qualified && ((at >= 2 && statement[at - 2] == ")") || bare.starts_with("pg_") || bare.starts_with("lo_"));
}

SqlEffect sql_effect_of_statement(std::span<const std::string> statement) {
  if (statement[0] == "truncate" ||
      (statement[0] == "drop" && statement.size() > 1 && is_sql_word_among(kSqlDroppedForGood, statement[1]))) {
    return SqlEffect::destroy;
  }
  if (!is_sql_word_among(kSqlReadingStarts, statement[0])) return SqlEffect::change;
  for (size_t at = 0; at < statement.size(); ++at) {
    // Before version 15, PostgreSQL reads "1into" as two words.
    const std::string& token = statement[at];
    const bool is_odd_number = is_digit(token[0]) && token.find_first_not_of("0123456789e") != token.npos;
    if (is_odd_number || is_sql_word_among(kSqlWritingWords, token) || calls_unknown_function(statement, at)) {
      return SqlEffect::change;
    }
  }
  return SqlEffect::read;
}

// A name or a setting, such as "public" or "true".
bool is_no_sql(const std::string& text) {
  return std::ranges::all_of(text, [](char c) { return in_sql_word(c) || c == '.'; }) &&
         !is_sql_word_among(kSqlOneWordCommands, lower(text));
}

}  // namespace

SqlEffect sql_effect(std::string_view text) {
  const std::optional<Strings> tokens = sql_tokens(text);
  if (!tokens) return sql_effect_in_doubt(text);
  SqlEffect worst = SqlEffect::read;
  bool runs_strings = false;
  for (auto begin = tokens->begin(); begin != tokens->end();) {
    const auto end = std::find(begin, tokens->end(), ";");
    if (end != begin) worst = std::max(worst, sql_effect_of_statement({begin, end}));
    runs_strings = runs_strings || *begin == "do";
    begin = end == tokens->end() ? end : end + 1;
  }
  return runs_strings ? std::max(worst, sql_effect_in_doubt(text)) : worst;
}

SqlEffect sql_effect_of_arguments(const Json& args) {
  std::optional<SqlEffect> worst;
  each_leaf(args, [&](std::string_view, const std::string& text) {
    if (!is_no_sql(text)) worst = std::max(worst.value_or(SqlEffect::read), sql_effect(text));
  });
  return worst.value_or(SqlEffect::change);
}

}  // namespace interlock::rules
