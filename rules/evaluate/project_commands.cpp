#include "rules/evaluate/project_commands.h"

#include <span>

#include "base/text/path.h"
#include "rules/evaluate/wording.h"

namespace interlock::rules {
namespace {

using Argv = std::span<const std::string>;

// The operands of these choose tests or files, where those of make or a script may choose to do anything.
constexpr std::array kCheckers = {"go test",     "go build",    "go vet",      "golangci-lint run",
                                  "cargo test",  "cargo build", "cargo check", "cargo clippy",
                                  "dotnet test", "pytest",      "unittest",    "mypy",
                                  "pylint",      "flake8",      "jest",        "vitest run",
                                  "mocha",       "eslint",      "rspec",       "phpunit",
                                  "ctest"};
constexpr std::array kLaunchers = {"uv run", "poetry run", "python -m",  "python3 -m",
                                   "npx",    "pnpm exec",  "bundle exec"};
// These choose tests, or how much is printed.
constexpr std::string_view kChoosingOptions =
    "-v -vv --verbose -q --quiet -x -k -run -skip -count -race -short -timeout -tags -failfast -cover --tb --lib "
    "--tests --all-targets --workspace --release --filter --grep --testNamePattern --output-on-failure";

// How many words one of `phrases` takes up at the start of `argv`.
template <size_t N>
size_t length_of_phrase(Argv argv, const std::array<const char*, N>& phrases) {
  for (const char* phrase : phrases) {
    const Strings words = tokens(phrase);
    if (words.size() <= argv.size() && std::ranges::equal(words, argv.first(words.size()))) return words.size();
  }
  return 0;
}

// 0 unless it starts with a checker.
size_t length_of_checker(Argv argv) {
  const size_t launcher = length_of_phrase(argv, kLaunchers);
  const size_t checker = length_of_phrase(argv.subspan(launcher), kCheckers);
  return checker == 0 ? 0 : launcher + checker;
}

// A test's name or a pattern passes too, as a path that leads nowhere else.
bool stays_inside(std::string_view word, const Invocation& command, const Places& places) {
  if (word.starts_with('~') || contains(word, '@') || contains(word, "://")) return false;
  return is_within(normal_path(join_path(command.folder, word)), places.workspace);
}

bool only_chooses(const std::string& word, const Invocation& command, const Places& places) {
  if (!word.starts_with('-')) return stays_inside(word, command, places);
  const size_t equals = word.find('=');
  return is_one_of(word.substr(0, equals), kChoosingOptions) &&
         (equals == word.npos || stays_inside(word.substr(equals + 1), command, places));
}

// An option that does more than choose may take any word after it as its value, so then all of them are fixed.
size_t length_of_fixed_part(const Invocation& command, const Places& places) {
  const size_t checker = length_of_checker(command.argv);
  const auto chooses = [&](const std::string& word) { return only_chooses(word, command, places); };
  return checker > 0 && std::ranges::all_of(Argv(command.argv).subspan(checker), chooses) ? checker : 0;
}

}  // namespace

bool is_project_command(const Part& part, const Places& places) {
  const auto runs_from_outside = [&](const FileUse& use) {
    return use.action == FileUse::Action::run && (!use.known || !is_within(use.path, places.workspace));
  };
  return !part.invocation.empty() && part.opaque.empty() && !part.altered && !part.cut_short &&
         !includes(part.acts, Act::foreign) && is_within(part.invocation.folder, places.workspace) &&
         std::ranges::none_of(part.files, runs_from_outside);
}

bool is_same_command(const Invocation& shown, const Part& part, const Places& places) {
  const Invocation& now = part.invocation;
  if (!is_project_command(part, places) || now.folder != shown.folder || now.variables != shown.variables) return false;
  if (now.argv == shown.argv) return true;
  const size_t fixed = length_of_fixed_part(shown, places);
  return fixed > 0 && length_of_fixed_part(now, places) == fixed &&
         std::ranges::equal(Argv(now.argv).first(fixed), Argv(shown.argv).first(fixed));
}

std::string show_command(const Invocation& command, const Places& places) {
  const size_t fixed = length_of_fixed_part(command, places);
  Strings words;
  for (const std::string& variable : command.variables) {
    const size_t value = variable.find('=') + 1;
    words.push_back(variable.substr(0, value) + shell_quote(variable.substr(value)));
  }
  for (const std::string& word : Argv(command.argv).first(fixed > 0 ? fixed : command.argv.size()))
    words.push_back(shell_quote(word));
  return fmt::format("`{}`{}{}", join(words, " "), fixed > 0 ? " (on any of the workspace's tests or files)" : "",
                     command.folder == places.workspace ? "" : " in " + show_path(command.folder, places));
}

}  // namespace interlock::rules
