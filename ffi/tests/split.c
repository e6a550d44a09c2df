// Splits a file for cases.py, and prints a line of hexadecimal for each fragment and then one for their merge.
//
//     split split|stream|feed FILE KIND [OPTION HEXADECIMAL]...

#include "check.h"

#include <inttypes.h>

enum { MOST = 64 };

static fragmenta_fragment *kept[MOST];
static size_t kept_len;

static void print(const fragmenta_bytes *slices, size_t len) {
    for (; len--; slices++) {
        for (size_t i = 0; i < slices->len; i++) printf("%02x", (unsigned char)slices->data[i]);
    }
    puts("");
}

// Prints the fragments, and keeps each as it comes out of its wire form.
static void take(const fragmenta_fragments *fragments) {
    for (size_t i = 0; i < fragmenta_fragments_len(fragments); i++) {
        fragmenta_bytes slices[FRAGMENTA_SLICES];
        OK(fragmenta_fragments_slices(fragments, i, 1, slices));
        print(slices, FRAGMENTA_SLICES);
        fragmenta_fragment *fragment;
        fragmenta_content *packed;
        OK(fragmenta_fragments_get(fragments, i, &fragment));
        OK(fragmenta_fragment_pack(fragment, &packed));
        fragmenta_bytes message = fragmenta_content_bytes(packed);
        EXPECT(kept_len < MOST);
        OK(fragmenta_fragment_unpack(fragmenta_copy(message.data, message.len), &kept[kept_len++]));
        fragmenta_content_free(packed);
        fragmenta_fragment_free(fragment);
    }
}

static void print_merge(const fragmenta_fragments *fragments) {
    fragmenta_merged *merged;
    const fragmenta_bytes *slices;
    size_t len;
    OK(fragmenta_merge(fragments, NULL, &merged));
    OK(fragmenta_merged_slices(merged, &slices, &len));
    print(slices, len);
    fragmenta_merged_free(merged);
}

static fragmenta_status stream(const fragmenta_splitter *splitter, const char *path) {
    fragmenta_source *source;
    fragmenta_stream *stream = NULL;
    fragmenta_fragments *some;
    OK(fragmenta_source_open(path, true, NULL, &source));
    fragmenta_status status = fragmenta_stream_new(splitter, source, &stream);
    while (!status && !(status = fragmenta_stream_next(stream, &some)) && some) {
        take(some);
        fragmenta_fragments_free(some);
    }
    fragmenta_stream_free(stream);
    fragmenta_source_free(source);
    return status;
}

static fragmenta_status feed(const fragmenta_splitter *splitter, fragmenta_bytes bytes) {
    fragmenta_feeder *feeder;
    fragmenta_fragments *some;
    fragmenta_status status = FRAGMENTA_OK;
    OK(fragmenta_feeder_new(splitter, NULL, &feeder));
    for (size_t i = 0; i <= bytes.len && !status; i++) {
        OK(i < bytes.len ? fragmenta_feeder_feed(feeder, bytes.data + i, 1) : fragmenta_feeder_finish(feeder));
        while (!(status = fragmenta_feeder_next(feeder, &some)) && some) {
            take(some);
            fragmenta_fragments_free(some);
        }
    }
    fragmenta_feeder_free(feeder);
    return status;
}

int main(int argc, char **argv) {
    fragmenta_pair options[MOST] = {{NULL, NULL, 0}};
    EXPECT(argc >= 4 && argc < MOST);
    for (int i = 4; i + 1 < argc; i += 2) {
        char *value = argv[i + 1];
        size_t len = strlen(value) / 2;
        for (size_t j = 0; j < len; j++) value[j] = (char)strtol((char[]){value[2 * j], value[2 * j + 1], 0}, NULL, 16);
        options[(i - 4) / 2] = (fragmenta_pair){argv[i], value, len};
    }
    fragmenta_splitter *splitter;
    fragmenta_content *content;
    fragmenta_fragments *all = NULL;
    OK(fragmenta_splitter_new(argv[3], options, &splitter));
    OK(fragmenta_content_open(argv[2], true, NULL, &content));

    fragmenta_status status;
    if (strcmp(argv[1], "split") == 0) {
        status = fragmenta_split(splitter, content, &all);
        take(all);
    } else {
        status = strcmp(argv[1], "feed") ? stream(splitter, argv[2]) : feed(splitter, fragmenta_content_bytes(content));
        OK(fragmenta_fragments_new((const fragmenta_fragment *const *)kept, kept_len, &all));
    }
    if (status) {
        const fragmenta_error *error = fragmenta_last_error();
        fprintf(stderr, "%" PRIu64 " %" PRIu64 " %s\n", error->line, error->offset, error->text);
    } else if (kept_len || strcmp(argv[1], "split") == 0) {
        print_merge(all);
    }
    while (kept_len) fragmenta_fragment_free(kept[--kept_len]);
    fragmenta_fragments_free(all);
    fragmenta_content_free(content);
    fragmenta_splitter_free(splitter);
    // The sanitizers end a program with 1.
    return status ? 4 : 0;
}
