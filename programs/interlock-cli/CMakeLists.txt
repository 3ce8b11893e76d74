# The command line. It loads no TLS, curl or libpq, which are slow to start.
interlock_program(USES cli/agents cli/approvals cli/audit cli/demo cli/help cli/policy cli/run cli/setup LINKS
  CLI11::CLI11)
# Parsing a command line once needs no optimising, which would take CLI11 half a minute.
set_property(SOURCE main.cpp PROPERTY COMPILE_OPTIONS -O0)
