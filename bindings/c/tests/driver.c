// Answers `OP JSON` lines through libparley. Each `authorize` goes through both JSON entry points, which must agree.

#define _POSIX_C_SOURCE 200809L
#undef NDEBUG

#include <assert.h>
#include <parley.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check_authorize(const parley_engine *engine, const char *json, size_t length, parley_status status,
                            parley_buffer expected) {
    parley_verdict verdict;
    parley_buffer answer;
    assert(parley_authorize(engine, json, length, &verdict, &answer) == status);
    assert(answer.len == expected.len && memcmp(answer.data, expected.data, answer.len) == 0);
    assert((verdict == PARLEY_ALLOW) == (strstr(answer.data, "{\"ok\":{\"decision\":\"ALLOW\"") == answer.data));
    assert((verdict == PARLEY_REQUIRE_APPROVAL) ==
           (strstr(answer.data, "{\"ok\":{\"decision\":\"REQUIRE_APPROVAL\"") == answer.data));
    parley_buffer_free(&answer);
}

int main(void) {
    parley_engine *engine = parley_engine_new();
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;) {
        char *space = memchr(line, ' ', (size_t)length);
        assert(space && line[length - 1] == '\n');
        *space = '\0';
        const char *json = space + 1;
        size_t json_len = (size_t)(line + length - 1 - json);

        parley_buffer answer;
        parley_status status = parley_call(engine, line, json, json_len, &answer);
        assert(status == PARLEY_OK || status == PARLEY_BAD_REQUEST);
        if (strcmp(line, "authorize") == 0) check_authorize(engine, json, json_len, status, answer);
        puts(answer.data);
        parley_buffer_free(&answer);
    }
    free(line);
    parley_engine_free(engine);
    return 0;
}
