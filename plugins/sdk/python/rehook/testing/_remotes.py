"""Registries and git hosts, in memory."""

import hashlib
import io
import re
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeVar

from .._errors import ReadError
from .._json import JsonObject, short_hash
from .._remotes import Artifact, Authorship, Commit, Repository, TreeEntry

T = TypeVar("T")

Files = Mapping[str, bytes]

_NOBODY = Authorship("A Tester", "tester@example.com", datetime.fromtimestamp(0, UTC), "A change")


class Image:
    """An artifact. Each layer is a mapping of paths to contents, which becomes a tar file, or else plain bytes."""

    def __init__(self, *layers: Files | bytes, annotations: Mapping[str, str] | None = None) -> None:
        self.layers = {_digest(_stored(layer)): layer for layer in layers}
        self.manifest: JsonObject = {
            "schemaVersion": 2,
            "mediaType": "application/vnd.oci.image.manifest.v1+json",
            "layers": [
                {"mediaType": "application/vnd.oci.image.layer.v1.tar", "digest": digest, "size": len(_stored(layer))}
                for digest, layer in self.layers.items()
            ],
            "annotations": dict(annotations or {}),
        }

    @property
    def digest(self) -> str:
        return _digest(short_hash(self.manifest).encode())


@dataclass
class Remote:
    """A git repository."""

    refs: dict[str, str] = field(default_factory=dict)
    """Commits by full names, such as `refs/tags/v1`."""
    commits: dict[str, tuple[Commit, Files]] = field(default_factory=dict)

    def commit(self, files: Files, *, branch: str = "main", by: Authorship = _NOBODY) -> str:
        """Moves a branch on to a commit that has just these files, and gives its id. `HEAD` is the first branch."""
        ref = f"refs/heads/{branch}"
        parents = [self.refs[ref]] if ref in self.refs else []
        commit = Commit(_object_id("commit", short_hash([parents, by, files]).encode()), parents, by)
        self.commits[commit.id] = (commit, dict(files))
        self.refs[ref] = commit.id
        return commit.id


class OpenImage(Artifact):
    def __init__(self, image: Image | ReadError) -> None:
        self._image = image

    def digest(self) -> str:
        return _answer(self._image).digest

    def manifest(self) -> JsonObject:
        return _answer(self._image).manifest

    def layer(self, digest: str) -> bytes:
        return _stored(self._layer(digest))

    def file(self, path: str, *, layer: str | None = None) -> bytes | None:
        layers = [self._layer(layer)] if layer else reversed(_answer(self._image).layers.values())
        path = path.lstrip("/")
        return next((files[path] for files in layers if not isinstance(files, bytes) and path in files), None)

    def _layer(self, digest: str) -> Files | bytes:
        return _find(_answer(self._image).layers, digest)


class OpenRemote(Repository):
    def __init__(self, url: str, secret: str | None, remote: Remote | ReadError) -> None:
        super().__init__(url, secret)
        self._remote = remote

    def resolve(self, reference: str) -> str:
        if re.fullmatch("[0-9a-f]{40}", reference):
            return reference
        refs = self.refs()
        return refs.get(f"refs/heads/{reference}") or refs.get(f"refs/tags/{reference}") or _find(refs, reference)

    def refs(self) -> dict[str, str]:
        refs = _answer(self._remote).refs
        branches = [commit for name, commit in refs.items() if name.startswith("refs/heads/")]
        return dict(sorted((({"HEAD": branches[0]} if branches else {}) | refs).items()))

    def history(self, commit: str, *, limit: int, path: str | None = None) -> list[Commit]:
        found: list[Commit] = []
        line = [commit]
        while line and len(found) < limit:
            current, _ = self._commit(line[0])
            line = current.parents
            if path is None or self.tree(current.id, path) != (self.tree(line[0], path) if line else []):
                found.append(current)
        return found

    def tree(self, commit: str, path: str = "") -> list[TreeEntry]:
        return list(self.files(commit, path))

    def files(self, commit: str, path: str = "") -> dict[TreeEntry, bytes]:
        folder = f"{path.strip('/')}/".lstrip("/")
        return {
            TreeEntry(name, _object_id("blob", content), len(content), "100644"): content
            for name, content in sorted(self._commit(commit)[1].items())
            if f"{name}/".startswith(folder)
        }

    def _commit(self, commit: str) -> tuple[Commit, Files]:
        return _find(_answer(self._remote).commits, commit)


def _answer(canned: T | ReadError) -> T:
    if isinstance(canned, ReadError):
        raise canned
    return canned


def _find(known: Mapping[str, T], name: str) -> T:
    if name not in known:
        raise ReadError("NotFound", f"the scenario has no {name}")
    return known[name]


def _stored(layer: Files | bytes) -> bytes:
    if isinstance(layer, bytes):
        return layer
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, content in layer.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def _digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def _object_id(kind: str, content: bytes) -> str:
    return hashlib.sha1(f"{kind} {len(content)}\0".encode() + content, usedforsecurity=False).hexdigest()
