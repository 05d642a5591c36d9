// The same order with no JSON: the request is written in postcard form, which needs no escaping.

#include <parley.h>
#include <stdio.h>
#include <string.h>

#include "sample.h"

enum { VERSION = 1, ABSENT = 0, PRESENT = 1, VERB_COMMIT = 2, RISK_LOW = 0 };

// What does not fit is dropped, and the library refuses a request that ends too soon.
typedef struct {
    uint8_t bytes[2048];
    size_t len;
} writer;

static void put_byte(writer *out, uint8_t byte) {
    if (out->len < sizeof out->bytes) out->bytes[out->len++] = byte;
}

static void put_count(writer *out, uint64_t count) {
    for (; count >= 0x80; count >>= 7) put_byte(out, (uint8_t)(count | 0x80));
    put_byte(out, (uint8_t)count);
}

static void put_integer(writer *out, int64_t integer) {
    uint64_t doubled = (uint64_t)integer << 1;
    put_count(out, integer < 0 ? ~doubled : doubled);
}

static void put_text(writer *out, const char *text) {
    put_count(out, strlen(text));
    for (; *text; text++) put_byte(out, (uint8_t)*text);
}

static void put_order(writer *out, int64_t cents) {
    put_text(out, "shop.example");
    put_count(out, VERB_COMMIT);
    put_text(out, "shop.order");
    put_byte(out, PRESENT), put_text(out, HASH);
    put_byte(out, ABSENT);  // target
    put_byte(out, PRESENT), put_integer(out, cents), put_text(out, "USD");
    put_byte(out, PRESENT), put_count(out, RISK_LOW);
    put_count(out, 0);      // classes
    put_byte(out, ABSENT);  // resources
    put_byte(out, ABSENT);  // contacts
    put_byte(out, ABSENT);  // category
    put_byte(out, ABSENT);  // country
    put_count(out, 0);      // args
}

static void put_request(writer *out, int64_t cents) {
    put_byte(out, VERSION);
    put_integer(out, NOW);
    put_count(out, 1), put_text(out, PERSON);
    put_count(out, 1), put_text(out, GRANT);
    put_byte(out, PRESENT), put_text(out, AGENT), put_integer(out, NOW), put_text(out, SIGNATURE);
    put_byte(out, ABSENT);  // holder
    put_order(out, cents);
    put_byte(out, PRESENT), put_count(out, 0);  // usage
    put_count(out, 0);                          // standing
    put_count(out, 0);                          // statements
}

int main(void) {
    parley_engine *engine = parley_engine_new();
    for (int cents = 1200; cents <= 5200; cents += 4000) {
        writer request = {{0}, 0};
        put_request(&request, cents);

        parley_verdict verdict;
        parley_buffer answer;
        if (parley_authorize_postcard(engine, request.bytes, request.len, &verdict, &answer) == PARLEY_BAD_REQUEST) {
            fprintf(stderr, "%s\n", answer.data);
        }
        parley_buffer_free(&answer);
        printf("%d cents: %s\n", cents, verdict == PARLEY_ALLOW ? "ordered" : "not ordered");
    }
    parley_engine_free(engine);
    return 0;
}
