// Bad input, threads and memory. `checks memory` runs apart, because it is too long for valgrind.

#define _XOPEN_SOURCE 700
#undef NDEBUG

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>

// For its request writer.
#define main example_main
#include "../../../examples/c/postcard.c"
#undef main

static parley_engine *engine;

static void expect(const char *op, const char *json, size_t length, parley_status status, const char *part) {
    parley_buffer answer;
    assert(parley_call(engine, op, json, length, &answer) == status);
    assert(strlen(answer.data) == answer.len && strstr(answer.data, part));
    parley_buffer_free(&answer);
}

#define EXPECT(op, literal, status, part) expect(op, literal, sizeof literal - 1, status, part)

static parley_verdict decide(const uint8_t *request, size_t length, parley_status status) {
    parley_verdict verdict = PARLEY_ALLOW;
    parley_buffer answer;
    assert(parley_authorize_postcard(engine, request, length, &verdict, &answer) == status);
    assert(answer.len > 0 && (status != PARLEY_OK || answer.data[0] == (char)verdict));
    parley_buffer_free(&answer);
    return verdict;
}

static parley_verdict order(int64_t cents) {
    writer request = {{0}, 0};
    put_request(&request, cents);
    return decide(request.bytes, request.len, cents < 0 ? PARLEY_BAD_REQUEST : PARLEY_OK);
}

static void bad_arguments_are_a_status(void) {
    char stale[] = "stale";
    for (int bad = 0; bad < 5; bad++) {
        const parley_engine *with = bad == 0 ? NULL : engine;
        const char *input = bad == 1 ? NULL : "1";
        size_t length = bad == 2 ? SIZE_MAX : 1;
        for (int function = 0; function < 3; function++) {
            parley_verdict verdict = PARLEY_ALLOW, *verdict_out = bad == 3 ? NULL : &verdict;
            parley_buffer answer = {stale, 5}, *out = bad == 4 ? NULL : &answer;
            parley_status status =
                function == 0   ? parley_call(with, bad == 3 ? NULL : "lens", input, length, out)
                : function == 1 ? parley_authorize(with, input, length, verdict_out, out)
                                : parley_authorize_postcard(with, (const uint8_t *)input, length, verdict_out, out);
            assert(status == PARLEY_BAD_ARGUMENT);
            assert(function == 0 || !verdict_out || verdict == PARLEY_DENY);
            assert(!out || (answer.data == NULL && answer.len == 0));
        }
    }
    parley_engine_free(NULL);
    parley_buffer_free(NULL);
}

static void a_buffer_outlives_its_engine_and_may_be_freed_twice(void) {
    parley_engine *brief = parley_engine_with_capacity(0);
    parley_buffer answer;
    assert(parley_call(brief, "lens", "12", 1, &answer) == PARLEY_OK);
    parley_engine_free(brief);
    assert(strcmp(answer.data, "{\"ok\":\"1\"}") == 0);
    parley_buffer_free(&answer);
    parley_buffer_free(&answer);
}

static void bad_text_is_a_bad_request(void) {
    EXPECT("lens", "", PARLEY_BAD_REQUEST, "bad_request");
    EXPECT("lens", "1\0 2", PARLEY_BAD_REQUEST, "bad_request");
    EXPECT("lens", "\"\xff\"", PARLEY_BAD_REQUEST, "UTF-8");
    EXPECT("lens", "\"\xed\xa0\x80\"", PARLEY_BAD_REQUEST, "UTF-8");
    EXPECT("canonical", "\"\\ud800\"", PARLEY_BAD_REQUEST, "bad_request");
    EXPECT("canonical", "NaN", PARLEY_BAD_REQUEST, "bad_request");
    EXPECT("\xff", "1", PARLEY_BAD_REQUEST, "op: ");
    EXPECT("printable", "\"a\\u0000b\"", PARLEY_OK, "{\"ok\":");

    parley_verdict verdict = PARLEY_ALLOW;
    parley_buffer by_call, by_authorize;
    assert(parley_call(engine, "authorize", "\xff", 1, &by_call) == PARLEY_BAD_REQUEST);
    assert(parley_authorize(engine, "\xff", 1, &verdict, &by_authorize) == PARLEY_BAD_REQUEST);
    assert(verdict == PARLEY_DENY && strcmp(by_call.data, by_authorize.data) == 0);
    parley_buffer_free(&by_call);
    parley_buffer_free(&by_authorize);
}

static void nest(size_t depth, parley_status status, const char *part) {
    char *json = malloc(2 * depth);
    memset(json, '[', depth);
    memset(json + depth, ']', depth);
    expect("canonical", json, 2 * depth, status, part);
    expect("lens", json, 2 * depth, status, part);
    free(json);
}

static void a_cut_or_changed_postcard_is_handled(void) {
    writer request = {{0}, 0};
    put_request(&request, 5200);
    for (size_t length = 0; length < request.len; length++) {
        assert(decide(request.bytes, length, PARLEY_BAD_REQUEST) == PARLEY_DENY);
        // In this request, a high bit anywhere breaks a text or shifts every later field.
        parley_verdict verdict;
        parley_buffer answer;
        request.bytes[length] ^= 0x80;
        parley_status status = parley_authorize_postcard(engine, request.bytes, request.len, &verdict, &answer);
        assert((status == PARLEY_OK || status == PARLEY_BAD_REQUEST) && verdict != PARLEY_ALLOW);
        request.bytes[length] ^= 0x80;
        parley_buffer_free(&answer);
    }
}

static void a_policy_compiles(void) {
    EXPECT("policy_compile",
           "{\"policy\": \"zone = 'Asia/Tokyo'\\nsend.contacts = { value = 'to' }\", \"values\": {\"to\": \"a@b.example\"}, \"now\": 0}",
           PARLEY_OK, "{\"contact\":{\"in\":[\"a@b.example\"]}}");
    EXPECT("policy_compile", "{\"policy\": {\"read\": null}, \"now\": 0}", PARLEY_BAD_REQUEST, "policy: read: ");
    EXPECT("policy_compile", "\xff", PARLEY_BAD_REQUEST, "UTF-8");
    char brackets[253] = {0}, json[400];
    for (int depth = 70; depth <= 126; depth += 8) {
        memset(brackets, '[', depth);
        memset(brackets + depth, ']', depth);
        const char *forms[] = {"{\"policy\": {\"read\": %s}, \"now\": 0}", "{\"policy\": \"read = %s\", \"now\": 0}"};
        for (int form = 0; form < 2; form++) {
            expect("policy_compile", json, sprintf(json, forms[form], brackets), PARLEY_BAD_REQUEST, "policy: ");
        }
    }
}

static void *work(void *unused) {
    a_policy_compiles();
    nest(128, PARLEY_OK, "{\"ok\":");
    nest(129, PARLEY_BAD_REQUEST, "128");
    nest(1000000, PARLEY_BAD_REQUEST, "128");
    for (int round = 0; round < 20; round++) {
        assert(order(4000) == PARLEY_ALLOW && order(4001) == PARLEY_REQUIRE_APPROVAL && order(-1) == PARLEY_DENY);
    }
    return unused;
}

static void threads_with_small_stacks_share_an_engine(void) {
    pthread_attr_t small;
    pthread_t threads[4];
    assert(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 128 << 10) == 0);
    for (int n = 0; n < 4; n++) assert(pthread_create(&threads[n], &small, work, NULL) == 0);
    for (int n = 0; n < 4; n++) assert(pthread_join(threads[n], NULL) == 0);
    pthread_attr_destroy(&small);
}

static long peak_memory_after(int calls) {
    for (int call = 0; call < calls; call += 4) {
        assert(order(call % 4000) == PARLEY_ALLOW && order(-1) == PARLEY_DENY);
        EXPECT("lens", "{\"tags\": [\"a\", \"b\"]}", PARLEY_OK, "tags: [a, b]");
        EXPECT("authorize", "{", PARLEY_BAD_REQUEST, "bad_request");
    }
    struct rusage usage;
    assert(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_maxrss;
}

static void memory_stays_flat(void) {
    // The peak starts at that of the program which started this one, so first rise above it.
    enum { BALLAST = 32 << 20 };
    volatile char *ballast = malloc(BALLAST);
    for (size_t byte = 0; byte < BALLAST; byte += 1024) ballast[byte] = 1;
    long warm = peak_memory_after(1000), after = peak_memory_after(100000);
    printf("peak memory: %ld, then %ld after 100,000 calls\n", warm, after);
    // The smallest leak in one of the four calls would add 800 kB.
    assert(after - warm < warm / 100);
    free((void *)ballast);
}

int main(int count, char **arguments) {
    engine = parley_engine_new();
    if (count == 2 && strcmp(arguments[1], "memory") == 0) {
        memory_stays_flat();
    } else {
        threads_with_small_stacks_share_an_engine();
        bad_arguments_are_a_status();
        a_buffer_outlives_its_engine_and_may_be_freed_twice();
        bad_text_is_a_bad_request();
        a_cut_or_changed_postcard_is_handled();
        assert(order(1200) == PARLEY_ALLOW);
        puts(parley_version());
    }
    parley_engine_free(engine);
    return 0;
}
