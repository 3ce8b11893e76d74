// The commands that show and answer requests, wherever those wait.
#pragma once

#include "base/time/time.h"
#include "cli/queue/sign_in.h"

namespace interlock::cli {

using adapters::RequestSource;

// It may ask for a passphrase, so it is called only by a command that is about to sign.
using SignIn = std::function<Result<adapters::Voter>()>;

using Answering = Result<int> (*)(const Invocation& given, RequestSource& source, const SignIn& get_voter);

Result<int> list_requests(const Invocation& given, RequestSource& source, const SignIn& get_voter);
Result<int> show_request(const Invocation& given, RequestSource& source, const SignIn& get_voter);
Result<int> approve_request(const Invocation& given, RequestSource& source, const SignIn& get_voter);
Result<int> deny_request(const Invocation& given, RequestSource& source, const SignIn& get_voter);
Result<int> watch_requests(const Invocation& given, RequestSource& source, const SignIn& get_voter);

// With the scope and the length that its kind has unless others are asked for.
record::GrantTerms usual_grant(const std::string& kind);
// What became of a vote, in a sentence.
std::string outcome_of_vote(const Json& cast);

Parameter request_operand();
Parameters vote_parameters(bool approve);

}  // namespace interlock::cli
