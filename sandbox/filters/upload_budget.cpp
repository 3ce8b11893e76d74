#include "sandbox/filters/upload_budget.h"

namespace interlock::sandbox {
namespace {

constexpr int64_t kTurnBytes = 1 << 10;
constexpr int64_t kHelloBytes = 2 << 10;  // with a post-quantum key
constexpr int64_t kNewHeadBytes = 512;
// npm posts the names of all packages for its audit.
constexpr int64_t kInstallBytes = 32 << 10;
// HTTP/2 sends many requests at once, after an answer that named them.
constexpr int64_t kAnswerPerBurstByte = 16;
constexpr int64_t kMaxBurstBytes = 32 << 10;
// HTTP/2 also acknowledges a download as it comes, however large that is.
constexpr int64_t kAnswerPerFreeByte = 256;
// A line that has been sent before tells only which of these it is.
constexpr size_t kMaxKnownLines = 256;
constexpr size_t kMaxKnownLineBytes = 1 << 10;
constexpr int64_t kKnownLineBytes = 2;
// As much can be lost in a crash.
constexpr Sent kStoreEvery{.requests = 32 << 10, .uploads = 2 << 10};

// A declared length may be anything, and must not overflow a sum.
int64_t bounded_size(uint64_t bytes) { return static_cast<int64_t>(std::min<uint64_t>(bytes, uint64_t{1} << 50)); }

}  // namespace

void UploadBudget::resume(Sent earlier) {
  if (!stored_) stored_ = sent_ = earlier;
}

std::optional<Sent> UploadBudget::take_unstored(bool is_last) {
  if (!stored_ || *stored_ == sent_) return {};
  const bool is_far = std::abs(sent_.requests - stored_->requests) >= kStoreEvery.requests ||
                      std::abs(sent_.uploads - stored_->uploads) >= kStoreEvery.uploads;
  if (!is_far && !is_last) return {};
  return stored_ = sent_;
}

Meter::Meter(UploadBudget& budget, Kind kind, const Metering& metering)
    : budget_(budget), counts_requests_(!metering.is_package_source), turn_(kind == Kind::tunnel ? kTurnBytes : 0) {
  budget.resume(metering.earlier);
  if (metering.installs || metering.is_package_source) spare_ = kInstallBytes;
  if (kind == Kind::git_fetch) spare_ = UploadBudget::kLimit.requests;
}

Sent Meter::cost_of(int64_t bytes, int64_t allowance) const {
  const int64_t asking = std::min(bytes, allowance);
  return {.requests = counts_requests_ ? asking : 0, .uploads = bytes - asking};
}

bool Meter::has_room(Sent cost) {
  const Sent& sent = budget_.sent_;
  wanted_ = static_cast<uint64_t>(sent.requests + cost.requests + sent.uploads + cost.uploads);
  return sent.requests + cost.requests <= UploadBudget::kLimit.requests &&
         sent.uploads + cost.uploads <= UploadBudget::kLimit.uploads;
}

bool Meter::open(std::string_view head, uint64_t body) {
  const std::vector<std::string_view> lines = split(head, '\n');
  int64_t news = 0;
  for (const std::string_view line : lines)
    news += budget_.lines_.contains(line) ? kKnownLineBytes : std::ssize(line) + 1;
  const Sent cost = cost_of(news, kNewHeadBytes + spare_);
  const int64_t spare = std::clamp<int64_t>(kNewHeadBytes + spare_ - news, 0, spare_);
  const Sent rest = cost_of(bounded_size(body), turn_ + spare);
  if (!has_room({cost.requests + rest.requests, cost.uploads + rest.uploads})) return false;
  spare_ = spare;
  budget_.sent_.requests += cost.requests;
  budget_.sent_.uploads += cost.uploads;
  // What was not counted in full must not be cheap elsewhere.
  if (!counts_requests_) return true;
  for (const std::string_view line : lines) {
    if (budget_.lines_.size() == kMaxKnownLines) budget_.lines_.clear();
    if (line.size() <= kMaxKnownLineBytes) budget_.lines_.emplace(line);
  }
  return true;
}

void Meter::expect_hello(size_t bytes) { turn_ += std::min(bounded_size(bytes), kHelloBytes); }

bool Meter::send(uint64_t bytes) {
  const int64_t size = bounded_size(bytes);
  const Sent cost = cost_of(size, turn_ + spare_);
  if (!has_room(cost)) return false;
  spare_ = std::clamp<int64_t>(turn_ + spare_ - size, 0, spare_);
  turn_ = std::max<int64_t>(turn_ - size, 0);
  budget_.sent_.requests += cost.requests;
  budget_.sent_.uploads += cost.uploads;
  uploaded_ += cost.uploads;
  return true;
}

void Meter::received(uint64_t bytes) {
  if (bytes == 0) return;
  const int64_t size = bounded_size(bytes);
  turn_ = std::clamp(turn_ + size / kAnswerPerBurstByte, kTurnBytes, kMaxBurstBytes);
  budget_.received_ += size;
  budget_.sent_.requests = std::max<int64_t>(budget_.sent_.requests - budget_.received_ / kAnswerPerFreeByte, 0);
  budget_.received_ %= kAnswerPerFreeByte;
}

void Meter::release(bool is_approved) {
  budget_.sent_.uploads = std::max<int64_t>(budget_.sent_.uploads - std::exchange(uploaded_, 0), 0);
  if (is_approved) budget_.sent_ = {};
}

}  // namespace interlock::sandbox
