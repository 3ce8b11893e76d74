#include "engine/tools/catalog.h"

#include "base/text/text.h"

namespace interlock::engine {
namespace {

constexpr ToolchainKind kToolchainKinds[] = {
    {"MISE_DATA_DIR", ".local/share/mise", "installs shims", "shims", "."},
    {"ASDF_DATA_DIR ASDF_DIR", ".asdf", "installs plugins", "shims bin", "shims installs"},
    {"PYENV_ROOT", ".pyenv", "shims versions", "shims bin", "shims versions"},
    {"RBENV_ROOT", ".rbenv", "shims versions", "shims bin", "shims versions"},
    {"CONDA_PREFIX", "miniforge3 mambaforge miniconda3 anaconda3", "conda-meta", "bin condabin", "."},
    {"MAMBA_ROOT_PREFIX", ".conda micromamba .local/share/mamba", "envs", "", "envs", "envs"},
    {"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", ".lock .temp", "", "."},
    {"UV_TOOL_DIR", ".local/share/uv/tools", ".lock .gitignore", "", "."},
    {"PIPX_HOME", ".local/share/pipx .local/pipx", "venvs shared", "", "."},
    {"NVM_DIR", ".nvm .config/nvm", "nvm.sh", "versions/node/@/bin", "versions"},
    {"VOLTA_HOME", ".volta", "tools/image", "bin", "."},
    {"PNPM_HOME", ".local/share/pnpm", "pnpm .tools", ".", "."},
    {"RUSTUP_HOME", ".rustup", "toolchains settings.toml"},
    {"CARGO_HOME", ".cargo", "bin", "bin", "bin", "bin"},
    {"SDKMAN_DIR", ".sdkman", "bin/sdkman-init.sh", "candidates/*/current/bin"},
    {"GOROOT", ".go .local/go", "bin/go pkg/tool", "bin"},
    {"", "go", "", "bin", "bin", "bin"},
    {"", ".local", "", "bin", "bin lib", "bin lib"},
    {"", ".local/share/claude", "", "", "", "versions"},
    {"", ".bun", "", "bin", "bin", "bin install/global"},
    {"VIRTUAL_ENV", "", "pyvenv.cfg", "", "."},
    {"JAVA_HOME", "", "bin/java release"},
    {"MAVEN_HOME M2_HOME", "", "bin/mvn boot"},
    {"GRADLE_HOME", "", "bin/gradle lib"},
    // Homebrew, and Node.js and Python as their makers pack them.
    {"", "", "bin/brew Cellar"},
    {"", "", "bin lib/node_modules", "", "."},
    {"", "", "bin/python3 include lib", "", "."},
};

}  // namespace

std::span<const ToolchainKind> toolchain_kinds() { return kToolchainKinds; }

bool is_credential_file(std::string_view name) {
  return is_one_of(name,
                   "credentials credentials.toml .npmrc npmrc .yarnrc .yarnrc.yml .condarc condarc .mambarc pip.conf "
                   ".pypirc .netrc .git-credentials auth.json auth.toml settings-security.xml gradle.properties");
}

bool is_installed_tree(std::string_view name, bool in_known_toolchain) {
  return is_one_of(name, "lib lib64 share include node_modules site-packages") ||
         (in_known_toolchain &&
          is_one_of(name, ".git .cache Cellar Library api doc docs legal man misc pkg pkgs src store test tests"));
}

}  // namespace interlock::engine
