// Cuts a file into segments, pushes them from four threads, and writes what the defragmenter merges: the same file.
//
//     threads FILE > COPY

#include <fragmenta.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4 };

static void check(fragmenta_status status) {
    if (status != FRAGMENTA_OK) {
        fprintf(stderr, "%s\n", fragmenta_last_error()->text);
        exit(1);
    }
}

struct share {
    const fragmenta_fragments *segments;
    const fragmenta_merger *merger;
    size_t first;
};

static void *push_share(void *argument) {
    const struct share *share = argument;
    for (size_t i = share->first; i < fragmenta_fragments_len(share->segments); i += THREADS) {
        fragmenta_fragment *segment;
        fragmenta_outcome *outcome;
        check(fragmenta_fragments_get(share->segments, i, &segment));
        check(fragmenta_merger_push(share->merger, segment, &outcome));
        // Exactly one push completes the set, on whichever thread comes last.
        if (outcome && outcome->kind == FRAGMENTA_MERGED) {
            check(fragmenta_merged_write(outcome->merged, fragmenta_to_descriptor(1)));
        }
        fragmenta_outcome_free(outcome);
        fragmenta_fragment_free(segment);
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s FILE\n", argv[0]);
        return 2;
    }
    fragmenta_content *content;
    fragmenta_splitter *splitter;
    fragmenta_fragments *segments;
    fragmenta_merger *merger;
    check(fragmenta_content_open(argv[1], true, NULL, &content));
    check(fragmenta_splitter_new("segments", FRAGMENTA_PAIRS(FRAGMENTA_PAIR("size", "64")), &splitter));
    check(fragmenta_split(splitter, content, &segments));
    check(fragmenta_defragmenter_new(NULL, &merger));

    pthread_t threads[THREADS];
    struct share shares[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        shares[i] = (struct share){segments, merger, i};
        if (pthread_create(&threads[i], NULL, push_share, &shares[i]) != 0) return 1;
    }
    for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);

    fragmenta_merger_free(merger);
    fragmenta_fragments_free(segments);
    fragmenta_splitter_free(splitter);
    fragmenta_content_free(content);
    return 0;
}
