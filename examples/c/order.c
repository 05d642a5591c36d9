// A shop asks whether an agent may place an order. Compiles as C99 and as C++.

#include <parley.h>
#include <stdio.h>
#include <string.h>

#include "sample.h"

static int may_order(const parley_engine *engine, const char *request) {
    parley_verdict verdict;
    parley_buffer answer;
    parley_status status = parley_authorize(engine, request, strlen(request), &verdict, &answer);
    if (status == PARLEY_BAD_REQUEST) fprintf(stderr, "%s\n", answer.data);
    if (verdict == PARLEY_REQUIRE_APPROVAL) printf("ask the person: %s\n", answer.data);
    // If the grant has a budget, reserve the answer's "charges" here.
    parley_buffer_free(&answer);
    return verdict == PARLEY_ALLOW;
}

// Only constants go into this JSON. Build yours with a JSON library, which escapes what the agent sent.
static const char *const REQUEST =
    "{\"now\": %d, \"trust\": [\"" PERSON "\"], \"grants\": [\"" GRANT "\"], \"usage\": {},"
    " \"proof\": {\"key\": \"" AGENT "\", \"ts\": %d, \"sig\": \"" SIGNATURE "\"},"
    " \"action\": {\"service\": \"shop.example\", \"verb\": \"COMMIT\", \"capability\": \"shop.order\","
    "  \"hash\": \"" HASH "\", \"risk\": \"low\", \"cost\": {\"amount\": %d, \"currency\": \"USD\"}}}";

int main(void) {
    parley_engine *engine = parley_engine_new();
    for (int cents = 1200; cents <= 5200; cents += 4000) {
        char request[2048];
        snprintf(request, sizeof request, REQUEST, NOW, NOW, cents);
        printf("%d cents: %s\n", cents, may_order(engine, request) ? "ordered" : "not ordered");
    }
    parley_engine_free(engine);
    return 0;
}
