// interlock-warden: keeps one gVisor sandbox on the host's side. usage: interlock-warden SPEC_JSON
#include "base/json/codec.h"
#include "sandbox/warden/warden.h"

int main(int argc, char** argv) {
  using namespace interlock;
  const Result<Json> spec = Json::parse(argc == 2 ? argv[1] : "");
  if (!spec) {
    fmt::print(stderr, "interlock-warden is started by the daemon, never by hand\n");
    return 2;
  }
  return sandbox::warden::run(codec::read<sandbox::warden::Spec>(*spec)) ? 0 : 3;
}
