// An agent's data file. docs/run.md says what each key means. Pure.
#pragma once

#include "adapters/hooks/options.h"
#include "base/json/json.h"
#include "model/profile/agent_profile.h"
#include "rules/embedded.h"

namespace interlock::setup {

// Each of its lists of sources is tried in order.
struct AgentDescription {
  struct Endpoint {
    std::string each;  // a table, for each of whose entries this is repeated
    Strings url;
    Strings keys;
    ModelEndpoint rest;
  };

  std::string name;
  std::string title;
  std::optional<hooks::Host> hook;
  std::string hook_file;
  Json overrides;  // for each JSON file, what is added to it
  Strings folder;
  Strings settings;
  Strings state;
  Strings shared;
  Strings transcripts;
  Strings by_project;
  Strings leave_out;
  Strings refused_at_start;
  Strings pass;
  Strings arguments;
  std::map<std::string, std::string> environment;
  std::vector<Endpoint> endpoints;
  std::optional<Login> login;
  Strings refresh_url;

  static Result<AgentDescription> parse(std::string name, std::string_view text, const std::string& file);
};

std::vector<rules::EmbeddedFile> built_in_profiles();

}  // namespace interlock::setup
