"""Ubuntu's restriction on user namespaces. Its setting and its parser are stand-ins, in a mount namespace."""

import json
import shutil
import subprocess

import harness
import pytest
from harness import PATIENCE, ROOT
from test_machines import reachable  # noqa: F401

SCRIPT = ROOT / "packaging/interlock-apparmor"


def where_restricted(setting, script, **options):
    """Covering a part of /proc also keeps a user namespace from mounting its own, so there sandboxes do fail."""
    prepare = f"""set -e; mount -t tmpfs none /proc/sys/kernel
        echo {setting} >/proc/sys/kernel/apparmor_restrict_unprivileged_userns"""
    argv = ["unshare", "--mount", "bash", "-c", f"{prepare}\n{script}"]
    return subprocess.run(argv, capture_output=True, text=True, timeout=PATIENCE, check=False, **options)


@pytest.mark.usefixtures("reachable")
@pytest.mark.parametrize("setting", [0, 1])
def test_a_sandbox_that_fails_names_the_restriction_and_doctor_gives_the_fix(scratch, setting):
    (scratch / "user/project").mkdir(parents=True)
    for folder in (scratch / "user", scratch / "user/project"):
        shutil.chown(folder, "nobody")
    as_user = f"setpriv --reuid=nobody --regid=nogroup --clear-groups env HOME={scratch}/user {harness.BINARY}"
    script = f"set +e; {as_user} run true; {as_user} doctor --json; {as_user} serve --stop >&2"
    done = where_restricted(setting, script, cwd=scratch / "user/project")
    (sandbox,) = (one for one in map(json.loads, done.stdout.splitlines()) if one["check"] == "sandbox")
    assert sandbox["result"] == "failed" and ("AppArmor" in sandbox["text"]) == ("AppArmor" in done.stderr) == setting
    assert (sandbox["fix"] == f"sudo {scratch}/bin/interlock-apparmor") == setting
    assert (scratch / "bin/interlock-apparmor").exists()


def test_the_profile_is_added_only_where_it_is_needed_and_can_be_removed(scratch):
    assert where_restricted(0, f"{SCRIPT} --is-needed {scratch}").returncode == 1
    done = where_restricted(
        1,
        f"""mkdir -p upper/apparmor.d work; mount -t overlay none -o lowerdir=/etc,upperdir=upper,workdir=work /etc
        ln -s /bin/false apparmor_parser; PATH=$PWD:$PATH
        {SCRIPT} . || {SCRIPT} --is-needed .
        ln -sf /bin/true apparmor_parser
        {SCRIPT} .; {SCRIPT} --is-needed . || cat /etc/apparmor.d/interlock-warden-*
        {SCRIPT} --remove .; {SCRIPT} --is-needed .""",
        cwd=scratch,
    )
    assert done.returncode == 0 and f'"{scratch}/{{' in done.stdout and "userns," in done.stdout, done.stderr


def test_a_folder_whose_name_is_a_pattern_gets_no_profile(scratch):
    done = subprocess.run([SCRIPT, "--print", scratch / "**"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (3, "") and "wildcards" in done.stderr
