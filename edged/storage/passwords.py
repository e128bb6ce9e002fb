"""PINs and passwords are kept only as salted scrypt hashes."""

import hashlib
import hmac
import os
import re

from edged.errors import UserError

SECRET_HASH = r"scrypt1\$[0-9a-f]{32}\$[0-9a-f]{64}"


def _hashed(secret: str, salt: bytes) -> str:
    digest = hashlib.scrypt(secret.encode(errors="surrogatepass"), salt=salt, n=2**14, r=8, p=1, dklen=32)
    return f"scrypt1${salt.hex()}${digest.hex()}"


def hash_secret(secret: str) -> str:
    return _hashed(secret, os.urandom(16))


def check_secret(secret: str, secret_hash: str) -> bool:
    return hmac.compare_digest(_hashed(secret, bytes.fromhex(secret_hash.split("$")[1])), secret_hash)


def hash_pin(pin: str) -> str:
    if not re.fullmatch(r"[0-9]{4,12}", pin):
        raise UserError("a PIN is 4 to 12 digits")
    return hash_secret(pin)
