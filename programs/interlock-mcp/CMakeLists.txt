# `interlock mcp`, which is apart so that the command line does not load libcurl.
interlock_program(USES adapters/mcp/transport cli)
