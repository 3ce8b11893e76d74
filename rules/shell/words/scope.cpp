#include "rules/shell/words/scope.h"

namespace interlock::rules::shell {
namespace {

// The shell itself changes these.
constexpr std::string_view kVolatile =
    "_ RANDOM SRANDOM SECONDS LINENO EPOCH* BASH* REPLY MAPFILE OPTARG OPTIND OLDPWD PIPESTATUS FUNCNAME COPROC* "
    "DIRSTACK GROUPS HISTCMD UID EUID PPID SHELLOPTS SHLVL";

}  // namespace

bool Variable::operator==(const Variable& other) const {
  const bool same = items == other.items || (items && other.items && *items == *other.items);
  return same && exported == other.exported && untracked == other.untracked;
}

const Variable* Scope::find(const std::string& name) const {
  const auto found = variables_->find(name);
  return found == variables_->end() ? nullptr : &found->second;
}

const Fields* Scope::value(const std::string& name) const { return get(name).items.get(); }

void Scope::put(const std::string& name, const Variable& variable) {
  auto changed = std::make_shared<Variables>(*variables_);
  (*changed)[name] = variable;
  variables_ = std::move(changed);
}

void Scope::set(const std::string& name, Fields items) {
  const Variable old = get(name);
  if (old.untracked || is_among(name, kVolatile)) return forget(name);
  put(name, {std::make_shared<const Fields>(std::move(items)), old.exported});
}

void Scope::forget(const std::string& name) { put(name, {nullptr, get(name).exported, get(name).untracked}); }

void Scope::forget_all() {
  auto changed = std::make_shared<Variables>(*variables_);
  for (auto& [name, variable] : *changed) {
    if (name != "HOME") variable.items = nullptr;
  }
  variables_ = std::move(changed);
}

const Command* Scope::function(const std::string& name) const {
  const auto found = functions_->find(name);
  return found == functions_->end() ? nullptr : found->second;
}

void Scope::define(const std::string& name, const Command* body) {
  auto changed = std::make_shared<Functions>(*functions_);
  (*changed)[name] = body;
  functions_ = std::move(changed);
}

Scope Scope::child() const {
  auto kept = std::make_shared<Variables>();
  for (const auto& [name, variable] : *variables_) {
    if (name == "IFS" || name == "PWD") continue;
    (*kept)[name] = variable.exported ? Variable{variable.items, true} : Variable();
  }
  Scope result = *this;
  result.variables_ = std::move(kept);
  result.functions_ = std::make_shared<Functions>();
  result.pushed.clear();
  return result;
}

Scope Scope::merge(const Scope& a, const Scope& b) {
  if (a.reachable != b.reachable) return a.reachable ? a : b;
  Scope result = a;
  result.folders = either(a.folders, b.folders);
  result.previous_folders = either(a.previous_folders, b.previous_folders);
  if (a.pushed != b.pushed) result.pushed.clear();
  if (a.branch != b.branch) result.branch = {};
  result.altered |= b.altered;
  result.wide_globs |= b.wide_globs;
  result.last_pipe |= b.last_pipe;
  add_each_once(result.relays, b.relays);
  if (a.variables_ != b.variables_) {
    auto agreed = std::make_shared<Variables>(*a.variables_);
    for (const auto& entry : *b.variables_) agreed->try_emplace(entry.first);
    for (auto& [name, variable] : *agreed) {
      const Variable other = b.get(name);
      if (variable != other) variable = {nullptr, false, variable.untracked || other.untracked};
    }
    result.variables_ = std::move(agreed);
  }
  if (a.functions_ != b.functions_) {
    auto agreed = std::make_shared<Functions>(*a.functions_);
    std::erase_if(*agreed, [&](const auto& entry) { return b.function(entry.first) != entry.second; });
    result.functions_ = std::move(agreed);
  }
  return result;
}

bool Scope::operator==(const Scope& other) const {
  return folders == other.folders && branch == other.branch && previous_folders == other.previous_folders &&
         pushed == other.pushed && reachable == other.reachable && altered == other.altered &&
         wide_globs == other.wide_globs && last_pipe == other.last_pipe && relays == other.relays &&
         *variables_ == *other.variables_ && *functions_ == *other.functions_;
}

}  // namespace interlock::rules::shell
