#include "base/text/diff.h"

#include "base/text/text.h"
#include "tests/support/catch.h"
#include "tests/support/dice.h"

using namespace interlock;

TEST_CASE("applying a diff to the old text gives the new") {
  test::Dice dice(1);
  for (int round = 0; round < 300; ++round) {
    const auto some_lines = [&] {
      Strings lines(dice.below(30));
      for (std::string& line : lines) line = std::string(dice.below(8) == 0 ? 1 + dice.below(3) : 0, 'x');
      return lines;
    };
    const Strings before = some_lines();
    const Strings after = some_lines();
    const auto text = [](const Strings& lines) { return join(lines, "\n") + (lines.empty() ? "" : "\n"); };
    Strings made;
    size_t at = 0;
    for (const DiffLine& line : diff_lines(text(before), text(after))) {
      for (int kept = line.op == '@' ? std::stoi(line.text) : 0; kept > 0; --kept) made.push_back(before.at(at++));
      if (line.op == ' ' || line.op == '-') REQUIRE(before.at(at++) == line.text);
      if (line.op == ' ' || line.op == '+') made.push_back(line.text);
    }
    REQUIRE(at == before.size());
    REQUIRE(made == after);
  }
}

TEST_CASE("a last line that only gains its line end shows as changed") {
  CHECK(diff_lines("a", "a\n") == std::vector<DiffLine>{{'-', "a"}, {'+', "a"}});
}
