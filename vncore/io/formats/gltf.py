"""glTF, as text or binary. It is moved by a new root node, which leaves all else as it is."""

import base64
import copy
import json
import struct
from pathlib import Path
from urllib.parse import quote, unquote

from vncore.errors import InputError
from vncore.io.formats.companions import IMAGE_SUFFIXES, Companions
from vncore.io.formats.gltf_scene import Scene, root_nodes
from vncore.io.limits import check_complete, check_size
from vncore.io.shape import Motion

HEADER = struct.Struct("<4sIII4s")
"""Magic word, version and length of a binary file, then length and type of its JSON chunk."""
CHUNK_HEADER_BYTES = 8
BUFFER_SUFFIXES = (".bin", ".glbin", ".glbuf")


class GltfFile:
    def __init__(self, path: Path) -> None:
        text, self._chunks = path.read_bytes(), None
        if text.startswith(b"glTF"):
            _, _, length, json_length, _ = HEADER.unpack_from(text)
            check_complete(len(text), length, "bytes")
            text, self._chunks = (
                text[HEADER.size :][:json_length].rstrip(b"\0"),
                text[HEADER.size + json_length : length],
            )
        elif b"{" not in text[:1024]:
            raise InputError("is not a glTF file: it starts with neither the word glTF nor JSON")
        self._tree = tree = json.loads(text)
        if not str(tree["asset"].get("version", "1")).startswith("2"):
            raise InputError("is glTF 1; export it as glTF 2")
        if compressed := [name for name in tree.get("extensionsRequired", []) if "_compression" in name]:
            raise InputError(f"is compressed with {compressed[0]}; export it without compression")

        self._companions, self._links = Companions(), dict[str, Path]()
        for kind, name, suffixes in (("buffers", "buffer", BUFFER_SUFFIXES), ("images", "texture", IMAGE_SUFFIXES)):
            for uri in (
                entry["uri"] for entry in tree.get(kind, []) if not entry.get("uri", "data:").startswith("data:")
            ):
                if found := self._companions.find(path.parent, [unquote(uri), uri], suffixes):
                    self._links[uri] = found
                elif kind == "buffers":
                    raise InputError(f"its buffer {uri[:200]!r} is missing; keep that .bin file beside it")
                else:
                    self._companions.note_missing(name, unquote(uri))
        uris = [buffer.get("uri") for buffer in tree.get("buffers", [])]
        check_size(sum(self._links[uri].stat().st_size for uri in uris if uri in self._links))
        self.shape = self._companions.attach(Scene(tree, [self._buffer(uri) for uri in uris]).shape())

    def _buffer(self, uri: str | None) -> bytes | memoryview:
        if uri is None:
            return memoryview(self._chunks or b"")[CHUNK_HEADER_BYTES:]
        return self._links[uri].read_bytes() if uri in self._links else base64.b64decode(uri.partition(",")[2])

    def write_moved(self, destination: Path, motion: Motion) -> None:
        tree = copy.deepcopy(self._tree)
        copies = {path: self._companions.copy(path, destination) for path in set(self._links.values())}
        for entry in (*tree.get("buffers", []), *tree.get("images", [])):
            if entry.get("uri") in self._links:
                entry["uri"] = quote(copies[self._links[entry["uri"]]], errors="surrogateescape")

        if not tree.get("scenes"):
            tree["scenes"] = [{"nodes": root_nodes(tree)}]
        parents: dict[tuple[int, ...], int] = {}
        for scene in (scene for scene in tree["scenes"] if scene.get("nodes")):
            # A node has one parent, so scenes that may share nodes get a new parent for each.
            groups = [tuple(scene["nodes"])] if len(tree["scenes"]) == 1 else [(node,) for node in scene["nodes"]]
            scene["nodes"] = [parents.setdefault(group, len(tree["nodes"]) + len(parents)) for group in groups]
        matrix = motion.matrix().T.ravel().tolist()
        tree["nodes"] += [{"name": "upright", "matrix": matrix, "children": list(group)} for group in parents]

        text = json.dumps(tree, separators=(",", ":")).encode()
        if self._chunks is not None:
            text += b" " * (-len(text) % 4)
            header = HEADER.pack(b"glTF", 2, HEADER.size + len(text) + len(self._chunks), len(text), b"JSON")
            text = header + text + self._chunks
        destination.write_bytes(text)
