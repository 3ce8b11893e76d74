# Works out what a command reads, writes and contacts.
interlock_library(USES rules/shell/descriptions rules/shell/git)
