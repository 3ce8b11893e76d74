#include "rules/arguments/sql.h"

#include "base/text/text.h"
#include "tests/support/catch.h"
#include "tests/support/dice.h"

namespace interlock::test {
namespace {

using rules::sql_effect;
using rules::SqlEffect;

void check_sql(SqlEffect expected, std::initializer_list<std::string_view> texts) {
  for (const std::string_view text : texts) {
    CAPTURE(text);
    CHECK(sql_effect(text) == expected);
  }
}

}  // namespace

TEST_CASE("everyday queries are known to only read") {
  check_sql(SqlEffect::read,
            {"select 1", "SELECT * FROM orders WHERE state = 'delete' AND note = 'it''s; drop table a';",
             "select count(*), date_trunc('day', created_at) from a group by (2) order by 1 desc limit 10",
             "-- update the report\r\nselect \"update\", last_update from a /* not into b */; show search_path",
             "WITH RECURSIVE t(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM t WHERE n < 1e2) SELECT sum(n) FROM t",
             "(select a::varchar(8), cast(b as numeric(4, 2)), c #>> '{a}' from public.a where id in ($1, $2))",
             "select rank() over (partition by a), count(*) filter (where b ~ '\\d+') from a join b using (id)",
             "select pg_catalog.pg_size_pretty(pg_total_relation_size(c.oid)) from pg_catalog.pg_class c",
             "EXPLAIN (ANALYZE, BUFFERS) SELECT * FROM a", "table a", "select strftime('%Y', t), ifnull(a, 0) from a"});
}

TEST_CASE("a statement that is not known to only read is a change") {
  check_sql(SqlEffect::change,
            {"REASSIGN OWNED BY a TO b", "vacuum full", "COMMENT ON TABLE a IS 'truncate'", "set role admin",
             "lock table a", "drop index a", "alter table a drop column b", "select 1; commit; delete from a",
             "with gone as (delete from a returning *) select * from gone", "select * into b from a", "select 1into b",
             "explain analyze update a set b = 1", "explain analyze execute plan", "select * from a for update",
             "copy a to program 'true'", "insert into notes values ('drop table a')"});
}

TEST_CASE("a query that calls an unknown function is a change") {
  check_sql(SqlEffect::change,
            {"select pg_terminate_backend(7)", "select setval /**/ ('a', 1)", "select * from purge_users()",
             "select mine.count(1)", "select \"count\"(1)", "select distinct on (a) purge(a) from b",
             "select (7).pg_cancel_backend", "select x.\"pg_cancel_backend\" from unnest(array[7]) x"});
}

TEST_CASE("SQL that databases might split differently is a change") {
  check_sql(SqlEffect::change, {"select E'\\''; delete from a; --'", "select $a$'$a$; delete from a; --'",
                                "select 1 /* /* */ ' */; delete from a; --'", "select 1 --\r; delete from a",
                                "select 1 /*! , purge() */", "select 'a", "select `a`"});
}

TEST_CASE("dropping or emptying a table destroys, wherever it stands") {
  check_sql(SqlEffect::destroy,
            {"DROP TABLE a", "drop/**/schema a cascade", "select 1;\n drop database a", "Truncate a", "drop owned by a",
             "do $$ begin drop table a; end $$", "do 'begin truncate a; end'", "select E'\\''; drop table a; --'"});
}

TEST_CASE("a read in one argument does not speak for another") {
  const auto effect = [](std::string_view args) { return rules::sql_effect_of_arguments(*Json::parse(args)); };
  CHECK(effect(R"({"sql": "select 1", "analyze": true, "schema": "public"})") == SqlEffect::read);
  CHECK(effect(R"({"sql": "select 1", "query": "delete from a"})") == SqlEffect::change);
  CHECK(effect(R"({"sql": "select 1", "query": "VACUUM"})") == SqlEffect::change);
  CHECK(effect(R"({"sql": {"name": "select 1", "text": "drop table a"}})") == SqlEffect::destroy);
  CHECK(effect(R"({"sql": "frobnicate"})") == SqlEffect::change);
  CHECK(effect("{}") == SqlEffect::change);
}

TEST_CASE("no SQL that ends in a statement of its own hides it") {
  Dice dice(8);
  const Strings parts = {"select ", "'", "\"", "--", "/*", "*/", "\n", "\r", "$", "$1", "\\", "(", ")", ".", ";", "a"};
  for (int i = 0; i < 2000; ++i) {
    const std::string text = dice.jumble(8, parts) + "\n; drop table a";
    CAPTURE(text);
    REQUIRE(sql_effect(text) == SqlEffect::destroy);
  }
}

}  // namespace interlock::test
