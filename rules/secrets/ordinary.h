// What tools print, and code holds, after words such as "pass", "token" and "auth" when no secret follows.
#pragma once

#include <string_view>

namespace interlock::rules {

// A name and a value in a text. All the views point into that text.
struct Assignment {
  std::string_view before;  // the text up to the name
  std::string_view name;
  std::string_view sign;  // all that stands between the name and the value
  std::string_view value;
  bool quoted = false;
};

// "--- PASS: TestA" from Go, and "PASS: a.sh" from Automake, DejaGnu and lit. After "USER: ann" it is a login.
bool is_test_result(const Assignment& found);

// A test's result, a package's or an image's coordinates, a version, pointer, digest, file's name or badge, or code.
bool is_ordinary(const Assignment& assignment);

}  // namespace interlock::rules
