// interlock-fleet: all that talks to PostgreSQL, which `interlock fleet` executes. It is a program of its own because
// it links libpq, and so that the daemon never waits for the database.

#include <cstdio>

#include "cli/handover.h"
#include "fleet/commands/commands.h"

int main(int argc, char** argv) {
  using namespace interlock;
  try {
    const auto command = fleet::find_command(argc == 3 ? argv[1] : "");
    if (!command) return cli::exit_code_of(invalid("this is started by `interlock fleet`"));
    const Result<cli::Invocation> given = cli::take_over(argv[2]);
    return cli::exit_code_of(given ? command(*given) : Failure(given.error()));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "interlock: %s\n", error.what());
    return cli::kCouldNot;
  }
}
