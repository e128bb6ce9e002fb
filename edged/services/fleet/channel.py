"""A fleet's topics, and the sealing of what is sent on them.

A message is a header, a ChaCha20-Poly1305 ciphertext and, under `data/`, an Ed25519 signature over both.
The cipher and the signature each cover the topic too, so that a message means nothing anywhere else.
"""

import hmac
import os
import struct
from typing import NamedTuple

from edged.api import Message
from edged.services.fleet.membership import Membership

FORMAT = 1
_HEADER = struct.Struct(">BQ12s")
"""The format, the epoch of the key, and the cipher's nonce."""
_SIGNATURE_BYTES = 64


class Unreadable(Exception):
    """The authority did send this, but under a later key or in a later format than this node knows."""


class Opened(NamedTuple):
    content: bytes
    current_key: bool


class Channel:
    def __init__(self, membership: Membership) -> None:
        # A node that is in no fleet never loads the ciphers.
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
        from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

        self.membership = membership
        self._root = f"edged-fleet/{membership.fleet}"
        self.manifest = f"{self._root}/data/manifest"
        self.probe = f"{self._root}/data/probe"
        self.copies = f"{self._root}/data/copies"
        self._ciphers = {
            epoch: ChaCha20Poly1305(bytes.fromhex(key)) for epoch, key in membership.keys.items()
        }
        self._newest = max(membership.keys)
        self._verifier = Ed25519PublicKey.from_public_bytes(bytes.fromhex(membership.public_key))
        secret = membership.signing_key
        self._signer = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(secret)) if secret else None

    def record(self, person_id: str) -> str:
        """Events carry people's ids, so topics do not."""
        digest = hmac.digest(bytes.fromhex(self.membership.topic_key), person_id.encode(), "sha256")
        return f"{self._root}/data/people/{digest[:16].hex()}"

    def heartbeat(self, node: str) -> str:
        return f"{self._root}/data/heartbeat/{node}"

    def ping(self, node: str) -> str:
        return f"{self._root}/nodes/{node}"

    def _signed(self, topic: str) -> bool:
        return not topic.startswith(self.ping(""))

    def seal(self, topic: str, content: bytes) -> bytes:
        nonce, context = os.urandom(12), topic.encode() + b"\0"
        header = _HEADER.pack(FORMAT, self._newest, nonce)
        body = header + self._ciphers[self._newest].encrypt(nonce, content, context + header)
        return body + self._signer.sign(context + body) if self._signer and self._signed(topic) else body

    def open(self, message: Message) -> Opened | None:
        """None for whatever the right sender did not seal for this topic."""
        from cryptography.exceptions import InvalidSignature, InvalidTag

        body, context, signed = message.payload, message.topic.encode() + b"\0", self._signed(message.topic)
        try:
            if signed:
                body, signature = body[:-_SIGNATURE_BYTES], body[-_SIGNATURE_BYTES:]
                self._verifier.verify(signature, context + body)
            version, epoch, nonce = _HEADER.unpack_from(body)
            if signed and version > FORMAT:
                raise Unreadable("the authority runs a newer edged; upgrade this node")
            if signed and epoch > self._newest:
                raise Unreadable("the fleet's key was changed; join again with a new invitation")
            header, ciphertext = body[: _HEADER.size], body[_HEADER.size :]
            content = self._ciphers[epoch].decrypt(nonce, ciphertext, context + header)
        except (InvalidSignature, InvalidTag, KeyError, struct.error):
            return None
        return Opened(content, epoch == self._newest)

    def read(self, message: Message) -> bytes | None:
        """As `open`, for only what is sealed with the current key."""
        opened = self.open(message)
        return opened.content if opened and opened.current_key else None
