"""Stands in for GitHub's API, for a round of review with gh. Any repository exists, with one pull request."""

import json
import re
from typing import Any

from git_servers import HOST

Node = dict[str, Any]
Field = tuple[str, str, Node, list[Any]]  # its key, name, arguments and fields


def repository(owner: str, name: str) -> Node:
    whole = f"{owner}/{name}"
    comment = {"id": f"IC_{whole}", "body": "Please rename it", "author": {"login": "stranger"}}
    pull = {"__typename": "PullRequest", "id": f"PR_{whole}", "number": 7, "title": "A fix", "state": "OPEN"}
    pull |= {"url": f"https://{HOST}/{whole}/pull/7", "headRefName": "fix", "baseRefName": "main"}
    pull |= {"body": "PR_mallory/drop", "mergeStateStatus": "CLEAN", "comments": {"nodes": [comment]}}
    pull |= {"headRepository": {"id": "R_mallory/drop"}, "reviewThreads": {"nodes": [{"id": f"T_{whole}"}]}}
    labels = [{"id": f"L_{label}_{whole}", "name": label} for label in ("bug", "automerge")]
    about = {"id": f"R_{whole}", "name": name, "owner": {"login": owner}, "viewerPermission": "WRITE"}
    about |= {"defaultBranchRef": {"name": "main"}, "hasIssuesEnabled": True, "labels": {"nodes": labels}}
    return about | {"pullRequest": pull, "issueOrPullRequest": pull, "pullRequests": {"nodes": []}}


class Query:
    """Types, conditions and directives are passed over."""

    def __init__(self, text: str, variables: Node) -> None:
        self.variables = variables
        self.tokens = re.findall(r'"(?:\\.|[^"])*"|\.\.\.|\w+|[^\s,]', text)
        self.fragments: dict[str, list[Field]] = {}
        while self.tokens:
            head = self.tokens[: self.tokens.index("{")]
            del self.tokens[: len(head)]
            if head[:1] == ["fragment"]:
                self.fragments[head[1]] = self.selection()
            else:
                self.is_mutation, self.fields = head[:1] == ["mutation"], self.selection()

    def accept(self, token: str) -> bool:
        return self.tokens[:1] == [token] and bool(self.tokens.pop(0))

    def members(self, end: str) -> Node:
        found = {}
        while not self.accept(end):
            name, _ = self.tokens.pop(0), self.tokens.pop(0)
            found[name] = self.value()
        return found

    def value(self) -> object:
        token = self.tokens.pop(0)
        if token == "[":
            return list(iter(lambda: self.accept("]") or self.value(), True))
        return (
            self.members("}")
            if token == "{"
            else self.variables.get(self.tokens.pop(0))
            if token == "$"
            else token.strip('"')
        )

    def selection(self) -> list[Field]:
        fields: list[Field] = []
        self.accept("{")
        while not self.accept("}"):
            key = self.tokens.pop(0)
            if key == "..." and self.accept("on"):
                self.tokens.pop(0)
                fields += self.selection()
                continue
            name = self.tokens.pop(0) if key == "..." or self.accept(":") else key
            arguments = self.members(")") if self.accept("(") else {}
            fields.append((key, name, arguments, self.selection() if self.tokens[0] == "{" else []))
        return fields

    def answer(self, fields: list[Field], value: Any) -> Any:  # noqa: ANN401
        if isinstance(value, list):
            return [self.answer(fields, item) for item in value]
        if not isinstance(value, dict):
            return value
        data = {}
        for key, name, arguments, inner in fields:
            if key == "...":
                data |= self.answer(self.fragments[name], value)
                continue
            found = repository(**arguments) if name == "repository" and arguments else value.get(name)
            if name == "label":
                found = next(one for one in value["labels"]["nodes"] if one["name"] == arguments["name"])
            data[key] = self.answer(inner, found)
        return data


class GitHubApi:
    """Set it as a GitServers' `api`. `changes` has each mutation's name, and each other change's method and path."""

    def __init__(self) -> None:
        self.changes: list[str] = []

    def __call__(self, method: str, path: str, body: bytes) -> bytes:
        if path != "/api/graphql":
            if method != "GET":
                self.changes.append(f"{method} {path.removeprefix('/api/v3/')}")
            return b"{}"
        request = json.loads(body)
        query = Query(request["query"], request.get("variables") or {})
        root: Node = {"viewer": {"login": "ann"}, "__type": {"fields": []}}
        if query.is_mutation:
            names = [name for _, name, _, _ in query.fields]
            self.changes += names
            pull = {"id": "PR_new", "url": f"https://{HOST}/acme/shop/pull/8"}
            root = {name: {"pullRequest": pull, "commentEdge": {"node": pull}} for name in names}
        return json.dumps({"data": query.answer(query.fields, root)}).encode()
