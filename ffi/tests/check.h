// Ends a test with the line that failed.

#include <fragmenta.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) expect(condition, __FILE__, __LINE__, #condition)
#define OK(call) EXPECT((call) == FRAGMENTA_OK)

static inline void expect(bool holds, const char *file, int line, const char *condition) {
    if (!holds) {
        const fragmenta_error *last = fragmenta_last_error();
        fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, condition, last ? last->text : "none");
        _Exit(3);
    }
}
