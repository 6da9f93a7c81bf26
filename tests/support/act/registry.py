"""A loopback image registry with one image."""

import gzip
import hashlib
import io
import json
import tarfile
import uuid

from tests.support.github import serve

_TYPE = "application/vnd.docker."


def _digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def _entry(kind, content):
    return {"mediaType": _TYPE + kind, "size": len(content), "digest": _digest(content)}


def _tiny_image():
    files = io.BytesIO()
    with tarfile.open(fileobj=files, mode="w") as archive:
        archive.addfile(tarfile.TarInfo(uuid.uuid4().hex))
    rootfs = {"type": "layers", "diff_ids": [_digest(files.getvalue())]}
    config = json.dumps({"os": "linux", "architecture": "amd64", "rootfs": rootfs}).encode()
    return config, [gzip.compress(files.getvalue())]


def registry(tags, image=None):
    """Serves `image`, a config and gzipped layers, under each repository's tags. Shut it down after use."""
    config, layers = image or _tiny_image()
    kind = f"{_TYPE}distribution.manifest.v2+json"
    parts = {
        "config": _entry("container.image.v1+json", config),
        "layers": [_entry("image.rootfs.diff.tar.gzip", layer) for layer in layers],
    }
    manifest = json.dumps({"schemaVersion": 2, "mediaType": kind, **parts}).encode()
    paths = {"/v2/": b"{}"}
    for name, its_tags in tags.items():
        paths |= {f"/v2/{name}/manifests/{key}": manifest for key in (*its_tags, _digest(manifest))}
        paths |= {f"/v2/{name}/blobs/{_digest(blob)}": blob for blob in (config, *layers)}

    def answer(method, request, headers):
        if (content := paths.get(request.path)) is None:
            return 404, {"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}, {}
        return 200, content, {"Content-Type": kind, "Docker-Content-Digest": _digest(content)}

    return serve(answer)
