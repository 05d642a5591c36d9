#!/bin/sh
# A rustc wrapper. Optimising is most of a WASM build's time, and the last setting wins.
exec "$@" -Copt-level=0 -Cdebug-assertions=off
