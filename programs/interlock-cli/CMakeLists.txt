# The command line. It loads no TLS, curl or libpq, which are slow to start.
interlock_program(USES cli/agents cli/approvals cli/audit cli/demo cli/help cli/policy cli/run cli/setup cli/undo
  LINKS CLI11::CLI11)
