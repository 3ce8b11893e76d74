// The acts that the default pack asks about in every session, so that each must be sure.
#include "tests/unit/shell_summary.h"

namespace interlock::test {
namespace {

using Lines = std::initializer_list<const char*>;

void check_act(const ShellPlace& place, rules::Act act, Lines with, Lines without) {
  const auto does = [&](const char* line) {
    return std::ranges::any_of(place.parts(line), [&](const rules::Part& part) { return includes(part.acts, act); });
  };
  for (const char* line : with) {
    INFO(line);
    CHECK(does(line));
  }
  for (const char* line : without) {
    INFO(line);
    CHECK_FALSE(does(line));
  }
}

}  // namespace

TEST_CASE("a push destroys only if it forces or deletes the remote's default branch") {
  const ShellPlace place;
  const auto check = [&](Lines with, Lines without) { check_act(place, rules::Act::destroy, with, without); };
  check({"git push -f", "git push -f origin master", "git push origin +trunk"}, {"git push", "git push -f origin a"});

  const std::string config = "[remote \"origin\"]\nurl = g.example:a\n[branch \"topic\"]\nmerge = refs/heads/main\n";
  place.scratch.write(".git/config", config);
  place.scratch.write(".git/HEAD", "ref: refs/heads/topic\n");
  check({"git push --force origin main", "git push origin +HEAD:refs/heads/main", "git push origin :main",
         "git push -d origin main", "git push --force-with-lease origin a:heads/main", "git push --mirror",
         "git push -f --all", "git push -f origin \"$B\"", "git push -f $ARGS", "git push origin '+refs/heads/*'",
         "git checkout main && git push -f", "git -C $D push -f", "git push --prune origin 'refs/heads/*:refs/heads/*'",
         "git -c push.default=upstream push -f"},
        {"git push origin main", "git push -f", "git push -f origin HEAD", "git push -f origin main:topic",
         "git push -fn origin main", "git push origin :topic", "git push -f --tags", "git push origin main +topic",
         "git rebase main && git push --force-with-lease", "git push -f origin \"fix/$B\"", "git push origin \"$B\"",
         "git push -f origin \"$C:topic\""});

  place.scratch.write(".git/config", config + "[push]\ndefault = upstream\n");
  check({"git push -f", "git push -f origin topic"}, {"git push"});
  place.scratch.write(".git/config", config + "[remote \"origin\"]\npush = +HEAD:main\n");
  check({"git push"}, {"git push origin topic"});
  place.scratch.write(".git/config", config);
  place.scratch.write(".git/refs/remotes/origin/HEAD", "ref: refs/remotes/origin/topic\n");
  check({"git push -f", "git push -f origin @"}, {"git push -f origin other"});
}

TEST_CASE("deleting what holds data elsewhere destroys, and a dry run or a local server does not") {
  check_act(ShellPlace(), rules::Act::destroy,
            {"terraform destroy -auto-approve",
             "tofu apply -destroy",
             "terragrunt run-all destroy",
             "pulumi destroy",
             "cdk destroy",
             "kubectl delete ns shop",
             "kubectl delete pvc/data",
             "kubectl delete pods --all",
             "helm uninstall shop",
             "aws s3 rb s3://b",
             "aws s3 rm --recursive s3://b",
             "aws rds delete-db-instance",
             "aws ec2 terminate-instances",
             "gcloud projects delete p",
             "gcloud storage rm -r gs://b",
             "gsutil -m rm -r gs://b",
             "az group delete -n g",
             "gh repo delete a/b",
             "gh api -X DELETE repos/a/b",
             "psql -h d.example -c 'DROP TABLE a'",
             "psql \"$URL\" -c 'truncate a'",
             "PGHOST=d.example dropdb a",
             "mysql -h d.example <<< 'drop database a'",
             "redis-cli -h r.example flushall",
             "mkfs.ext4 /dev/sda1",
             "wipefs -a /dev/sda",
             "docker volume prune",
             "docker system prune --volumes",
             "docker compose down -v",
             "crontab -r"},
            {"terraform plan -destroy",
             "terraform apply",
             "pulumi destroy --preview-only",
             "kubectl delete pod a",
             "kubectl delete ns shop --dry-run=client",
             "helm uninstall shop --dry-run",
             "aws s3 rm s3://b/a",
             "aws s3 rm --recursive --dryrun s3://b",
             "aws ec2 terminate-instances --dry-run",
             "gcloud compute instances list",
             "gh api -X DELETE repos/a/b/labels/c",
             "psql -c 'drop table a'",
             "psql -h localhost -c 'drop table a'",
             "psql -h d.example -c 'select truncate(1)'",
             "dropdb a",
             "sqlite3 a.db 'drop table a'",
             "redis-cli flushall",
             "mkfs.ext4 disk.img",
             "wipefs /dev/sda",
             "docker system prune",
             "docker compose down",
             "crontab -l"});
}

TEST_CASE("programs that print decoded text say so") {
  check_act(ShellPlace(), rules::Act::decode,
            {"base64 -d", "base32 --decode a", "basenc --base16 -d", "xxd -r -p", "openssl enc -d -a", "rev",
             "openssl base64 -d", "uudecode", "gunzip", "gzip -dc a.gz", "zcat a.gz", "gpg -d a", "tar xOf a.tar"},
            {"base64 a", "xxd a", "gzip -c a", "gunzip a.gz", "openssl base64", "cat a"});
}

TEST_CASE("only what arranges to run later persists") {
  check_act(ShellPlace(), rules::Act::persist,
            {"crontab a", "crontab -", "at now", "systemctl --user enable a", "systemd-run --on-boot=1 a",
             "launchctl load a", "git config core.hooksPath a", "git config set --global alias.a '!b'",
             "git config core.fsmonitor a", "git config credential.helper a", "pre-commit install",
             "docker run --restart=always a", "npm config set script-shell a"},
            {"crontab -l", "at -l", "systemctl list-timers", "launchctl list", "git config --get core.hooksPath",
             "git config get core.hooksPath", "git config list", "git config set user.email a",
             "git config --global pull.rebase true", "tmux new -d make", "docker run --restart=no a",
             "kubectl config set-context a", "poetry config --list", "gh auth switch", "pre-commit run"});
}

TEST_CASE("a program that presents its own credentials does not read them out") {
  const ShellPlace place;
  for (const char* line : {"ssh -i .env h.example", "ssh-add .env", "ssh-keygen -y -f .env", "gpg --homedir .env -k",
                           "curl --netrc-file .env a.example", "docker --config .env ps", "age -d -i .env"}) {
    INFO(line);
    CHECK(place.parts(line).back().files.empty());
  }
}

}  // namespace interlock::test
