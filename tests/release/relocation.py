"""The stores' samples, as the files that the release would have written for another project.

A sample's project is at /project, and its times are those of its recording. Version 1 puts paths,
hashes of paths and times into names and headers, so this module works those out again. It uses
nothing of Loom's. The recording checks that it gives back the release's own files, byte for byte.
"""

import hashlib
import json
import os
import re
import time
import unicodedata
import zlib

import platformdirs

from release.pinned import as_bytes, pinned, write_tree

ROOT, STATE = "/project", "/state"


def state_folder():
    return platformdirs.user_state_path("loom").resolve()


def cache_folder():
    return platformdirs.user_cache_path("loom").resolve()


def moved(sample, root):
    """The sample, with the placeholders filled in."""
    real = {ROOT: root, STATE: state_folder()}
    text = re.sub(
        f'"({ROOT}|{STATE})(?=[/"])', lambda m: json.dumps(str(real[m[1]]))[:-1], json.dumps(sample)
    )
    return json.loads(text)


def made_recent(sample):
    """The sample, as if its last change was a minute ago. An ID begins with its microsecond."""
    headers = [record["header"] for record in sample["records"]]
    seconds = int(time.time() - 60 - max(header["time"] for header in headers))
    text = json.dumps(sample)
    for id in (header["id"] for header in headers):
        text = text.replace(id, f"{int(id[:13], 16) + seconds * 10**6:013x}{id[13:]}")
    sample = json.loads(text)
    for record in sample["records"]:
        record["header"]["time"] += seconds
    return sample


def history_files(sample, root):
    folder = state_folder() / f"changes/v1/history/{zlib.crc32(os.fsencode(root)):08x}"
    return {folder / record["header"]["id"]: _record(record) for record in sample["records"]}


def journal_files(sample, root):
    [record] = sample["records"]
    mask = 1 << 63 if sample["links"] else 0
    for entry in record["header"]["entries"]:
        name = unicodedata.normalize("NFD", entry["path"]).casefold()
        mask |= 1 << zlib.crc32(name.encode()) % 63
    name = f"{record['header']['id']}.{mask:x}"
    locks = {state_folder() / f"locks/v1/{bit}": b"" for bit in range(64) if mask >> bit & 1}
    return {state_folder() / "changes/v1/journal" / name: _record(record), **locks}


def approval_files(sample, root):
    path = state_folder() / f"trust/v1/{_sha256(str(root))[:32]}.json"
    return {path: json.dumps(sample["approvals"], indent=2).encode()}


def upstream_files(sample, root):
    server = sample["server"]
    key = json.dumps([server["name"], str(root), server["command"], server["args"], None])
    path = cache_folder() / f"upstreams/v1/{_sha256(key)[:32]}.json"
    return {path: json.dumps(sample["tools"]).encode()}


def claim_files(sample, root):
    folder, id = state_folder() / "claims/v1", sample["claim"]["id"]
    return {
        folder / f"{id}.json": json.dumps(sample["claim"]).encode(),
        folder / f"{id}.baseline": json.dumps(sample["baseline"]).encode(),
    }


def index_folder(root):
    return cache_folder() / "index" / _sha256(str(root))[:24]


def restore(name, root, stored_files):
    """Put a sample's project at `root`, and its store among the user's. Returns the sample."""
    sample = moved(pinned(name), root)
    if "records" in sample:
        sample = made_recent(sample)
    write_tree(root, sample["tree"], sample.get("links"))
    for path, content in stored_files(sample, root).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return sample


def _record(record):
    return b"".join([json.dumps(record["header"]).encode(), b"\n", as_bytes(record["content"])])


def _sha256(text):
    return hashlib.sha256(os.fsencode(text)).hexdigest()
