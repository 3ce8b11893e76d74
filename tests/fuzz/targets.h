// Each target gives one input to a parser, and aborts unless what must hold for every input does. An exception, a
// sanitizer's report and too much time or memory are findings too. scripts/fuzz runs them.
#pragma once

#include <functional>
#include <string_view>

#include "base/result.h"
#include "model/tool_call.h"
#include "net/loop/loop.h"
#include "rules/facts/decision.h"
#include "rules/facts/facts.h"
#include "rules/policy/policy.h"

namespace interlock::fuzz {

void requests(std::string_view input);
void shell(std::string_view input);
void policy(std::string_view input);
void url(std::string_view input);
void proxy_head(std::string_view input);
void tls_name(std::string_view input);
void init_channel(std::string_view input);
void checkpoint(std::string_view input);
void hook(std::string_view input);
void mcp_message(std::string_view input);

// Aborts, naming the claim, unless it holds.
void require(bool holds, std::string_view claim);

template <typename T>
T must(Result<T> result, std::string_view claim) {
  if (!result) require(false, fmt::format("{}\n{}", claim, result.error().message));
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

// Hands over `input` as a socket might, in pieces whose size depends on it.
void in_pieces(std::string_view input, const std::function<void(std::string_view)>& take);

// Runs what is ready on the loop, and what that makes ready, without waiting.
void settle(net::Loop& loop);

// Judges a call in a folder that does not exist, and checks that its record gives the same decision again.
Result<rules::Decision> judge(const rules::Policy& policy, const ToolCall& call);

}  // namespace interlock::fuzz
