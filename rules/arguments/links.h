// Where links begin and end in prose, Markdown and HTML.
#pragma once

#include <string_view>
#include <vector>

namespace interlock::rules {

// Whether `text` starts with "SCHEME://" or "www.".
bool starts_with_link(std::string_view text);

// Whether `text` starts with a UTF-8 curly quote, dash or CJK punctuation mark. Each takes three bytes.
bool starts_with_wide_punctuation(std::string_view text);

enum class BareHosts { skip, include };  // "news.example/a", which has neither a scheme nor "www."

// Views into `text`, in order and without overlaps, less the punctuation around them. They need not be valid URLs.
std::vector<std::string_view> written_links(std::string_view text, BareHosts bare);

}  // namespace interlock::rules
