"""The vocabulary that the package carries is o200k_base, in another form."""

import base64
import hashlib

from longthread.runtime import tokens

# Of o200k_base.tiktoken, as tiktoken's openai_public.py gives it.
PUBLISHED = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"


def test_it_has_the_published_digest_when_written_as_tiktoken_writes_it():
    lines = (
        b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in tokens._ranks().items()
    )
    assert hashlib.sha256(b"".join(lines)).hexdigest() == PUBLISHED
