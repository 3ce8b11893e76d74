#include "adapters/transcripts/formats.h"

namespace interlock::transcripts {

Step result_step(Step common, std::string call_id, Json output, bool failed) {
  common.event.kind = hooks::Event::Kind::after;
  common.event.call_id = std::move(call_id);
  common.event.output = std::move(output);
  common.event.failed = failed;
  return common;
}

std::string text_in(const Json& content) {
  if (content.is_string()) return content.string();
  Strings texts;
  for (const Json& block : content.items()) {
    if (block["text"].is_string()) texts.push_back(block["text"].string());
  }
  return join(texts, "\n");
}

}  // namespace interlock::transcripts
