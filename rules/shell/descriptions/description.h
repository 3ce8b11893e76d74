// One [[program]] table, in the form that is used. docs/shell.md says what each key and effect means.
#pragma once

#include <bitset>

#include "rules/facts/facts.h"
#include "rules/toml/document.h"

namespace interlock::rules::shell {

// clang-format off
enum class Effect {
  text,
  read, write, remove, run, tree, some, in_place, target, prunes, or_here, or_input, chdir, outside,
  data, form, volume, revision, mention,
  url, link, host, port, lookup, remote, mail, bucket, database, git_remote, elsewhere, sends, downloads,
  wrapper, command, line, shell, helper, argument, module, split, interprets, assigns, clears, appends, placeholder,
  fetches,
  device, erases, pushes, switches, tags, forge, patches, query_file,
  hosted, configures, executable, addresses, requirements, write_out, guess, doubt,
  setting, sed, awk, query, find, rest, no_first, lists, filters, garbles, instead, alters, unfamiliar, opaque,
};
// clang-format on
constexpr size_t kEffectCount = static_cast<size_t>(Effect::opaque) + 1;

// A set of effects and acts.
class Effects {
 public:
  Effects() = default;
  Effects(std::initializer_list<Effect> effects) {
    for (const Effect effect : effects) add(effect);
  }

  bool has(Effect effect) const { return effects_[static_cast<size_t>(effect)]; }
  bool has(Act act) const { return (acts_ >> static_cast<int>(act) & 1) != 0; }
  bool has_any(const Effects& other) const { return (effects_ & other.effects_).any(); }
  bool uses_files() const {
    return has_any({Effect::read, Effect::write, Effect::remove, Effect::run, Effect::target});
  }
  Effects without_reach() const {
    Effects result = *this;
    result.effects_ &= ~Effects{Effect::tree, Effect::some}.effects_;
    return result;
  }

  void add(Effect effect) { effects_.set(static_cast<size_t>(effect)); }
  void add(Act act) { acts_ |= uint32_t{1} << static_cast<int>(act); }
  // With `instead`, the acts of `other` replace these.
  void add(const Effects& other) {
    if (other.has(Effect::instead)) effects_.reset(static_cast<size_t>(Effect::erases));
    effects_ |= other.effects_;
    acts_ = other.has(Effect::instead) ? other.acts_ : acts_ | other.acts_;
  }

 private:
  std::bitset<kEffectCount> effects_;
  uint32_t acts_ = 0;
};

struct Option {
  enum class Value { none, attached, one, two };
  Strings spellings;
  Value value = Value::none;
  Effects effects;
};

struct Role {
  Effects effects;
  bool repeats = false;
};

// An entry of `files`, `settings` or `variables`.
struct NamedEffects {
  std::string name;
  Effects effects;
};

struct Style {
  bool exact = false;        // long options cannot be abbreviated
  bool single_dash = false;  // -name is one option, the same as --name
  bool bundled = false;      // the first word is options even without a dash: tar czf
  bool plus = false;         // +x is an option too
};

// What is made of an option that a description does not list.
enum class Unlisted {
  doubt,     // it may do anything
  open,      // it is for code or a service that the acts already account for; its value may still be an output
  harmless,  // none of the program's options writes, runs or connects
};

// A program, one of its subcommands, or an entry of `when`.
struct Description {
  // Of a program, its names. Of a subcommand, its name and then its aliases. Of `when`, what it looks for.
  Strings names;
  Effects does;
  Effects alone;
  std::optional<std::vector<Role>> operands;
  std::optional<std::vector<NamedEffects>> files;
  std::vector<Option> options;
  std::vector<Option> leading;
  std::optional<Unlisted> unlisted;
  std::vector<NamedEffects> settings;
  std::vector<NamedEffects> variables;
  std::vector<Description> commands;
  std::vector<Description> when;
  Strings implies;
  Strings local;  // patterns for the packages that it takes from this machine
  Strings hooks;  // and for the scripts of a manifest that it runs when it installs
  Strings usual;  // the hosts that are its own service, rather than a destination
  Style style;
  int port = 0;
  bool is_broken = false;  // it could not be read, so every call of the program is held

  // Null if `word` names none of `commands`.
  const Description* subcommand(std::string_view word) const;
  // The main name of this subcommand, which `word` has selected.
  std::string canonical(std::string_view word) const;
};

Result<Description> read_description(const Node& table);
// From the text of one [[program]] table. A call is being judged by then, so an error gives a broken description.
Description read_built_in(std::string_view text);

}  // namespace interlock::rules::shell
