// Distributions ship no static fmt. This compiles the one function of it that a static program calls.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

[[gnu::used]] static std::string (*const kFormat)(fmt::string_view, fmt::format_args) = fmt::vformat;
