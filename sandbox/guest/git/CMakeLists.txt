# The helper that git runs inside in place of ssh, gpg and ssh-keygen.
interlock_library(GUEST USES sandbox/channel)
