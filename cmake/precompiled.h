// What nearly every folder includes, and what seldom changes.
#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <thread>

#include "base/json/json.h"
#include "base/text/text.h"
