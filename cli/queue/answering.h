// The commands that show and answer requests, wherever those wait.
#pragma once

#include <functional>

#include "cli/queue/queue.h"
#include "cli/queue/voter.h"

namespace interlock::cli {

// It may ask for a passphrase, so it is called only by a command that is about to sign.
using SignIn = std::function<Result<Voter>()>;

using Answering = Result<int> (*)(const Invocation& given, RequestSource& source, const SignIn& sign_in);

Result<int> list_requests(const Invocation& given, RequestSource& source, const SignIn& sign_in);
Result<int> show_request(const Invocation& given, RequestSource& source, const SignIn& sign_in);
Result<int> approve_request(const Invocation& given, RequestSource& source, const SignIn& sign_in);
Result<int> deny_request(const Invocation& given, RequestSource& source, const SignIn& sign_in);
Result<int> watch_requests(const Invocation& given, RequestSource& source, const SignIn& sign_in);

Parameter request_operand();
std::vector<Parameter> vote_parameters(bool approve);

}  // namespace interlock::cli
