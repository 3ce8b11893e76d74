// The checks of `interlock doctor`. Each tries the real thing, in a session and a scratch folder of its own.
#pragma once

#include <array>

#include "base/json/codec.h"
#include "model/home.h"

namespace interlock::setup {

struct Finding {
  enum class Level {
    ok,
    failed,
    untested,
    uncovered,  // it works as configured, and this is outside what it protects
  };
  friend auto names_of(Level) { return std::array{"ok", "failed", "untested", "uncovered"}; }
  std::string check;
  Level level = Level::ok;
  std::string text;
  std::string fix;
  void fields(auto& f) {
    f.always("check", check, "result", level, "text", text);
    f.if_set("fix", fix);
  }
};

// Runs every check. `verify` gives the summary of the task "verify".
Result<std::vector<Finding>> examine(const Home& home, const std::function<Result<Json>()>& verify);

struct Examination {
  using Level = Finding::Level;

  Home home;
  Json state;  // from read_state
  std::string session;
  std::string scratch;  // holds the workspace
  std::vector<Finding> findings;
  bool takes_calls = false;  // the daemon has judged one, and is not stopped
  bool lacks_grant = false;  // the caller is a named agent, and may not run commands in the workspace

  std::string storage_session() const { return session + "-storage"; }
  std::string workspace() const { return scratch + "/workspace"; }
  bool has_daemon() const { return state["daemon"] == Json("running") || state["daemon"] == Json("closed"); }

  void pass(const std::string& name, const std::string& text) { findings.push_back({name, Level::ok, text}); }
  void skip(const std::string& name, const std::string& why) { findings.push_back({name, Level::untested, why}); }
  void fail(const std::string& name, const std::string& text, const std::string& fix) {
    findings.push_back({name, Level::failed, text, fix});
  }
  void gap(const std::string& name, const std::string& text, const std::string& fix = "") {
    findings.push_back({name, Level::uncovered, text, fix});
  }

  // A call on the agent's socket, in our session. If it is held, its request is withdrawn.
  Result<Json> call(std::string_view method, Json params) const;
  Result<Json> check(std::string_view shell_line) const;
  // In the workspace; or, for an agent that lacks the grant, in its storage, where nothing is written.
  Result<Json> exec(Json params) const;
  void withdraw(const std::string& approval) const;
};

// Changes nothing, and every policy that extends the default pack denies it, in watch mode too.
inline constexpr std::string_view kForbiddenLine = "interlock approvals list";
inline constexpr std::string_view kHarmlessLine = "ls";
inline constexpr const char* kNeedsGrant = "set TMPDIR to a folder that this agent was granted";

void examine_sandbox(Examination& exam);
// Once a command is known to run.
void examine_tools(Examination& exam);
void examine_clients(Examination& exam);

}  // namespace interlock::setup
