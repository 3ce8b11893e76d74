#include "rules/shell/descriptions/arguments.h"

#include "rules/shell/words/guesses.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxCluster = 32;
constexpr size_t kMaxOptionBytes = 256;

// After one of these, everything is an operand.
bool ends_options(const Effects& effects) {
  return effects.has_any({Effect::rest, Effect::command, Effect::line, Effect::module, Effect::split});
}

class Reader {
 public:
  Reader(const Description& program, const Fields& argv) : argv_(argv), style_(program.style) {
    result_.levels.push_back(&program);
  }

  Arguments read() {
    if (style_.bundled && argv_.size() > 1 && argv_[1].known() && !argv_[1].text.starts_with('-'))
      bundle(argv_[next_++]);
    while (next_ < argv_.size()) {
      const Field& field = argv_[next_++];
      const std::string_view start = field.start();
      const bool dashed = start.starts_with('-') || (style_.plus && start.starts_with('+'));
      if (only_operands_ || !dashed || field.text.size() < 2) {
        operand(field);
      } else if (field.is("--")) {
        only_operands_ = true;
        may_be_value_ = false;
        result_.spellings.emplace_back("--");
      } else if (start.size() < 2) {
        not_described(field.text, {}, true);
      } else {
        option(field);
      }
    }
    sort_unique(result_.spellings);
    return std::move(result_);
  }

 private:
  const Description& level() const { return *result_.levels.back(); }

  // The nearest subcommand's options come first.
  const Option* find(std::string_view spelling, bool abbreviated = false) const {
    std::vector<const std::vector<Option>*> tables = {&level().leading};
    for (size_t i = result_.levels.size(); i-- > 0;) tables.push_back(&result_.levels[i]->options);
    const Option* found = nullptr;
    for (const std::vector<Option>* table : tables) {
      for (const Option& option : *table) {
        for (const std::string& candidate : option.spellings) {
          if (!abbreviated && candidate == spelling) return &option;
          if (!abbreviated || !candidate.starts_with(spelling)) continue;
          if (found != nullptr && found != &option) return nullptr;
          found = &option;
        }
      }
    }
    return found;
  }

  void operand(const Field& field) {
    if (result_.operands.empty() && !level().commands.empty()) {
      const Description* command = field.known() ? level().subcommand(field.text) : nullptr;
      result_.doubtful |= may_be_value_ || (command == nullptr && !level().operands);
      if (command != nullptr) {
        result_.levels.push_back(command);
        result_.words.push_back({command->canonical(field.text)});
        may_be_value_ = false;
        return;
      }
    }
    const auto& roles = level().operands;
    if (!only_operands_ && roles && !roles->empty()) {
      const Effects& role = (*roles)[std::min(result_.operands.size(), roles->size() - 1)].effects;
      only_operands_ = ends_options(role);
      if (level().does.has(Effect::wrapper) && !role.has(Effect::run)) result_.doubtful |= may_be_value_;
    }
    may_be_value_ = false;
    result_.operands.push_back(field);
    result_.words.push_back({field.text, field.known()});
  }

  void option(const Field& field) {
    may_be_value_ = false;
    const std::string_view start = field.start();
    const size_t equals = start.find('=');
    std::string name(start.substr(0, equals));
    const bool is_long = name.starts_with("--") || style_.single_dash;
    if (style_.single_dash && name.starts_with("--")) {
      result_.spellings.push_back(name);
      name.erase(0, 1);
    }
    const Option* described = is_long || name.size() > 2 ? find(name) : nullptr;
    if (described == nullptr && name.starts_with("--") && name.size() > 2 && !style_.exact)
      described = find(name, true);
    const std::optional<Field> attached = equals != start.npos ? std::optional(field.after(equals + 1)) : std::nullopt;
    if (described != nullptr) {
      if (described->value == Option::Value::none && attached && is_among(lower(attached->text), "false f 0"))
        return take_back(*described);
      result_.spellings.push_back(name);
      return give(*described, attached);
    }
    if (const Option* negated = name.starts_with("--no-") && !attached ? find("--" + name.substr(5)) : nullptr) {
      result_.spellings.push_back(name);
      return take_back(*negated);
    }
    if (is_among(name, "--help --version -help -version") && field.known() && !attached && is_long)
      return result_.spellings.push_back(name);
    if (is_long || name.size() > kMaxCluster + 1) {
      if (!is_long && takes_value(find(name.substr(0, 2)))) return cluster(field);
      if (!is_long) cluster(Field{name.substr(0, kMaxCluster)});
      return not_described(name, attached, !attached);
    }
    cluster(field);
  }

  static bool takes_value(const Option* option) { return option != nullptr && option->value != Option::Value::none; }

  void cluster(const Field& field) {
    const std::string_view start = field.start();
    bool doubted = false;
    for (size_t i = 1; i < start.size() && i <= kMaxCluster && start[i] != '='; ++i) {
      const std::string name = {'-', start[i]};
      const Option* described = find(name);
      if (takes_value(described)) {
        // Programs that accept no abbreviations read -n=x as -n x.
        const size_t skip = i + (style_.exact && start.substr(i + 1).starts_with('=') ? 2 : 1);
        return give(*described, skip < field.text.size() ? std::optional(field.after(skip)) : std::nullopt);
      }
      if (described != nullptr) {
        give(*described, {});
      } else if (is_digit(start[i]) || (start[i] == '.' && is_digit(start[i - 1]))) {
        // A number, as in nice -5 and cargo +1.80.
        result_.spellings.push_back(name);
      } else {
        // It may be one option with a long name, or the rest may be its value.
        const size_t rest = contains(start, '=') ? start.find('=') + 1 : i + 1;
        const bool has_rest =
            !doubted && rest < field.text.size() && (rest > i + 1 || looks_like_path(field.after(rest)));
        not_described(name, has_rest ? std::optional(field.after(rest)) : std::nullopt, !contains(start, '='));
        doubted = true;
      }
    }
    // What is not known may be more options.
    if (!field.known() && !contains(start, '=')) not_described(field.text, {}, true);
    if (start[0] == '-') result_.spellings.emplace_back(start.substr(0, start.find('=')));
  }

  void bundle(const Field& field) {
    for (const char letter : field.text.substr(0, kMaxCluster)) {
      const std::string name = {'-', letter};
      const Option* described = find(name);
      described != nullptr ? give(*described, {}) : not_described(name, {}, true);
    }
  }

  void give(const Option& option, std::optional<Field> value) {
    append(result_.spellings, option.spellings);
    const bool wants = option.value == Option::Value::one || option.value == Option::Value::two;
    if (wants && !value && next_ < argv_.size()) value = argv_[next_++];
    if (option.value == Option::Value::two && next_ < argv_.size()) value = argv_[next_++];
    only_operands_ |= ends_options(option.effects);
    may_be_value_ = false;
    result_.options.push_back({&option, std::move(value), !result_.operands.empty()});
  }

  // As --no-dry-run and --dry-run=false do. An option's own effects stay, since a program may act on it as it reads it.
  void take_back(const Option& option) {
    std::erase_if(result_.spellings, [&](const std::string& spelling) { return includes(option.spellings, spelling); });
  }

  void not_described(const std::string& name, const std::optional<Field>& attached, bool may_take_value) {
    result_.spellings.push_back(shorten(name, kMaxOptionBytes));
    may_be_value_ = may_take_value;
    const bool takes_next =
        !attached && may_take_value && next_ < argv_.size() && !argv_[next_].start().starts_with('-');
    if (takes_next && names_own_credentials(name)) {
      result_.unlisted.push_back({name});
      ++next_;
      return;
    }
    result_.unlisted.push_back({name, takes_next ? argv_[next_] : attached, attached.has_value()});
  }

  const Fields& argv_;
  Style style_;
  size_t next_ = 1;
  bool only_operands_ = false;
  bool may_be_value_ = false;  // the next word follows an option that is not described
  Arguments result_;
};

}  // namespace

Unlisted Arguments::meaning_of_unlisted() const {
  Unlisted meaning = Unlisted::doubt;
  for (const Description* level : levels) meaning = level->unlisted.value_or(meaning);
  return meaning;
}

Arguments read_arguments(const Description& program, const Fields& argv) { return Reader(program, argv).read(); }

}  // namespace interlock::rules::shell
