#include "sandbox/shadow/pack.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text/git_index.h"

namespace interlock::sandbox::shadow {
namespace {

constexpr size_t kMaxFrameBytes = 16 << 20;
constexpr size_t kMaxIndexBytes = 64 << 20;
constexpr size_t kDigestBytes = sizeof(Digest);
// The log is on the same disk, and every call is refused once that is full.
constexpr int64_t kDiskReserve = 256 << 20;
constexpr int64_t kDiskStride = 16 << 20;

// A frame opens only in its own place.
std::string place_of(int64_t record, int64_t offset) { return fmt::format("interlock pack v1\n{} {}", record, offset); }

int64_t count_in(const std::string& field) { return static_cast<int64_t>(parse_count(field).value_or(0)); }

std::string encode(const Note& note) {
  Strings fields = {std::to_string(static_cast<int>(note.kind)), note.path, std::to_string(note.record),
                    std::to_string(note.time)};
  if (note.state.is_known()) note.state.write(fields);
  return BasicFrame<PackFrame>::of(PackFrame::note, 0, fields).body;
}

Note decode(std::string bytes) {
  const Strings fields = BasicFrame<PackFrame>{PackFrame::note, 0, std::move(bytes)}.fields(4 + FileState::kFields);
  return {static_cast<Note::Kind>(number_in(fields[0])), fields[1], FileState::read(&fields[4]), count_in(fields[2]),
          count_in(fields[3])};
}

// Less at the end of the file, and nothing after an error.
std::optional<std::string> read_at(const Fd& file, int64_t offset, size_t size) {
  std::string bytes(size, '\0');
  size_t got = 0;
  while (got < size) {
    const ssize_t more = ::pread(file.get(), &bytes[got], size - got, offset + static_cast<int64_t>(got));
    if (more < 0) return {};
    if (more == 0) break;
    got += more;
  }
  bytes.resize(got);
  return bytes;
}

// Most frames are small, so many are read at once.
class ReadAhead {
 public:
  explicit ReadAhead(const Fd& file) : state(FileState::of(file.get())), file_(file) {}

  struct Frame {
    PackFrame type{};
    size_t size = 0;  // of its body
  };

  // Nothing unless all of it is there.
  std::optional<Frame> frame_at(int64_t offset) {
    const std::string_view head = at(offset, kFrameHeaderBytes);
    if (head.size() < kFrameHeaderBytes) return {};
    uint32_t size = 0;
    std::memcpy(&size, head.data(), sizeof(size));
    if (size > kMaxFrameBytes || std::cmp_greater(offset + kFrameHeaderBytes + size, state.size)) return {};
    return Frame{static_cast<PackFrame>(head.back()), size};
  }

  std::string_view at(int64_t offset, size_t size) {
    if (offset < start_ || std::cmp_greater(offset + size, start_ + bytes_.size())) {
      start_ = offset;
      bytes_ = read_at(file_, offset, std::max<size_t>(size, 16 << 10)).value_or("");
    }
    return std::string_view(bytes_).substr(offset - start_, size);
  }

  FileState state;

 private:
  const Fd& file_;
  int64_t start_ = 0;
  std::string bytes_;
};

std::string digest_of_staged(const Roots& roots, const std::string& path, const SecretKey& key) {
  const std::string bytes = roots.read(path, kMaxIndexBytes).value_or("");
  const std::optional<GitIndex> index = parse_whole_git_index(bytes);
  if (!index) return "";
  std::string staged;
  for (const GitIndex::Entry& entry : index->entries)
    staged.append(std::to_string(entry.mode)).append(" ").append(entry.staged).append(entry.path).push_back('\0');
  return to_hex(key.digest(staged));
}

}  // namespace

std::string pack_start(const PackKeys& keys, int64_t record, const PackHeader& header) {
  Strings fields = {std::to_string(header.user), header.is_storage ? "1" : "0"};
  fields.insert(fields.end(), header.folders.begin(), header.folders.end());
  auto frame = BasicFrame<PackFrame>::of(PackFrame::header, 0, fields);
  frame.body = keys.header.seal(frame.body, place_of(record, 1));
  return static_cast<char>(PackStatus::whole) + frame.bytes();
}

PackStatus status_of(const Fd& pack) {
  PackStatus status = PackStatus::expired;
  std::ignore = ::pread(pack.get(), &status, 1, 0);
  return status;
}

void set_status(const Fd& pack, PackStatus status) { std::ignore = ::pwrite(pack.get(), &status, 1, 0); }

void digest_file(const Roots& roots, const std::string& path, const SecretKey& key, FileState& state,
                 const TakeChunk& take) {
  const Fd file = state.is_file() ? roots.open_regular(path) : Fd();
  if (!file) return;
  std::string chunks;
  for (int64_t offset = 0; offset < state.size; offset += kChunkBytes) {
    const std::optional<std::string> bytes = read_at(file, offset, std::min<size_t>(kChunkBytes, state.size - offset));
    if (!bytes) return;
    const Digest digest = key.digest(*bytes);
    if (take) take(digest, *bytes);
    chunks += bytes_of(digest);
  }
  state.chunks = std::move(chunks);
  if (file_name(path) == "index") state.staged = digest_of_staged(roots, path, key);
}

PackWriter::PackWriter(Fd file, const SecretKey& key, int64_t record)
    : file_(std::move(file)), key_(key), record_(record), size_(::lseek(file_.get(), 0, SEEK_END)) {}

bool PackWriter::append(PackFrame type, std::string body) {
  const std::string bytes = BasicFrame<PackFrame>{type, 0, std::move(body)}.bytes();
  if (size_ + std::ssize(bytes) > room_) return false;
  if (::pwrite(file_.get(), bytes.data(), bytes.size(), size_) != std::ssize(bytes)) {
    std::ignore = ::ftruncate(file_.get(), size_);
    return false;
  }
  size_ += std::ssize(bytes);
  return true;
}

bool PackWriter::add(const Note& note) {
  if (is_full_) return false;
  if (++notes_ <= kMaxNotes && append(PackFrame::note, key_.seal(encode(note), place_of(record_, size_)))) return true;
  is_full_ = true;
  show_life();
  return false;
}

bool PackWriter::has_room_for(int64_t content_bytes) {
  if (is_full_ || content_bytes > content_room(room_) - size_) return false;
  if (size_ + content_bytes <= disk_allows_) return true;
  struct statvfs disk{};
  if (::fstatvfs(file_.get(), &disk) != 0) return false;
  const int64_t reserve = std::min(kDiskReserve, static_cast<int64_t>(disk.f_blocks * disk.f_frsize / 8));
  disk_allows_ =
      size_ + std::min(static_cast<int64_t>(disk.f_bavail * disk.f_frsize) - reserve, content_bytes + kDiskStride);
  return size_ + content_bytes <= disk_allows_;
}

bool PackWriter::keep(const Roots& roots, const std::string& path, FileState& state) {
  if (!state.is_file()) return true;
  if (state.size > 0 && !has_room_for(state.size)) return false;
  bool has_all = true;
  digest_file(roots, path, key_, state, [&](const Digest& digest, std::string_view bytes) {
    if (!has_all || chunks_.contains(digest)) return;
    has_all = append(PackFrame::chunk, std::string(bytes_of(digest)) + key_.seal(bytes, bytes_of(digest)));
    if (has_all) chunks_.insert(digest);
  });
  return has_all && state.chunks;
}

void PackWriter::show_life() const { set_status(file_, is_full_ ? PackStatus::full : PackStatus::whole); }

Result<void> PackWriter::sync() const {
  if (::fdatasync(file_.get()) != 0) return system_failure("write", "the shadow store");
  return {};
}

PackReader::PackReader(const std::string& path, const PackKeys& keys, int64_t record)
    : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)), key_(keys.content), record_(record) {
  ReadAhead file(file_);
  status_ = status_of(file_);
  const std::optional<ReadAhead::Frame> frame = file.frame_at(offset_);
  std::optional<std::string> body =
      frame ? keys.header.open(file.at(offset_ + int64_t{kFrameHeaderBytes}, frame->size), place_of(record_, 1))
            : std::nullopt;
  is_damaged_ = !body && (status_ != PackStatus::expired || !file_);
  if (!body) return;
  offset_ += static_cast<int64_t>(kFrameHeaderBytes + frame->size);
  const Strings fields = BasicFrame<PackFrame>{PackFrame::header, 0, std::move(*body)}.fields(3);
  header_ = {static_cast<uid_t>(count_in(fields[0])), fields[1] == "1", {fields.begin() + 2, fields.end()}};
}

void PackReader::read_on(const std::function<void(Note)>& take) {
  if (!header_ || !file_) return;
  ReadAhead file(file_);
  status_ = status_of(file_);
  last_life_ = file.state.modified;
  while (const std::optional<ReadAhead::Frame> frame = is_damaged_ ? std::nullopt : file.frame_at(offset_)) {
    const int64_t start = offset_;
    const int64_t body = start + static_cast<int64_t>(kFrameHeaderBytes);
    offset_ = body + static_cast<int64_t>(frame->size);
    if (frame->type == PackFrame::chunk && frame->size > kDigestBytes) {
      if (const std::optional<Digest> digest = to_digest(file.at(body, kDigestBytes)))
        chunks_[*digest] = {body + static_cast<int64_t>(kDigestBytes), frame->size - kDigestBytes};
      continue;
    }
    std::optional<std::string> bytes = key_.open(file.at(body, frame->size), place_of(record_, start));
    is_damaged_ = !bytes || ++notes_ > kMaxNotes;
    if (is_damaged_) return;
    // A warden has its caller's rights, and so may have been made to write anything.
    Note note = decode(std::move(*bytes));
    const auto holds = [&](const std::string& folder) { return is_within(note.path, folder); };
    if (note.path.empty() || (std::ranges::any_of(header_->folders, holds) && normal_path(note.path) == note.path))
      take(std::move(note));
  }
}

void PackReader::close_if_discarded() {
  if (FileState::of(file_.get()).names > 0) return;
  file_ = Fd();
  status_ = PackStatus::expired;
  chunks_.clear();
}

std::optional<std::string> PackReader::chunk(const Digest& digest) const {
  const auto extent = chunks_.find(digest);
  if (extent == chunks_.end()) return {};
  return key_.open(read_at(file_, extent->second.offset, extent->second.size).value_or(""), bytes_of(digest));
}

}  // namespace interlock::sandbox::shadow
