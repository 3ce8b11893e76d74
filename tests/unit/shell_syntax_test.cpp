// The parser against shfmt, and word values against bash.
#include <cstdio>
#include <map>
#include <random>

#include "base/json/json.h"
#include "base/os/files.h"
#include "rules/shell/syntax/syntax.h"
#include "rules/shell/walk/understand.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"

namespace interlock::test {
namespace {

namespace shell = rules::shell;
using Counts = std::map<std::string, int>;

// A missing program fails the test.
std::string output_of(const std::string& command) {
  INFO(command);
  FILE* pipe = ::popen(command.c_str(), "r");
  REQUIRE(pipe != nullptr);
  std::string output;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output += static_cast<char>(c);
  REQUIRE(::pclose(pipe) == 0);
  return output;
}

// A tree's shape is how many of each construct it has at each depth of substitution.
void note(Counts& counts, int depth, const std::string& what, size_t times = 1) {
  if (times > 0) counts[fmt::format("{}:{}", depth, what)] += static_cast<int>(times);
}

void count(const shell::Command& command, int depth, Counts& counts);

void count(const shell::Word& word, int depth, Counts& counts) {
  using Kind = shell::Piece::Kind;
  for (const shell::Piece& piece : word.pieces) {
    if (piece.kind == Kind::command) note(counts, depth, "CmdSubst");
    if (piece.kind == Kind::process) note(counts, depth, "ProcSubst");
    if (piece.kind == Kind::arithmetic) note(counts, depth, "ArithmExp");
    for (const shell::Word& index : piece.index) count(index, depth, counts);
    count(piece.operand, depth, counts);
    for (const shell::Command& body : piece.body) count(body, depth + 1, counts);
  }
}

void count(const shell::Command& command, int depth, Counts& counts) {
  using Kind = shell::Command::Kind;
  const std::map<Kind, std::string> names = {{Kind::subshell, "Subshell"}, {Kind::branch, "IfClause"},
                                             {Kind::each, "ForClause"},    {Kind::choice, "CaseClause"},
                                             {Kind::test, "TestClause"},   {Kind::function, "FuncDecl"}};
  if (names.contains(command.kind)) note(counts, depth, names.at(command.kind));
  if (command.kind == Kind::repeat) note(counts, depth, command.name == "for" ? "ForClause" : "WhileClause");
  if (command.kind == Kind::chain || command.kind == Kind::pipeline)
    note(counts, depth, "BinaryCmd", command.children.size() - 1);
  if (command.kind == Kind::simple && !(command.words.empty() && command.assignments.empty())) {
    note(counts, depth, fmt::format("call with {} and {}", command.assignments.size(), command.words.size()));
  }
  note(counts, depth, "redirect", command.redirects.size());
  for (const shell::Word& word : command.words) count(word, depth, counts);
  for (const shell::Redirect& redirect : command.redirects) count(*redirect.target, depth, counts);
  for (const shell::Assignment& assignment : command.assignments) {
    for (const shell::Word& word : assignment.index) count(word, depth, counts);
    for (const shell::Word& word : assignment.values) count(word, depth, counts);
  }
  for (const shell::Command& child : command.children) count(child, depth, counts);
}

void count(const Json& node, int depth, Counts& counts) {
  const std::string& type = node["Type"].string();
  const Strings counted = {"CmdSubst",   "ProcSubst",  "ArithmExp", "Subshell",    "IfClause", "ForClause",
                           "CaseClause", "TestClause", "FuncDecl",  "WhileClause", "BinaryCmd"};
  if (includes(counted, type)) note(counts, depth, type);
  if (type == "CallExpr") {
    note(counts, depth,
         fmt::format("call with {} and {}", node["Assigns"].items().size(), node["Args"].items().size()));
  }
  note(counts, depth, "redirect", node["Redirs"].items().size());
  const int inner = depth + (type == "CmdSubst" || type == "ProcSubst" ? 1 : 0);
  for (const Json& item : node.items()) count(item, inner, counts);
  for (const Json::Member& member : node.members()) count(member.value, inner, counts);
}

constexpr const char* kLines[] = {
    "a; b & c && d || e | f |& g",
    "a 'b; c' \"d | e\" f\\;g $'h\\'; i' $\"j; k\"",
    "a # b; c\nd e#f",
    "a \\\n b &&\n\n c |\n d",
    "(a; (b)) > f; { c; d; } 2>&1 | e",
    "if a; then b; elif c; then d; else e f; fi",
    "if (a) then { b; } fi",
    "for x in a $(b) c; do d; done; for y; do e; done",
    "for ((i = 0; i < $(a); i++)); do b; done",
    "select x in a b; do c; done",
    "while a; do b; done < f; until c\ndo d\ndone",
    "case $(a) in b | c) d ;; (e) f ;& *) g ;;& h) esac",
    "a $(case x in y) b ;; esac) c",
    "[[ -f a && ( $(b) == c* || d < e ) ]] && f",
    "[[ $a =~ ^(b|c d)$ ]]; e",
    "(( a = (1 + 2) << $(b) )) && c $(( 1 > (2) ))",
    "a $( (b); c )",
    "f() { a; }; function g { b; }; function h() ( c )",
    "a <<E\n$(b) `c` \\$(d)\nE\ne",
    "a <<'E' | b\n$(c)\nE",
    "a <<-E 2>&1 | b\n\tc\n\tE\nd",
    "a <<E; b <<F\n$(c)\nE\n$(d)\nF",
    "a \"$(b <<'E'\nit's ) odd\nE\n)\" c",
    "a <<< $(b) 3< f 4<> g >| h &>> i {fd}> j >&-",
    "a `b` `c \\`d\\`` \"`e f`\"",
    "a <(b | c) >(d) < <(e)",
    "a ${b:-$(c)} ${#d} ${e[$(f)]} \"${g//h/$(i \"j k\")}\" ${l:-m n}",
    "A=1 B=$(c) d e=f; G=(h $(i)\n j) K[1]=l M+=n",
    "a @(b|c) !(d) {e,f} ~/g",
    "time a | b; ! c",
    "a if then fi done { }",
    "a \"b $(c \"d $(e)\") f\"",
    "> f",
};

std::string random_word(std::mt19937& random) {
  static const Strings pieces = {"a",
                                 "b1",
                                 "-",
                                 ".",
                                 "/x",
                                 "''",
                                 "\"\"",
                                 "'a b'",
                                 "'$V'",
                                 "\"$V\"",
                                 "${V}",
                                 "${E}",
                                 "\"$E\"",
                                 "${S}",
                                 "\"a\\b\"",
                                 "\"\\$\\\"\"",
                                 "\\ ",
                                 "\\\\",
                                 "\\*",
                                 "\\\n",
                                 "$'\\t'",
                                 "$'\\x41'",
                                 "$'\\101'",
                                 "$'\\cA'",
                                 "$'a\\0b'",
                                 "$'\\q\\''",
                                 "$\"a b\"",
                                 "{a,b}",
                                 "{,c}",
                                 "{1..3}",
                                 "{08..10}",
                                 "{c..a}",
                                 "{a,{b,c}}",
                                 "{a}",
                                 "{a,'b,c'}",
                                 "{5..1..2}",
                                 "\r",
                                 "é",
                                 "\"${A[@]}\"",
                                 "${A[@]}",
                                 "\"${A[*]}\"",
                                 "${F%.*}",
                                 "${F##*.}",
                                 "${F:-z}",
                                 "%",
                                 "'*'",
                                 ",",
                                 "$(echo 'p q')",
                                 "\"`echo \\\"r  s\\\"`\""};
  static const Strings whole = {"~",     "~/a",     "'~'", "a~",  "k=~/a", "*.txt",
                                "?.txt", "[a-b].*", "*/*", ".*n", "no*",   "'a'*"};
  if (random() % 10 == 0) return whole[random() % whole.size()];
  std::string word;
  for (size_t n = 1 + random() % 4; n > 0; --n) word += pieces[random() % pieces.size()];
  return word;
}

}  // namespace

TEST_CASE("shell lines have the structure that shfmt finds") {
  const Scratch scratch;
  for (const char* line : kLines) {
    INFO(line);
    scratch.write("line", std::string(line) + "\n");
    Counts expected;
    count(must(Json::parse(output_of("shfmt -ln bash --to-json < " + shell_quote(scratch.path("line"))))), 0, expected);
    const shell::Script script = shell::parse(line);
    Counts found;
    count(script.root, 0, found);
    CHECK(script.error.empty());
    CHECK(found == expected);
  }
}

TEST_CASE("shell words have the values that bash gives them") {
  const Scratch scratch;
  for (const char* name : {"a.txt", "b.txt", "a b.md", ".hidden", "d/e"}) scratch.write(name, "");
  const std::string setup = "V='v w'; E=; S=' s  t '; F=f.tar.gz; A=(1 '2 3')\n";
  std::mt19937 random(7);
  Strings lines;
  std::string script = setup;
  for (int i = 0; i < 600; ++i) {
    lines.push_back("printf -- '%s\\0' start " + random_word(random) + " end\n");
    script += lines.back() + "printf '\\036'\n";
  }
  scratch.write(".script", script);
  const std::string printed =
      output_of("cd " + shell_quote(scratch.root()) + " && env -i HOME=/home/u LC_ALL=C bash .script");
  const std::vector<std::string_view> expected = split(printed, '\036');
  REQUIRE(expected.size() == lines.size() + 1);
  for (size_t i = 0; i < lines.size(); ++i) {
    INFO(lines[i]);
    const rules::Part part =
        shell::understand(setup + lines[i], {}, {scratch.root(), scratch.root(), "/home/u"}).back();
    std::string found;
    for (size_t w = 1; w < part.words.size(); ++w) found += (part.words[w].known ? part.words[w].text : "?") + '\0';
    CHECK(printable(found) == printable(expected[i]));
  }
}

TEST_CASE("a shell line that bash would refuse is an error") {
  for (const char* line :
       {"a 'b",           "a \"b",        "a `b",  "a $(b", "a ${b",  "(a",        "a )",
        "{ a }",          "if a; then b", "a |",   "&& a",  "a ;; b", "a >",       "for 1 in a; do b; done",
        "case a in b) c", "[[ a",         "a (b)", "f() a", "( )",    "a ${ b; }", "done"}) {
    INFO(line);
    CHECK_FALSE(shell::parse(line).error.empty());
  }
}

TEST_CASE("a shell syntax error does not quote the line") {
  CHECK_FALSE(has(shell::parse("(a) hunter2").error, "hunter2"));
}

}  // namespace interlock::test
