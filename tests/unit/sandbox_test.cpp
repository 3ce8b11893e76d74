// The sandbox's pure parts. No address here is ever connected to.

#include <random>

#include "base/os/files.h"
#include "sandbox/channel/open_filter.h"
#include "sandbox/filters/address_filter.h"
#include "sandbox/filters/rewrite.h"
#include "sandbox/filters/tls_name.h"
#include "sandbox/guard/git_config.h"
#include "sandbox/warden/cgroup.h"
#include "sandbox/workspace/command_writes.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"

namespace interlock::test {
namespace {

using namespace sandbox;

IpAddress address(std::string_view text) { return *must(Host::parse(text)).address(); }

bool is_refused(std::string_view text, bool internal = false) {
  return objection_to(address(text), {address("93.184.216.7")}, internal).has_value();
}

std::string sized(size_t width, const std::string& bytes) {
  std::string field;
  while (width-- > 0) field += static_cast<char>(bytes.size() >> (8 * width));
  return field + bytes;
}

std::string name_extension(const std::string& name) {
  return std::string(2, '\0') + sized(2, sized(2, '\0' + sized(2, name)));
}

std::string hello(const std::string& extensions) {
  return '\1' +
         sized(3, std::string(34, '\3') + sized(1, "") + sized(2, "\x13\x01") + sized(1, "x") + sized(2, extensions));
}

std::string record(const std::string& bytes) { return "\x16\x03\x01" + sized(2, bytes); }

Result<ProxyRequest> request_in(const std::string& head) {
  TRY_SET(const auto parsed, net::parse_request_head(head + "\r\n\r\n"));
  return read_proxy_request(parsed.value());
}

Strings dangerous_names(std::string_view config) {
  Strings names;
  for (const GitSetting& setting : settings_that_run_programs(config)) names.push_back(setting.name());
  return names;
}

}  // namespace

TEST_CASE("public addresses pass the filter") {
  for (const char* text : {"93.184.216.34", "172.32.0.1", "100.128.0.1", "2606:2800:220:1::1", "64:ff9b::5db8:d822"}) {
    CAPTURE(text);
    CHECK_FALSE(is_refused(text));
  }
}

TEST_CASE("private, loopback and the host's own addresses are refused unless the name is internal") {
  for (const char* text :
       {"10.1.2.3", "172.31.255.255", "192.168.0.1", "100.64.0.1", "127.8.8.8", "::1", "fd12::1", "::ffff:10.0.0.1",
        "64:ff9b::a00:1", "2002:c0a8:1::", "93.184.216.7", "::ffff:93.184.216.7"}) {
    CAPTURE(text);
    CHECK(is_refused(text));
    CHECK_FALSE(is_refused(text, true));
  }
}

TEST_CASE("metadata and reserved addresses are refused even for an internal name") {
  for (const char* text :
       {"169.254.169.254", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "fd00:ec2::254", "fe80::1",
        "100.100.100.200", "0.0.0.0", "::", "::a00:1", "224.0.0.1", "255.255.255.255", "ff02::1", "2001::1"}) {
    CAPTURE(text);
    CHECK(is_refused(text, true));
  }
}

TEST_CASE("a TLS name is read however the hello is split") {
  const std::string message = hello("\x01\x02" + sized(2, "other") + name_extension("a.example"));
  for (size_t cut = 1; cut < message.size(); ++cut) {
    const std::string bytes = record(message.substr(0, cut)) + record(message.substr(cut));
    CHECK(read_tunnel_start(bytes).name == "a.example");
    CHECK(read_tunnel_start(bytes.substr(0, cut + 9)).kind == TunnelStart::Kind::incomplete);
  }
  CHECK(read_tunnel_start(record(hello(""))).kind == TunnelStart::Kind::hello);
  CHECK(read_tunnel_start("SSH-2.0-x\r\n").kind == TunnelStart::Kind::not_tls);
}

TEST_CASE("a hello that a server might read differently is malformed") {
  const std::string one = name_extension("a.example");
  for (const std::string& bytes : {record(hello(one + name_extension("b.example"))), record(hello(one + "x")),
                                   "\x15\x03\x01" + sized(2, "al") + record(hello(one))}) {
    CHECK(read_tunnel_start(bytes).kind == TunnelStart::Kind::malformed);
  }
}

TEST_CASE("a damaged hello never gives a name that is not in it") {
  std::mt19937 dice(7);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = record(hello(name_extension("a.example")));
    bytes[dice() % bytes.size()] = static_cast<char>(dice());
    CHECK(has(bytes, read_tunnel_start(bytes).name));
  }
}

TEST_CASE("the proxy takes only requests that can be read in one way") {
  CHECK(must(request_in("CONNECT A.example.:22 HTTP/1.1")).to.text() == "a.example:22");
  CHECK(must(request_in("POST http://a.example/ HTTP/1.1\r\nTransfer-Encoding: chunked")).has_body);
  for (const char* head : {"CONNECT a.example HTTP/1.1", "GET http://a.example@b.example/ HTTP/1.1", "GET / HTTP/1.1",
                           "GET https://a.example/ HTTP/1.1", "GET http://0x7f.1/ HTTP/1.1", "hello",
                           "POST http://a.example/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2",
                           "POST http://a.example/ HTTP/1.1\r\nTransfer-Encoding: gzip"}) {
    CAPTURE(head);
    CHECK_FALSE(request_in(head).has_value());
  }
  CHECK_FALSE(request_in("GET http://a.example/ HTTP/1.1\r\nA: " + std::string(net::kMaxHeadBytes, 'a')).has_value());
}

TEST_CASE("no_proxy exempts a domain and those beneath it") {
  CHECK(is_exempt("x.example, .Corp.example", must(Host::parse("git.corp.example"))));
  CHECK_FALSE(is_exempt("corp.example,", must(Host::parse("notcorp.example"))));
}

TEST_CASE("git settings that run programs are found in every spelling, and commented out") {
  CHECK(dangerous_names("[core]\n\tbare = false\n[remote \"hook\"]\n\turl = https://a.example/editor\n# pager = x\n")
            .empty());
  const std::string config =
      "[Core] FsMonitor = \\\r\n./x\n[diff \"a]b\"]\ntextconv=x ; why\n[include]path=a\n[pull]\nff = only\n";
  CHECK(dangerous_names(config) == Strings{"core.fsmonitor", "diff.a]b.textconv", "include.path"});
  const std::string safe = comment_out(config, settings_that_run_programs(config));
  CHECK(dangerous_names(safe).empty());
  CHECK(has(safe, "\nff = only\n"));
}

TEST_CASE("a write is labelled by the commands that are running, and by no other") {
  CommandWrites writes;
  writes.begin(1);
  writes.write("early", false);
  CHECK(writes.take_file_labels().empty());
  writes.take_in({90, 0});
  writes.begin(2);
  writes.write("shared", false);
  CHECK(writes.take_file_labels() == FileLabels{{"early", {90, 0}}, {"shared", {90, 0}}});
  writes.end(1);
  writes.write("later", false);
  CHECK(writes.take_file_labels().empty());
}

TEST_CASE("a file's time of change counts for the commands that had begun by then") {
  CommandWrites writes;
  writes.begin(1, 100);
  writes.take_in({90, 0});
  CHECK_FALSE(writes.write_at("old", 99));
  CHECK(writes.write_at("mapped", 100));
  CHECK_FALSE(writes.write_at("mapped", 101));
  CHECK(writes.take_file_labels() == FileLabels{{"mapped", {90, 0}}});
}

TEST_CASE("each private file is told once, and past the limit it is told that there were more") {
  OpenFilter opens;
  CHECK(opens.note("page", {0, 80}) == "page");
  CHECK_FALSE(opens.note("other page", {0, 80}).has_value());
  size_t told = 0;
  for (size_t number = 0; number < 2 * OpenFilter::kMaxNames; ++number) {
    const std::string name = std::to_string(number / 2);
    if (opens.note(name, {70, 0}) == name) ++told;
  }
  CHECK(told == OpenFilter::kMaxNames);
  CHECK(opens.note("one more", {70, 0}) == "");
  CHECK_FALSE(opens.note("another", {70, 0}).has_value());
  CHECK(opens.note("more private", {90, 0}).has_value());
  CHECK(opens.highest() == Labels{90, 80});
}

TEST_CASE("frames survive any splitting, and one that is too large ends the reading") {
  FrameReader reader(16);
  std::optional<Frame> frame;
  for (const char byte : Frame::of(Message::opened, 7, {"a b", ""}).bytes()) {
    CHECK_FALSE(frame.has_value());
    reader.feed({&byte, 1});
    frame = reader.next();
  }
  CHECK(frame.value().fields(3) == Strings{"a b", "", ""});
  reader.feed(Frame::of(Message::out, 1, {std::string(16, 'x')}).bytes() + frame->bytes());
  CHECK_FALSE(reader.next().has_value());
  CHECK(reader.garbled());
}

TEST_CASE("a group is made inside our own under cgroup v1, and beside it under v2") {
  const auto one = find_cgroup_parents("30 25 0:27 /box /sys/fs/cgroup/memory rw shared:1 - cgroup cgroup rw,memory\n",
                                       "4:memory:/box/job\n0::/\n");
  CHECK(one == std::vector<CgroupParent>{{"memory", "/sys/fs/cgroup/memory/job", false}});
  const auto two =
      find_cgroup_parents("30 25 0:27 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n", "0::/app.slice/a.scope\n");
  REQUIRE(two.size() == 3);
  CHECK(two[0] == CgroupParent{"memory", "/sys/fs/cgroup/app.slice", true});
}

TEST_CASE("limits are written in cgroup v2's terms, and one that cannot be is named") {
  const Scratch scratch;
  Cgroup group({{"memory", scratch.root(), true}, {"cpu", scratch.root(), true}}, "box",
               {.cpu_percent = 50, .memory_mb = 80});
  CHECK(must(read_file(scratch.path("box/memory.max"), 99)) == "134217728");
  CHECK(must(read_file(scratch.path("box/cpu.max"), 99)) == "50000 100000");
  CHECK(group.unenforced().empty());
  scratch.write("box/memory.events", "oom 0\noom_kill 0\noom_group_kill 0\n");
  CHECK_FALSE(group.ran_out_of_memory());
  scratch.write("box/memory.events", "oom 1\noom_kill 3\n");
  CHECK(group.ran_out_of_memory());
  CHECK(Cgroup({{"memory", scratch.path("missing"), true}}, "box", {.cpu_percent = 50}).unenforced() ==
        Strings{"memory", "cpu"});
}

}  // namespace interlock::test
