"""Answers each line `OP JSON` with a line, for the conformance runner and the comparison between hosts."""

import sys

import parley

for line in sys.stdin.buffer:
    op, _, json = line.removesuffix(b"\n").partition(b" ")
    sys.stdout.buffer.write(parley.call(op, json).encode() + b"\n")
