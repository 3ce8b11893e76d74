# Commands that review a session.
interlock_library(USES approvals/people review cli)
