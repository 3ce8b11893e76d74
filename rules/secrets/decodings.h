// The other ways to read a text: with URL escapes undone, and its runs of hex or base64 as bytes.
#pragma once

#include <functional>
#include <string_view>

namespace interlock::rules {

struct Span {
  size_t begin = 0;
  size_t end = 0;
};

struct Decoding {
  std::string_view bytes;
  std::function<Span(Span)> source;  // where a part of `bytes`, not empty, is encoded in the text
};

// Visits each decoding of at least `min_size` bytes; it lasts only for the visit. Nothing tells where an encoding
// starts within a run, so each alignment is one decoding. Together they are at most five times the size of `text`.
void for_each_decoding(std::string_view text, size_t min_size, const std::function<void(const Decoding&)>& visit);

}  // namespace interlock::rules
