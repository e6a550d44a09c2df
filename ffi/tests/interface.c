// The rules at the top of fragmenta.h: statuses, NULL, ownership and callbacks.

#define _POSIX_C_SOURCE 200809L

#include "check.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

#define MISUSE(call) EXPECT((call) == FRAGMENTA_MISUSE)
#define WITH(name, text) FRAGMENTA_PAIRS(FRAGMENTA_PAIR(name, text))

static void count(void *context) { ++*(int *)context; }

static bool equals(fragmenta_bytes bytes, const char *text) {
    return bytes.len == strlen(text) && memcmp(bytes.data, text, bytes.len) == 0;
}

static void numbers_and_layouts_are_fixed(void) {
    const int statuses[] = {
        FRAGMENTA_OK,    FRAGMENTA_FORMAT, FRAGMENTA_LIMIT,       FRAGMENTA_UNSUPPORTED, FRAGMENTA_INVALID_OPTION,
        FRAGMENTA_MERGE, FRAGMENTA_IO,     FRAGMENTA_INTERRUPTED, FRAGMENTA_MISUSE,      FRAGMENTA_INTERNAL};
    const int kinds[] = {FRAGMENTA_MERGED, FRAGMENTA_PARTIAL,  FRAGMENTA_REJECTED, FRAGMENTA_FAILED,
                         FRAGMENTA_RETRY,  FRAGMENTA_COMPLETE, FRAGMENTA_PENDING};
    for (int i = 0; i < 10; i++) EXPECT(statuses[i] == i);
    for (int i = 0; i < 7; i++) EXPECT(kinds[i] == i);
    EXPECT(sizeof(fragmenta_bytes) == sizeof(struct iovec));
    EXPECT(offsetof(fragmenta_bytes, len) == offsetof(struct iovec, iov_len));
    EXPECT(strchr(fragmenta_version(), '.'));
}

static void errors_have_their_place_and_write_no_result(void) {
    fragmenta_splitter *json;
    fragmenta_content *content;
    fragmenta_fragments *fragments = NULL;
    EXPECT(fragmenta_last_error() == NULL);
    EXPECT(fragmenta_splitter_new("json", WITH("batch", "many"), &json) == FRAGMENTA_INVALID_OPTION);
    EXPECT(strncmp(fragmenta_last_error()->message, "batch: ", 7) == 0);
    EXPECT(strcmp(fragmenta_last_error()->option, "batch") == 0);
    EXPECT(fragmenta_content_open("absent", true, NULL, &content) == FRAGMENTA_IO);
    EXPECT(fragmenta_last_error()->os_error == ENOENT && fragmenta_last_error()->offset == FRAGMENTA_UNKNOWN);

    OK(fragmenta_splitter_new("json", NULL, &json));
    OK(fragmenta_content_new(fragmenta_copy("[1,\n 2 3]", 9), &(fragmenta_label){.name = "a.json"}, &content));
    EXPECT(fragmenta_split(json, content, &fragments) == FRAGMENTA_FORMAT && fragments == NULL);
    const fragmenta_error *error = fragmenta_last_error();
    EXPECT(error->offset == 7 && error->line == 2 && error->column == 4 && strcmp(error->path, "a.json") == 0);
    fragmenta_content_free(content);

    int releases = 0;
    EXPECT(fragmenta_split_buffer(json, fragmenta_borrow("[1,", 3, &releases, count), &fragments) == FRAGMENTA_FORMAT);
    MISUSE(fragmenta_split_buffer(NULL, fragmenta_borrow("[1]", 3, &releases, count), &fragments));
    EXPECT(releases == 2 && fragments == NULL);
    fragmenta_splitter_free(json);
}

static void borrowed_bytes_are_released_once_by_their_last_user(void) {
    static const char text[] = "a\nbc\n";
    int releases = 0;
    fragmenta_splitter *lines;
    fragmenta_content *content;
    fragmenta_fragments *fragments;
    fragmenta_fragment *last;
    OK(fragmenta_splitter_new("lines", NULL, &lines));
    OK(fragmenta_content_new(fragmenta_borrow(text, 5, &releases, count), NULL, &content));
    OK(fragmenta_split(lines, content, &fragments));
    fragmenta_content_free(content);
    fragmenta_splitter_free(lines);

    const uint64_t *offsets, *lengths;
    fragmenta_bytes bodies[2];
    OK(fragmenta_fragments_offsets(fragments, &offsets));
    OK(fragmenta_fragments_lengths(fragments, &lengths));
    OK(fragmenta_fragments_bodies(fragments, 0, 2, bodies));
    EXPECT(offsets[1] == 2 && lengths[1] == 3 && bodies[1].data == text + 2);
    MISUSE(fragmenta_fragments_bodies(fragments, 1, 2, bodies));
    MISUSE(fragmenta_fragments_bodies(fragments, 1, SIZE_MAX, bodies));
    MISUSE(fragmenta_fragments_slices(fragments, 0, 1, NULL));
    MISUSE(fragmenta_fragments_get(fragments, 2, &last));
    OK(fragmenta_fragments_get(fragments, 1, &last));
    fragmenta_fragments_free(fragments);

    fragmenta_fragment_info info;
    OK(fragmenta_fragment_describe(last, &info));
    EXPECT(releases == 0 && equals(info.body, "bc\n") && info.index == 1 && info.count == 2);
    fragmenta_fragment_free(last);
    EXPECT(releases == 1);
}

static void a_call_that_fails_still_releases(void) {
    int releases = 0;
    fragmenta_fragment *fragment;
    fragmenta_source *source;
    fragmenta_range_source *ranges;
    fragmenta_merger *merger;
    MISUSE(fragmenta_content_new(fragmenta_borrow("a", 1, &releases, count), NULL, NULL));
    MISUSE(fragmenta_fragment_new(fragmenta_borrow("a", 1, &releases, count), "\xff", 0, 1, &fragment));
    MISUSE(fragmenta_fragment_new(fragmenta_borrow(NULL, 1, &releases, count), "set", 0, 1, &fragment));
    MISUSE(fragmenta_fragment_replace(NULL, fragmenta_borrow("a", 1, &releases, count), &fragment));
    MISUSE(fragmenta_source_from_callback(NULL, &releases, count, NULL, &source));
    MISUSE(fragmenta_range_source_from_callback(1, "v", NULL, &releases, count, &ranges));
    MISUSE(fragmenta_splitter_rejects(NULL, NULL, &releases, count));
    EXPECT(fragmenta_bin_packer_new(WITH("colour", "red"), NULL, &releases, count, &merger) ==
           FRAGMENTA_INVALID_OPTION);
    EXPECT(releases == 8);
}

static void null_is_refused(void) {
    fragmenta_splitter *splitter;
    fragmenta_fragments *fragments;
    fragmenta_source *source;
    fragmenta_outcome *outcome;
    fragmenta_owned_pairs pairs;
    uint64_t worker;
    MISUSE(fragmenta_splitter_new(NULL, NULL, &splitter));
    EXPECT(strcmp(fragmenta_last_error()->text, "kind is NULL") == 0);
    MISUSE(fragmenta_splitter_new("lines", NULL, NULL));
    MISUSE(fragmenta_splitter_new("lines", FRAGMENTA_PAIRS({"batch", NULL, 1}), &splitter));
    MISUSE(fragmenta_split(NULL, NULL, &fragments));
    MISUSE(fragmenta_fragments_new(NULL, 1, &fragments));
    MISUSE(fragmenta_fragments_new((const fragmenta_fragment *[]){NULL}, 1, &fragments));
    MISUSE(fragmenta_stream_next(NULL, &fragments));
    MISUSE(fragmenta_merger_push(NULL, NULL, &outcome));
    MISUSE(fragmenta_outcome_attributes(NULL, &pairs));
    MISUSE(fragmenta_join_files(NULL, 0, WITH("format", "json"), fragmenta_to_callback(NULL, NULL), NULL));
    MISUSE(fragmenta_source_from_descriptor(-1, NULL, &source));
    MISUSE(fragmenta_route("set", 0, &worker));
    EXPECT(fragmenta_fragments_len(NULL) == 0 && fragmenta_plan_len(NULL) == 0 && !fragmenta_pairs_get(NULL, "a"));
    EXPECT(fragmenta_content_bytes(NULL).len == 0);
    fragmenta_content_free(NULL), fragmenta_source_free(NULL), fragmenta_splitter_free(NULL);
    fragmenta_fragment_free(NULL), fragmenta_fragments_free(NULL), fragmenta_pairs_free(NULL);
    fragmenta_stream_free(NULL), fragmenta_feeder_free(NULL), fragmenta_plan_free(NULL);
    fragmenta_range_source_free(NULL), fragmenta_merged_free(NULL), fragmenta_merger_free(NULL);
    fragmenta_outcome_free(NULL);
}

static int fail_to_read(void *context, char *buffer, size_t capacity, size_t *len) {
    (void)buffer;
    *len = capacity + 1;
    return *(int *)context;
}

static void a_reader_that_fails_or_overruns_is_an_error(void) {
    static int codes[] = {ECONNRESET, 0};
    fragmenta_splitter *lines;
    OK(fragmenta_splitter_new("lines", NULL, &lines));
    for (size_t i = 0; i < 2; i++) {
        fragmenta_source *source;
        fragmenta_stream *stream;
        OK(fragmenta_source_from_callback(fail_to_read, &codes[i], NULL, NULL, &source));
        OK(fragmenta_stream_new(lines, source, &stream));
        MISUSE(fragmenta_stream_new(lines, source, &stream));
        EXPECT(fragmenta_stream_dry_run(stream, NULL) == FRAGMENTA_IO && fragmenta_last_error()->os_error == codes[i]);
        MISUSE(fragmenta_stream_dry_run(stream, NULL));
        fragmenta_stream_free(stream);
        fragmenta_source_free(source);
    }
    fragmenta_splitter_free(lines);
}

static void a_failure_never_looks_like_the_end(void) {
    fragmenta_splitter *json;
    fragmenta_content *content;
    fragmenta_source *source;
    fragmenta_stream *stream;
    fragmenta_feeder *feeder;
    fragmenta_fragments *fragments;
    OK(fragmenta_splitter_new("json", NULL, &json));
    OK(fragmenta_content_new(fragmenta_copy("[x]", 3), NULL, &content));
    OK(fragmenta_source_from_content(content, &source));
    OK(fragmenta_stream_new(json, source, &stream));
    OK(fragmenta_feeder_new(json, NULL, &feeder));
    OK(fragmenta_feeder_feed(feeder, "[x]", 3));
    OK(fragmenta_feeder_finish(feeder));
    for (int i = 0; i < 3; i++) {
        EXPECT(fragmenta_stream_next(stream, &fragments) == FRAGMENTA_FORMAT && fragmenta_last_error()->offset == 1);
        EXPECT(fragmenta_feeder_next(feeder, &fragments) == FRAGMENTA_FORMAT);
    }
    EXPECT(fragmenta_stream_dry_run(stream, NULL) == FRAGMENTA_FORMAT);
    fragmenta_feeder_free(feeder), fragmenta_stream_free(stream), fragmenta_source_free(source);
    fragmenta_content_free(content), fragmenta_splitter_free(json);
}

enum { LINE = 4096, LINES = 1024 };

static void *write_lines(void *descriptor) {
    char line[LINE];
    memset(line, 'x', LINE);
    line[LINE - 1] = '\n';
    for (int i = 0; i < LINES; i++) EXPECT(write(*(int *)descriptor, line, LINE) == LINE);
    return NULL;
}

static void a_freed_stream_leaves_its_descriptor_alone(void) {
    int ends[2];
    pthread_t writer;
    fragmenta_splitter *lines;
    fragmenta_source *source;
    fragmenta_stream *stream;
    EXPECT(pipe(ends) == 0 && pthread_create(&writer, NULL, write_lines, &ends[1]) == 0);
    OK(fragmenta_splitter_new("lines", WITH("threads", "2"), &lines));
    OK(fragmenta_source_from_descriptor(ends[0], NULL, &source));
    OK(fragmenta_stream_new(lines, source, &stream));
    fragmenta_source_free(source);
    for (size_t seen = 0; seen < LINES;) {
        fragmenta_fragments *fragments;
        OK(fragmenta_stream_next(stream, &fragments));
        seen += fragmenta_fragments_len(fragments);
        fragmenta_fragments_free(fragments);
    }
    uint64_t position;
    OK(fragmenta_stream_position(stream, &position));
    EXPECT(position == LINE * LINES && pthread_join(writer, NULL) == 0);
    // The pauses give a thread that reads ahead the time to wait for more, and then to take it.
    poll(NULL, 0, 50);
    fragmenta_stream_free(stream);
    EXPECT(write(ends[1], "mine", 4) == 4 && close(ends[1]) == 0);
    poll(NULL, 0, 50);
    char rest[8];
    EXPECT(read(ends[0], rest, sizeof rest) == 4 && close(ends[0]) == 0);
    fragmenta_splitter_free(lines);
}

int main(void) {
    numbers_and_layouts_are_fixed();
    errors_have_their_place_and_write_no_result();
    borrowed_bytes_are_released_once_by_their_last_user();
    a_call_that_fails_still_releases();
    null_is_refused();
    a_reader_that_fails_or_overruns_is_an_error();
    a_failure_never_looks_like_the_end();
    a_freed_stream_leaves_its_descriptor_alone();
    return 0;
}
