"""Importing this loads what each forked instance would otherwise load for itself."""

from importlib import import_module

from longthread.handlers import load
from longthread.local.runtime import FUNCTIONS
from longthread.runtime import tokens, transport

for function in FUNCTIONS:
    load(function)
for module in ("numpy", "onnxruntime", "tokenizers", "tests.rig.forking"):
    import_module(module)
tokens.load()
transport.client(1)
