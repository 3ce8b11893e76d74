#include <bitset>

#include "rules/secrets/reading.h"

namespace interlock::rules {
namespace {

struct CardRange {
  int first = 0;  // of the first four digits
  int last = 0;
  size_t size = 0;
};

// Visa's 13 and 19 digits are left out: they are rarer than ids of those sizes.
constexpr CardRange kCardRanges[] = {
    {4000, 4999, 16},                                      // Visa
    {5100, 5599, 16}, {2221, 2720, 16},                    // Mastercard
    {3400, 3499, 15}, {3700, 3799, 15},                    // American Express
    {6011, 6011, 16}, {6440, 6599, 16},                    // Discover
    {3528, 3589, 16},                                      // JCB
    {3000, 3059, 14}, {3600, 3699, 14}, {3800, 3999, 14},  // Diners Club
    {6200, 6299, 16}, {6200, 6299, 19},                    // UnionPay
    {2200, 2204, 16},                                      // Mir
};

// Those of payment providers' manuals that have too many different digits to be told by that.
constexpr std::string_view kTestCards =
    "378282246310005 371449635398431 378734493671000 30569309025904 38520000023237 36227206271667 3530111333300000 "
    "3566002020360505 4000056655665556 2223003122003222 2223000048400011 6011000990139424 4012888888881881 "
    "5200828282828210 4917610000000000 5425233430109903 4263982640269299 374245455400126 4532015112830366 "
    "6011981111111113";

// Each country's code and the size of its IBANs.
constexpr std::string_view kIbanSizes =
    "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BI27 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DJ27 DK18 DO28 EE20 EG29 "
    "ES24 FI18 FK18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HN28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 "
    "LB28 LC32 LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 MK19 MN20 MR27 MT31 MU30 NI28 NL18 NO15 OM23 PK24 PL28 PS29 "
    "PT25 QA29 RO24 RS22 RU33 SA24 SC31 SD18 SE24 SI19 SK24 SM27 SO23 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20 "
    "YE30";

// The samples that banks and manuals print most.
constexpr std::string_view kSampleIbans =
    "DE89370400440532013000 GB29NWBK60161331926819 GB82WEST12345698765432 GB33BUKB20201555555555 NL91ABNA0417164300 "
    "FR1420041010050500013M02606 ES9121000418450200051332 CH9300762011623852957 BE68539007547034 "
    "IT60X0542811101000000123456 AT611904300234573201 NO9386011117947";

bool passes_luhn(std::string_view digits) {
  int sum = 0;
  for (size_t i = 0; i < digits.size(); ++i) {
    const int value = (digits[digits.size() - 1 - i] - '0') * (i % 2 == 1 ? 2 : 1);
    sum += value / 10 + value % 10;
  }
  return sum % 10 == 0;
}

bool is_card_number(std::string_view digits) {
  const auto start = static_cast<int>(parse_count(digits.substr(0, 4)).value_or(0));
  const auto covers = [&](CardRange range) {
    return start >= range.first && start <= range.last && digits.size() == range.size;
  };
  return std::ranges::any_of(kCardRanges, covers) && passes_luhn(digits);
}

bool is_test_card(std::string_view digits) {
  std::bitset<10> used;
  for (const char c : digits) used.set(c - '0');
  return used.count() <= 3 || contains_any(digits, {"000000", "1111111", "1234567"}) || is_among(digits, kTestCards);
}

// Whether the number is only a part of a word, a decimal, a path, an id or a row of like numbers.
bool is_part_of_more(std::string_view text, size_t begin, size_t end, char separator) {
  const std::string_view before = text_before(text, begin, 5);
  const std::string_view after = text.substr(end, 5);
  if (!is_word_start(text, begin) || (!before.empty() && contains("._-/+#", before.back()))) return true;
  if (!after.empty() && (is_word_character(after[0]))) return true;
  if (after.size() > 1 && contains(".-", after[0]) && is_alnum(after[1])) return true;
  // Letters too, for tables of hex codes.
  const auto is_group = [](std::string_view group) {
    return group.size() == 4 && is_digit(group[0]) && std::ranges::all_of(group, is_alnum);
  };
  return separator == ' ' && ((before.ends_with(' ') && is_group(before.substr(0, 4))) ||
                              (after.starts_with(' ') && is_group(after.substr(1))));
}

bool is_called_card(std::string_view before) {
  return is_among(before, R"(*card* *visa* *amex* *credit* *debit* *cc_* *ccn* *"pan"* *cc=*)");
}

// Whether the word just before the number says that it is something else.
bool is_called_other(std::string_view before) {
  before = before.substr(0, before.find_last_not_of(" \t\"'\\") + 1);
  const bool is_field = before.ends_with('=') || before.ends_with("\":") || before.ends_with("':");
  before = before.substr(0, before.find_last_not_of(" \t\"'\\:=") + 1);
  if (is_field) return !before.ends_with("number");
  return is_among(before,
                  "*id *ts *time *stamp *_at *order *tracking *seed *imei *size *bytes *trace *span *inode *serial");
}

// One id in ten passes Luhn's check, but its neighbours in a list then fail it. In a list of cards all pass.
bool has_failing_neighbour(std::string_view text, size_t begin, size_t size) {
  constexpr size_t kReach = 256;
  const std::string_view near = text.substr(begin - std::min(begin, kReach), 2 * kReach);
  for (size_t at = 0; at < near.size(); ++at) {
    const std::string_view digits = near.substr(at, end_of_run(near, at, is_digit) - at);
    if (digits.size() + 1 >= size && digits.size() <= size + 1 && !passes_luhn(digits)) return true;
    at += digits.size();
  }
  return false;
}

bool passes_mod97(const std::string& iban) {
  int rest = 0;
  for (const char c : iban.substr(4) + iban.substr(0, 4)) {
    rest = (is_digit(c) ? rest * 10 + (c - '0') : rest * 100 + (c - 'A' + 10)) % 97;
  }
  return rest == 1;
}

size_t iban_size(std::string_view country) {
  const size_t found = kIbanSizes.find(country);
  return found == kIbanSizes.npos ? 0 : parse_count(kIbanSizes.substr(found + 2, 2)).value_or(0);
}

Reading read_card(const Cue& cue) {
  constexpr size_t kMaxWrittenSize = 24;
  const std::string_view text = cue.text;
  const std::string_view written = text.substr(cue.begin, kMaxWrittenSize);
  const char separator = is_digit(written[4]) ? '\0' : written[4];
  std::string digits(written.substr(0, end_of_run(written, 0, is_digit)));
  size_t size = digits.size();
  // Groups are printed as 4-4-4-4, 4-6-5 or 4-6-4. What follows them may be an expiry date.
  while (separator != '\0' && digits.size() < 14 && size < written.size() && written[size] == separator) {
    const std::string_view group = written.substr(size + 1, end_of_run(written, size + 1, is_digit) - size - 1);
    if (group.size() < 4) return {};
    digits += group;
    size += 1 + group.size();
  }
  const size_t end = cue.begin + size;
  if (!is_card_number(digits) || is_test_card(digits) || is_part_of_more(text, cue.begin, end, separator)) return {};

  const std::string before = lower(text_before(text, cue.begin, 48));
  const bool by_chance = is_called_other(before) || (separator == '\0' && has_failing_neighbour(text, cue.begin, size));
  if (by_chance && (!is_called_card(before) || contains(text_before(before, before.size(), 7), "id"))) return {};
  return {end, Secret{cue.begin, end, "card number", false}};
}

Reading read_iban(const Cue& cue) {
  const std::string_view text = cue.text;
  const size_t size = iban_size(text.substr(cue.begin, 2));
  if (size == 0 || !is_word_start(text, cue.begin)) return {};
  std::string iban;
  size_t end = cue.begin;
  for (; iban.size() < size; ++end) {
    if (end < text.size() && text[end] == ' ' && iban.size() % 4 == 0) ++end;
    if (end >= text.size() || !(is_digit(text[end]) || is_upper(text[end]))) return {};
    iban += text[end];
  }
  if ((end < text.size() && is_alnum(text[end])) || !passes_mod97(iban) || is_among(iban, kSampleIbans)) return {};
  return {end, Secret{cue.begin, end, "bank account number", false}};
}

}  // namespace

std::vector<Reader> number_readers() {
  return {{"[2-6][0-9]{3}[ -]?[0-9]{4}[ -]?[0-9]{2,}", Evidence::checksum, read_card},
          {"[A-Z]{2}[0-9]{2} ?[A-Z0-9]{4} ?[A-Z0-9]{4}", Evidence::checksum, read_iban}};
}

}  // namespace interlock::rules
