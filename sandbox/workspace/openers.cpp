#include "sandbox/workspace/openers.h"

namespace interlock::sandbox {

constexpr pid_t kInit = 1;
constexpr size_t kMaxOpenedNames = 200'000;

void Openers::forked(pid_t parent, pid_t child) {
  roots_[child] = parent == kInit ? child : root_of(parent);
  if (parent == kInit) commands_[child] = 0;
}

uint32_t Openers::command_of(Opener opener) const {
  if (opener <= 0) return static_cast<uint32_t>(-opener);
  const auto known = commands_.find(static_cast<pid_t>(opener));
  return known != commands_.end() ? known->second : eldest_;
}

void Openers::add_writer(const std::string& name, Opener opener) {
  if (writers_.size() >= kMaxOpenedNames) writers_.clear();
  writers_[name].insert(opener);
}

void Openers::opening(pid_t process, std::string_view name, bool for_writing, Millis now) {
  if (process == kInit) return;
  if (readers_.size() >= kMaxOpenedNames) readers_.clear();
  readers_[std::string(name)][root_of(process)] = now;
  if (for_writing) add_writer(std::string(name), root_of(process));
}

void Openers::renamed(std::string_view from, std::string_view to) {
  const auto known = writers_.find(std::string(from));
  // Opener 0 has no command, so the move of a file that nobody is known to have written counts for all.
  for (const Opener opener : known != writers_.end() ? std::set(known->second) : std::set<Opener>{0})
    add_writer(std::string(to), opener);
}

void Openers::ended(uint32_t command) {
  const auto is_its = [&](Opener opener) { return command_of(opener) == command || opener == 0; };
  for (auto name = writers_.begin(); name != writers_.end();) {
    std::erase_if(name->second, is_its);
    name = name->second.empty() ? writers_.erase(name) : std::next(name);
  }
}

void Openers::forget_all() {
  writers_.clear();
  readers_.clear();
}

Commands Openers::writers(std::string_view name) const {
  Commands found;
  if (const auto known = writers_.find(std::string(name)); known != writers_.end()) {
    for (const Opener opener : known->second) found.insert(command_of(opener));
  }
  return found.contains(0) ? Commands() : found;
}

Commands Openers::readers(std::string_view name, Millis now, const Commands& running) const {
  Commands found;
  if (const auto known = readers_.find(std::string(name)); known != readers_.end()) {
    for (const auto& [opener, time] : known->second) {
      const uint32_t command = command_of(opener);
      if (now - time <= kReadLasts && (command == 0 || running.contains(command))) found.insert(command);
    }
  }
  return found.contains(0) ? Commands() : found;
}

}  // namespace interlock::sandbox
