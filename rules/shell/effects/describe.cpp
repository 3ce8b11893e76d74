#include <span>

#include "base/os/files.h"
#include "base/text/path.h"
#include "rules/shell/effects/describer.h"
#include "rules/shell/syntax/limits.h"
#include "rules/shell/words/guesses.h"

namespace interlock::rules::shell {
namespace {

constexpr std::string_view kSystemFolders =
    "/bin /sbin /usr/bin /usr/sbin /usr/local/bin /usr/local/sbin /opt/homebrew/bin";

}  // namespace

Describer::Describer(const Description& program, const Fields& argv, const Context& context)
    : program_(program),
      context_(context),
      arguments_(read_arguments(program, argv)),
      folders_(context.folders),
      port_(static_cast<uint16_t>(program.port)) {}

Use Describer::use() {
  const Description& level = *arguments_.levels.back();
  use_.part.words = arguments_.words;
  use_.part.options = arguments_.spellings;
  for (const GivenOption& given : arguments_.options) {
    if (given.value && given.value->known()) use_.part.values.push_back(shorten(given.value->text, kMaxValueBytes));
  }
  use_.effects = level.does;
  if (level.operands) roles_ = &*level.operands;
  for (const Description* each : arguments_.levels) choose_cases(*each);
  claim_options();
  claim_operands();
  claim_variables();
  // These change the meaning of the other arguments, wherever they stand.
  for (const auto& [value, effects] : claims_) {
    if (effects.has(Effect::chdir)) {
      const Folders entered = enter(value, folders_);
      folders_ = effects.has(Effect::or_here) ? either(folders_, entered) : entered;
    }
    if (effects.has(Effect::port)) port_ = port_in(value.text);
  }
  if (folders_.size() == 1) use_.part.invocation.folder = folders_.front();
  for (const Claim& claim : claims_) {
    if (use_.part.files.size() > kMaxFields * kMaxFolders) {
      use_.part.opaque = "a command names too many files";
      break;
    }
    apply(claim);
  }
  if (level.does.has(Effect::query) && context_.input.kind != Stream::Kind::inherited) {
    apply_query(context_.input.has_text() ? context_.input.fields.front() : Field::unknown("its input"));
    if (context_.input.kind == Stream::Kind::file) apply_query_file(context_.input.fields.front());
  }
  for (const Field& operand : unclaimed_) doubt_address(operand);
  doubt_unlisted_options();
  add_implied_files();
  if (use_.effects.has(Effect::patches)) apply_patches();
  doubt_unlisted_variables();
  add_launches();
  judge_destruction();
  finish();
  name_repository();
  describe_output();
  return std::move(use_);
}

// "-x" for an option, "-x=PATTERN" for its last value, "PATTERN@1" or @2 for that operand, and any other pattern for
// any.
// A "!" in front turns it round.
bool Describer::holds(const std::string& condition) const {
  if (condition.starts_with('!')) return !holds(condition.substr(condition.find_last_of('!') + 1));
  if (condition.ends_with("@1") || condition.ends_with("@2")) {
    const Fields& operands = arguments_.operands;
    const size_t at = condition.back() - '1';
    return at < operands.size() &&
           matches_wildcard(condition.substr(0, condition.size() - 2), lower(operands[at].text));
  }
  if (!condition.starts_with('-')) {
    return std::ranges::any_of(
        arguments_.operands, [&](const Field& operand) { return matches_wildcard(condition, lower(operand.start())); });
  }
  const size_t equals = condition.find('=');
  if (equals == std::string::npos) return std::ranges::binary_search(arguments_.spellings, condition);
  bool matches = false;
  for (const auto& [option, value, follows_operand] : arguments_.options) {
    if (!includes(option->spellings, condition.substr(0, equals))) continue;
    matches = value && matches_wildcard(condition.substr(equals + 1), lower(value->text));
  }
  return matches;
}

void Describer::choose_cases(const Description& parent) {
  for (const Description& entry : parent.when) {
    if (std::ranges::none_of(entry.names, [&](const std::string& condition) { return holds(condition); })) continue;
    cases_.push_back(&entry);
    use_.effects.add(entry.does);
    if (entry.operands) roles_ = &*entry.operands;
    add_each_once(use_.part.options, entry.implies);
    choose_cases(entry);
  }
}

void Describer::claim_options() {
  for (const auto& [option, value, follows_operand] : arguments_.options) {
    Effects effects = option->effects;
    for (const Description* entry : cases_) {
      for (const Option& other : entry->options) {
        if (includes(option->spellings, other.spellings.front())) effects = other.effects;
      }
    }
    // tar's -C holds only for the names after it.
    if (follows_operand && effects.has(Effect::chdir) && effects.has(Effect::outside)) effects.add(Effect::or_here);
    if (value) {
      claim(*value, effects);
    } else {
      use_.effects.add(effects);
    }
  }
}

// Roles before the one that repeats take the first operands, and those after it take the last.
void Describer::claim_operands() {
  const Fields& operands = arguments_.operands;
  if (use_.effects.has_any({Effect::module, Effect::split})) {
    append(command_, operands);
    return;
  }
  size_t next = 0;
  for (size_t i = use_.effects.has(Effect::no_first) ? 1 : 0; roles_ != nullptr && i < roles_->size(); ++i) {
    const auto& [effects, repeats] = (*roles_)[i];
    const size_t left = operands.size() - next;
    const size_t later = roles_->size() - i - 1;
    const size_t count = repeats && left > later ? left - later : std::min<size_t>(left, 1);
    for (const size_t end = next + count; next < end; ++next) {
      if (effects.uses_files() && !effects.has(Effect::target)) sources_.push_back(operands[next]);
      claim(operands[next], effects);
    }
    if (count > 0) continue;
    const bool piped = context_.input.kind != Stream::Kind::inherited;
    if (!operands.empty() && operands.back().splits && effects.uses_files()) {
      claim(operands.back(), effects);
    } else if (effects.has(Effect::or_here) || (effects.has(Effect::or_input) && !piped)) {
      claim({"."}, effects);
    } else if (effects.has(Effect::git_remote)) {
      use_.effects.add(Effect::git_remote);
    }
  }
  unclaimed_.assign(operands.begin() + static_cast<ptrdiff_t>(next), operands.end());
}

void Describer::claim(const Field& value, Effects effects) {
  if (effects.has(Effect::setting)) {
    const size_t mark = value.start().find_first_of("=: \t");
    const std::string key = lower(value.start().substr(0, mark));
    const Field rest = mark == std::string_view::npos ? value : value.after(mark + 1);
    for (size_t i = arguments_.levels.size(); i-- > 0;) {
      for (const auto& [keys, meaning] : arguments_.levels[i]->settings) {
        if (!is_among(key, keys) || meaning.has(Effect::setting)) continue;
        use_.effects.add(effects);
        return claim(rest, meaning);
      }
    }
    effects.add(Effect::doubt);
    use_.effects.add(effects);
    return claims_.push_back({rest, effects});
  }
  if (effects.has_any({Effect::command, Effect::line, Effect::module, Effect::split, Effect::argument}))
    command_.push_back(value);
  claims_.push_back({value, effects});
  // A reach that is given with a file belongs to that file alone.
  use_.effects.add(effects.uses_files() ? effects.without_reach() : effects);
}

void Describer::add_implied_files() {
  const std::optional<std::vector<NamedEffects>>* files = &arguments_.levels.back()->files;
  for (const Description* entry : cases_) {
    if (entry->files) files = &entry->files;
  }
  if (!*files) return;
  for (const auto& [path, effects] : **files) {
    Field name = path.starts_with('$') ? Field::unknown(path) : Field{path};
    if (path.starts_with("~/"))
      name = context_.places.home.empty() ? Field::unknown(path) : Field{context_.places.home + path.substr(1)};
    const auto is_there = [&](const std::string& place) { return exists(place) || includes(context_.changed, place); };
    const bool needs_file = name.known() && !effects.has_any({Effect::write, Effect::remove});
    if (needs_file && std::ranges::none_of(locate(name, folders_), is_there)) continue;
    if (effects.has(Effect::addresses)) apply_addresses(name);
    apply_files(name, effects);
  }
}

void Describer::judge_destruction() {
  Effects& effects = use_.effects;
  if (effects.has(Effect::pushes) && overwrites_default_branch(arguments_, folders_, context_))
    effects.add(Act::destroy);
  if (!effects.has(Effect::erases)) return;
  const auto may_name_server = [](const Claim& claim) {
    return claim.effects.has(Effect::database) && (!claim.value.known() || contains(claim.value.text, "service="));
  };
  const bool local = std::ranges::all_of(use_.part.destinations, &Destination::is_loopback) &&
                     std::ranges::all_of(context_.scope.relays, &Destination::is_loopback) &&
                     std::ranges::none_of(claims_, may_name_server);
  if (!local) effects.add(Act::destroy);
}

void Describer::finish() {
  Part& part = use_.part;
  Effects& effects = use_.effects;
  const bool no_operands = arguments_.operands.empty() || effects.has(Effect::assigns);
  if (no_operands && use_.launches.empty() && !effects.has(Effect::instead))
    effects.add(arguments_.levels.back()->alone);
  const auto names_remote = [](const Claim& claim) { return claim.effects.has(Effect::git_remote); };
  if (effects.has(Effect::git_remote) && std::ranges::none_of(claims_, names_remote)) apply_git_remote({});
  if (effects.has(Effect::elsewhere) || (effects.has(Act::connect) && part.destinations.empty() && !resolved_)) {
    part.destinations.push_back(unknown_destination("an address that is not on the line"));
  }
  for (const Destination& destination : part.destinations) {
    if (destination.kind != Destination::Kind::mail && destination.kind != Destination::Kind::name)
      effects.add(Act::connect);
  }
  const bool only_explains = arguments_.unlisted.empty() && !program_.does.has(Act::script) &&
                             (includes(part.options, "--help") || includes(part.options, "-help"));
  for (size_t i = 0; i < names_of(Act{}).size(); ++i) {
    const auto act = static_cast<Act>(i);
    if (only_explains && (act == Act::destroy || act == Act::persist)) continue;
    if (effects.has(act) && (act != Act::connect || !part.destinations.empty())) part.acts.push_back(act);
  }
  part.familiar = !arguments_.doubtful && !effects.has_any({Effect::unfamiliar, Effect::doubt});
  // A rule that allows a command allows an unfamiliar one too, but not an altered one.
  part.altered = effects.has_any({Effect::alters, Effect::doubt});
  part.cut_short |= program_.is_broken;
  if (effects.has(Effect::opaque)) part.opaque = "a program is told to run commands that are not on the line";
}

void Describer::describe_output() {
  const Effects& effects = use_.effects;
  if (effects.has(Effect::garbles)) return;
  if (effects.has(Effect::lists)) {
    use_.output.kind = Stream::Kind::names;
    for (const auto& [value, role] : claims_) {
      if (!role.has_any({Effect::read, Effect::lists})) continue;
      const Strings paths = locate(value, folders_);
      const Field name = folders_ == context_.folders || paths.size() != 1 ? value : Field{paths.front()};
      use_.output.fields.push_back(value.kind == Field::Kind::unknown || value.values ? value
                                                                                      : Field::beneath(name.text));
      // ls prints a folder's entries without the folder, so they are taken from here.
      if (role.has(Effect::outside) && !includes(use_.output.fields, Field::beneath(".")))
        use_.output.fields.insert(use_.output.fields.begin(), Field::beneath("."));
    }
    if (use_.output.fields.empty()) use_.output = {};
  } else if (effects.has(Effect::filters) && arguments_.unlisted.empty() && use_.part.files.empty() &&
             context_.input.kind == Stream::Kind::names) {
    use_.output = context_.input;
  }
}

Use describe(const Fields& argv, const Programs& programs, const Context& context) {
  std::string name = argv.front().text;
  if (is_among(parent_path(name), kSystemFolders)) name = file_name(name);
  const bool by_path = contains(name, '/');
  const Description* described = programs.find(file_name(name));
  const bool asks_help = argv.size() == 2 && (argv[1].is("--help") || argv[1].is("--version"));

  Use use;
  if (described == nullptr || asks_help) {
    use = Describer(Description{.unlisted = Unlisted::open}, argv, context).use();
    use.part.familiar = described != nullptr;
  } else if (described->does.has(Effect::find)) {
    use.effects = described->does;
    describe_find(*described, argv, context, use);
  } else {
    use = Describer(*described, argv, context).use();
  }
  Part& part = use.part;
  part.program = name;
  if (!part.familiar && !use.effects.uses_files()) {
    Part mentioned;
    for (size_t i = 1; i < argv.size(); ++i) {
      const std::string& text = argv[i].text;
      if (!names_own_credentials(text.substr(0, text.find('='))) && !names_own_credentials(argv[i - 1].text))
        add_mention(mentioned, argv[i], context.folders);
    }
    const size_t guessed = part.files.size();
    for (const FileUse& file : mentioned.files) {
      if (guessed > kMaxFolders || std::ranges::count(std::span(part.files).first(guessed), file) == 0)
        part.files.push_back(file);
    }
    if (part.destinations.empty()) part.destinations = mentioned.destinations;
    if (!part.destinations.empty()) add_once(part.acts, Act::connect);
  }
  if (by_path) {
    part.familiar = false;
    add_file(part, argv.front(), context.folders, FileUse::Action::run);
    if (described == nullptr) add_once(part.acts, Act::script);
  }
  if (!part.familiar) {
    use.output = {};
  } else if (const std::optional<Field> text = printed_by(part, argv, context)) {
    use.output = {text->kind == Field::Kind::beneath ? Stream::Kind::names : Stream::Kind::printed, {*text}};
  }
  return use;
}

}  // namespace interlock::rules::shell
