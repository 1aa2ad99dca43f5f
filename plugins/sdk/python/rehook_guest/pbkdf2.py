"""CPython takes `hashlib.pbkdf2_hmac` from OpenSSL, which the component lacks."""

import hashlib
import hmac


def pbkdf2_hmac(hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None) -> bytes:
    keyed = hmac.new(password, digestmod=hash_name)
    length = keyed.digest_size if dklen is None else dklen
    if iterations < 1 or length < 1:
        raise ValueError("iterations and dklen must be greater than 0")
    derived = b""
    while len(derived) < length:
        link, block = bytes(salt) + (len(derived) // keyed.digest_size + 1).to_bytes(4), 0
        for _ in range(iterations):
            step = keyed.copy()
            step.update(link)
            link = step.digest()
            block ^= int.from_bytes(link)
        derived += block.to_bytes(keyed.digest_size)
    return derived[:length]


def install() -> None:
    vars(hashlib).setdefault("pbkdf2_hmac", pbkdf2_hmac)
