// A line's parts as short text, so that a table can state all that is found in it.
#pragma once

#include <initializer_list>
#include <utility>

#include "rules/shell/walk/understand.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"

namespace interlock::test {

// A workspace with a few files, and a home that does not exist.
class ShellPlace {
 public:
  ShellPlace() {
    for (const char* name : {"a.txt", "b.txt", ".env", "src/main.c", "Makefile", "package.json"})
      scratch.write(name, "");
  }

  std::vector<rules::Part> parts(std::string_view line) const {
    return rules::shell::understand(line, programs, {scratch.root(), scratch.root(), "/home/u"});
  }

  // The parts that are not inert, with "; " between them. Each is its program and then its effects: R, W, D or X for
  // a file that is read, written, removed or run, with * for a tree and + for some; > for a destination; ? for what
  // is not known.
  std::string summary(std::string_view line) const {
    Strings summaries;
    for (const rules::Part& part : parts(line)) {
      if (!part.inert) summaries.push_back(part.opaque.empty() ? summary(part) : "OPAQUE");
    }
    return join(summaries, "; ");
  }

  void check(std::initializer_list<std::pair<const char*, const char*>> cases) const {
    for (const auto& [line, expected] : cases) {
      INFO(line);
      CHECK(summary(line) == expected);
    }
  }

  Scratch scratch;
  rules::shell::Programs programs;

 private:
  std::string summary(const rules::Part& part) const {
    std::string text = part.program.empty() ? "-" : part.program;
    for (const rules::FileUse& file : part.files) {
      std::string path = file.known ? file.path : "?";
      if (path.starts_with(scratch.root()))
        path = path == scratch.root() ? "." : path.substr(scratch.root().size() + 1);
      const char* reach = file.reach == rules::FileUse::Reach::tree   ? "*"
                          : file.reach == rules::FileUse::Reach::some ? "+"
                                                                      : "";
      text += fmt::format(" {}{}:{}", "RWDX"[static_cast<int>(file.action)], reach, path);
    }
    for (const rules::Destination& destination : part.destinations) {
      text += " >" + (destination.kind == rules::Destination::Kind::unknown ? "?" : destination.text);
      if (destination.plain_get) text += " GET";
    }
    for (const rules::Act act : part.acts) {
      // These wait for the workspace's remotes, and test_readers.py has them.
      if (act != rules::Act::fetch && act != rules::Act::contribute) text += fmt::format(" {}", codec::name_of(act));
    }
    return text + (part.familiar ? "" : " unfamiliar") + (part.altered ? " altered" : "");
  }
};

}  // namespace interlock::test
