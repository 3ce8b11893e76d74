# Reads TOML documents.
interlock_library(USES base/json LINKS tomlplusplus::tomlplusplus)
