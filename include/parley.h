// libparley: decides whether an AI agent may act.
//
// Ownership
//   The library only borrows what you pass in, until the call returns. What it hands out is yours: release an engine
//   with parley_engine_free and a buffer with parley_buffer_free, never with free(). Leave a buffer's fields as they are.
//
// Pointers
//   Each must be NULL or valid; NULL gives PARLEY_BAD_ARGUMENT. Input that has a length may hold any bytes, and needs
//   no closing NUL.
//
// Outputs
//   They need no initializing, and are written whatever the status. Unless it is PARLEY_OK, the verdict is PARLEY_DENY.
//   Release the answer after every call: an old one is overwritten, not released.
//
// Threads
//   Any number of threads may share an engine, and no call waits for another. Free it after the last call has returned.
//   A buffer may outlive its engine, and be released by any thread.
//
// Failure
//   No input unwinds into your code or aborts it. Only running out of memory aborts.
//
// Generated from bindings/c by `make -C bindings/c header`. Do not edit.

#ifndef PARLEY_H
#define PARLEY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define PARLEY_MUST_USE __attribute__((warn_unused_result))
#else
#define PARLEY_MUST_USE
#endif

// Whether a call worked. It is never a decision: no failure has the value of a verdict.
typedef enum parley_status {
  // The call worked. The verdict may still be PARLEY_DENY.
  PARLEY_OK = 0,
  // The input is faulty, and the answer says how.
  PARLEY_BAD_REQUEST = -1,
  // A pointer is NULL, or a length is above PTRDIFF_MAX. The answer is empty.
  PARLEY_BAD_ARGUMENT = -2,
  // A bug in this library, caught before it reached you. The answer is empty, and the engine still works.
  PARLEY_PANIC = -3,
} parley_status;

// What the host must do. Compare it with PARLEY_ALLOW: PARLEY_REQUIRE_APPROVAL is not zero either.
typedef enum parley_verdict {
  // Do not act.
  PARLEY_DENY = 0,
  // Reserve the decision's charges, then act.
  PARLEY_ALLOW = 1,
  // Do not act until the person approves.
  PARLEY_REQUIRE_APPROVAL = 2,
} parley_verdict;

// Decides requests, and remembers the signatures that it has checked. It always answers as a new engine would.
typedef struct parley_engine parley_engine;

// Bytes that the library allocated for you. Release them with parley_buffer_free.
typedef struct parley_buffer {
  // `len` bytes and then a NUL, so JSON can be used as a C string. NULL if the buffer is empty.
  char *data;
  // The number of bytes before that NUL.
  size_t len;
} parley_buffer;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0". Do not free it.
const char *parley_version(void);

// An engine that remembers about 2,000 grants. Never NULL.
PARLEY_MUST_USE struct parley_engine *parley_engine_new(void);

// An engine that remembers at most `token_bytes` of grants, statements and keys, counted as they are written.
// In memory they take several times that. Zero turns the cache off. Never NULL.
PARLEY_MUST_USE struct parley_engine *parley_engine_with_capacity(size_t token_bytes);

// Releases an engine. NULL is ignored.
void parley_engine_free(struct parley_engine *engine);

// Runs `op`, a C string, on JSON text. The answer has the same bytes as on every other host:
// {"ok": value} with PARLEY_OK, or {"error": {"code", "message"}} with PARLEY_BAD_REQUEST.
// The ops include those of policies: "policy_compile" gives the caveats that "issue" takes.
PARLEY_MUST_USE
enum parley_status parley_call(const struct parley_engine *engine,
                               const char *op,
                               const char *json,
                               size_t json_len,
                               struct parley_buffer *answer);

// parley_call with the op "authorize", which also gives the verdict, so that you need not parse the answer for it.
PARLEY_MUST_USE
enum parley_status parley_authorize(const struct parley_engine *engine,
                                    const char *json,
                                    size_t json_len,
                                    enum parley_verdict *verdict,
                                    struct parley_buffer *answer);

// Decides a request in postcard form (see docs/reference/call.md). With PARLEY_OK the answer is the decision in postcard form;
// with PARLEY_BAD_REQUEST it is a message in plain UTF-8.
PARLEY_MUST_USE
enum parley_status parley_authorize_postcard(const struct parley_engine *engine,
                                             const uint8_t *request,
                                             size_t request_len,
                                             enum parley_verdict *verdict,
                                             struct parley_buffer *answer);

// Releases a buffer's bytes and empties it, so a second call is harmless. NULL is ignored.
void parley_buffer_free(struct parley_buffer *buffer);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PARLEY_H */
