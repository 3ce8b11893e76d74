// What a description does not list is not taken to do nothing.

#include "base/os/files.h"
#include "rules/shell/effects/describer.h"
#include "rules/shell/syntax/limits.h"
#include "rules/shell/words/environment.h"
#include "rules/shell/words/guesses.h"

namespace interlock::rules::shell {
namespace {

// Where users keep their clients' settings. An agent's own are elsewhere.
constexpr std::string_view kOwnSettings =
    "~/.kube/* ~/.ssh/* ~/.aws/* ~/.docker ~/.docker/* ~/.npmrc ~/.gnupg ~/.my.cnf ~/.cargo/config.toml "
    "~/.config/pip/* "
    "~/.pypirc ~/.config/rclone/* /etc/* /dev/null";

}  // namespace

void Describer::doubt_unlisted_options() {
  const Unlisted meaning = arguments_.meaning_of_unlisted();
  if (meaning == Unlisted::harmless) return;
  const bool doubts = meaning == Unlisted::doubt;
  for (const auto& [name, value, attached] : arguments_.unlisted) {
    if (doubts) use_.effects.add(Effect::doubt);
    if (!value || names_own_credentials(name) || use_.part.files.size() > kMaxFields) continue;
    // An option of a project's own code is most often a flag before an input, as in pytest --verbose tests/.
    const bool odd_path = attached && !program_.names.empty() && looks_like_path(*value) && !names_input(name);
    if (guess_destination(*value, names_server(name))) continue;
    if (doubts || odd_path || (names_output(name) && looks_like_path(*value))) guess_file(*value);
  }
}

bool Describer::guess_destination(const Field& value, bool named_so) {
  const Field address = has_scheme(value) ? value : value.after(value.start().find('=') + 1);
  if (is_among(lower(address.start()), "file:* fileb:* unix:* sqlite*")) return false;
  if (has_scheme(address)) {
    apply_network(address, {is_among(address.text, "s3:* gs:*") ? Effect::bucket : Effect::link});
  } else if (looks_like_host(address) ||
             (named_so && (!address.known() || contains(address.text, '.')) && !is_among(address.text, "/* .*"))) {
    const std::optional<Destination> remote =
        is_among(address.text, "*@*:*") ? remote_destination(address, 0) : std::nullopt;
    use_.part.destinations.push_back(remote.value_or(host_destination(address, 0)));
  } else {
    return false;
  }
  return true;
}

void Describer::guess_file(const Field& value) {
  if (value.is("-") || parse_count(value.text)) return;
  if (is_among(lower(value.start()), "file://* fileb://*")) return add_mention(use_.part, value, folders_);
  // The path may follow a format, as in xml:FILE and type=local,dest=FILE.
  const size_t mark = value.start().find_last_of("=:");
  add_mention(use_.part, value, folders_);
  use_file(value, FileUse::Action::write);
  if (mark != std::string_view::npos && looks_like_path(value.after(mark + 1)))
    use_file(value.after(mark + 1), FileUse::Action::write);
}

// A program may fetch a URL that it is given in the place of a file, or where no operand is described.
void Describer::doubt_address(const Field& operand) {
  if (arguments_.meaning_of_unlisted() == Unlisted::harmless) return;
  const bool is_address = has_scheme(operand) || is_among(operand.start(), "git@*:*");
  if (is_address && guess_destination(operand, false) && arguments_.meaning_of_unlisted() == Unlisted::doubt)
    use_.effects.add(Effect::doubt);
}

// A configuration may name any server, and a command that gets the credentials for it.
void Describer::apply_configuration(const Field& names) {
  const std::string& home = context_.places.home;
  const auto is_own = [&](const std::string& place) {
    const std::string path = resolve_path(place);
    const bool at_home = !home.empty() && path.starts_with(home + "/");
    return !includes(context_.changed, place) &&
           is_among(at_home ? "~" + path.substr(home.size()) : path, kOwnSettings);
  };
  for (const std::string& name : tokens(names.text, ":")) {
    const Strings paths = names.known() ? locate({name}, folders_) : Strings();
    if (paths.empty() || !std::ranges::all_of(paths, is_own)) use_.effects.add({Effect::alters, Effect::elsewhere});
  }
}

void Describer::claim_variables() {
  // The nearest subcommand's entries come first.
  const auto entry_for = [&](const std::string& key) -> const NamedEffects* {
    for (size_t i = arguments_.levels.size(); i-- > 0;) {
      for (const NamedEffects& entry : arguments_.levels[i]->variables) {
        if (is_among(key, entry.name)) return &entry;
      }
    }
    return nullptr;
  };
  for (const auto& [name, variable] : context_.scope.variables()) {
    const std::string key = lower(name);
    // A script's own variables are usually in lower case.
    if (key == name && !variable.exported) continue;
    const NamedEffects* entry = entry_for(key);
    const Field value = variable.items ? joined(*variable.items) : Field::unknown("$" + name);
    const bool is_named = entry != nullptr && includes(tokens(entry->name), key);
    // A relay is a destination already, for a command whose acts use the network. An entry may give it such an act.
    if (value.is("") || (influence_of(name) == Influence::relay && (!is_named || context_.scope.relays.empty())))
      continue;
    if (entry == nullptr) {
      if (variable.exported && !is_among(key, "no_proxy host hostname") && (has_scheme(value) || names_server(name)))
        addresses_.push_back(value);
    } else if (variable.exported || !variable.items || is_named) {
      claim(value, entry->effects);
    }
  }
}

void Describer::doubt_unlisted_variables() {
  const bool may_use_network = std::ranges::any_of(kNetworkActs, [&](Act act) { return use_.effects.has(act); });
  if (!may_use_network && use_.part.destinations.empty()) return;
  for (const Field& value : addresses_) {
    // A script may connect anywhere as it is, and a variable that holds the command's own URL adds nothing.
    if (use_.effects.has(Act::script) && !value.known()) continue;
    if (!includes(arguments_.operands, value)) guess_destination(value, true);
  }
}

}  // namespace interlock::rules::shell
