// The actions, through the C interface. `c.rs` times them.

#define _GNU_SOURCE
#include <fragmenta.h>
#include <stdio.h>
#include <stdlib.h>

#define PIECE (64 << 10)
// Calls a function whose last argument is the place of a new handle, and gives that handle.
#define MADE(type, function, ...) ({ struct type *made; must(function(__VA_ARGS__, &made)); made; })

typedef struct {
    const char *kind;
    fragmenta_pairs settings;
    const char *action;
    fragmenta_pairs options;
    const char *source, *output, *const *parts;
    size_t parts_len;
    const char *data;
    size_t len;
} Job;

// An action's result: a count or a size, fragments, or merged content.
typedef struct {
    size_t number;
    fragmenta_fragments *fragments;
    fragmenta_content *content;
} Done;

typedef struct {
    const uint64_t *offsets, *lengths;
    const char *data;
    size_t len;
} View;

typedef Done (*Action)(void);

static const Job *job;
static fragmenta_splitter *splitter;
// For the actions that start from fragments.
static fragmenta_fragments *given;
static size_t given_len;

static void must(fragmenta_status status) {
    if (status == FRAGMENTA_OK) return;
    fprintf(stderr, "%s\n", fragmenta_last_error()->text);
    exit(1);
}

static fragmenta_buffer input(void) { return fragmenta_borrow(job->data, job->len, NULL, NULL); }

static fragmenta_source *file(void) {
    return MADE(fragmenta_source, fragmenta_source_open, job->source, !fragmenta_pairs_get(job->options, "map"), NULL);
}

static fragmenta_source *memory(void) {
    fragmenta_content *bytes = MADE(fragmenta_content, fragmenta_content_new, input(), NULL);
    fragmenta_source *source = MADE(fragmenta_source, fragmenta_source_from_content, bytes);
    fragmenta_content_free(bytes);
    return source;
}

static fragmenta_stream *stream_of(fragmenta_source *source) {
    fragmenta_stream *stream = MADE(fragmenta_stream, fragmenta_stream_new, splitter, source);
    fragmenta_source_free(source);
    return stream;
}

static fragmenta_fragment *at(const fragmenta_fragments *fragments, size_t position) {
    return MADE(fragmenta_fragment, fragmenta_fragments_get, fragments, position);
}

// Frees the fragment.
static size_t take_length(fragmenta_fragment *fragment) {
    fragmenta_fragment_info info;
    must(fragmenta_fragment_describe(fragment, &info));
    fragmenta_fragment_free(fragment);
    return info.len;
}

static size_t total_length(const fragmenta_fragments *fragments) {
    size_t total = 0, len = fragmenta_fragments_len(fragments);
    for (size_t position = 0; position < len; position++) total += take_length(at(fragments, position));
    return total;
}

static Done visit(fragmenta_source *source, size_t (*measure)(const fragmenta_fragments *)) {
    Done done = {0};
    fragmenta_stream *stream = stream_of(source);
    for (fragmenta_fragments *many; (many = MADE(fragmenta_fragments, fragmenta_stream_next, stream));) {
        done.number += measure(many);
        fragmenta_fragments_free(many);
    }
    fragmenta_stream_free(stream);
    return done;
}

static Done do_stream(void) { return visit(memory(), fragmenta_fragments_len); }
static Done do_read(void) { return visit(file(), fragmenta_fragments_len); }
static Done do_iterate(void) { return visit(memory(), total_length); }

static Done do_split(void) {
    return (Done){.fragments = MADE(fragmenta_fragments, fragmenta_split_buffer, splitter, input())};
}

static Done do_feed(void) {
    Done done = {0};
    fragmenta_feeder *feeder = MADE(fragmenta_feeder, fragmenta_feeder_new, splitter, NULL);
    for (size_t fed = 0, len = 1; len > 0; fed += len) {
        len = job->len - fed < PIECE ? job->len - fed : PIECE;
        must(len ? fragmenta_feeder_feed(feeder, job->data + fed, len) : fragmenta_feeder_finish(feeder));
        for (fragmenta_fragments *many; (many = MADE(fragmenta_fragments, fragmenta_feeder_next, feeder));) {
            done.number += fragmenta_fragments_len(many);
            fragmenta_fragments_free(many);
        }
    }
    fragmenta_feeder_free(feeder);
    return done;
}

static Done do_plan(void) {
    fragmenta_range_source *source = MADE(fragmenta_range_source, fragmenta_range_source_open, job->source);
    fragmenta_plan *plan = MADE(fragmenta_plan, fragmenta_plan_new, splitter, source, 16 << 20);
    Done done = {.number = fragmenta_plan_len(plan)};
    fragmenta_plan_free(plan);
    fragmenta_range_source_free(source);
    return done;
}

static fragmenta_fragment *from_the_end(size_t position) { return at(given, given_len - 1 - position); }

static fragmenta_fragment *edited(size_t position) {
    fragmenta_fragment *fragment = at(given, position);
    fragmenta_fragment_info info;
    must(fragmenta_fragment_describe(fragment, &info));
    char *bytes = malloc(info.len), *end = bytes;
    for (int slice = 0; slice < FRAGMENTA_SLICES; slice++) {
        end = mempcpy(end, info.slices[slice].data, info.slices[slice].len);
    }
    char *year = memmem(bytes, info.len, "2024", 4);
    if (year) year[3] = '5';
    fragmenta_buffer buffer = fragmenta_borrow(bytes, info.len, bytes, free);
    fragmenta_fragment *changed = MADE(fragmenta_fragment, fragmenta_fragment_replace, fragment, buffer);
    fragmenta_fragment_free(fragment);
    return changed;
}

static Done merge_each(fragmenta_fragment *(*make)(size_t)) {
    fragmenta_fragment **each = malloc(given_len * sizeof *each);
    for (size_t position = 0; position < given_len; position++) each[position] = make(position);
    fragmenta_fragments *all =
        MADE(fragmenta_fragments, fragmenta_fragments_new, (const fragmenta_fragment *const *)each, given_len);
    for (size_t position = 0; position < given_len; position++) fragmenta_fragment_free(each[position]);
    free(each);
    fragmenta_merged *merged = MADE(fragmenta_merged, fragmenta_merge, all, NULL);
    Done done = {.content = MADE(fragmenta_content, fragmenta_merged_to_content, merged)};
    fragmenta_merged_free(merged);
    fragmenta_fragments_free(all);
    return done;
}

static Done do_restore(void) { return merge_each(from_the_end); }
static Done do_edit(void) { return merge_each(edited); }

// Frees the fragment.
static fragmenta_outcome *push(const fragmenta_merger *merger, fragmenta_fragment *fragment) {
    fragmenta_outcome *outcome = MADE(fragmenta_outcome, fragmenta_merger_push, merger, fragment);
    fragmenta_fragment_free(fragment);
    return outcome;
}

static Done do_defragment(void) {
    fragmenta_merger *merger = MADE(fragmenta_merger, fragmenta_defragmenter_new, NULL);
    fragmenta_outcome *outcome = NULL;
    for (size_t position = 0; !outcome; position++) outcome = push(merger, from_the_end(position));
    Done done = {.content = MADE(fragmenta_content, fragmenta_merged_to_content, outcome->merged)};
    fragmenta_outcome_free(outcome);
    fragmenta_merger_free(merger);
    return done;
}

// Frees the outcomes.
static size_t take_bins(fragmenta_outcome *first) {
    size_t total = 0, len;
    for (const fragmenta_outcome *bin = first; bin; bin = bin->next, total += len) {
        must(fragmenta_merged_len(bin->merged, &len));
    }
    fragmenta_outcome_free(first);
    return total;
}

static Done do_bin(void) {
    Done done = {0};
    fragmenta_merger *packer = MADE(fragmenta_merger, fragmenta_bin_packer_new, job->options, NULL, NULL, NULL);
    for (size_t position = 0; position < given_len; position++) {
        done.number += take_bins(push(packer, at(given, position)));
    }
    done.number += take_bins(MADE(fragmenta_outcome, fragmenta_merger_drain, packer));
    fragmenta_merger_free(packer);
    return done;
}

static Done do_pack(void) {
    Done done = {0};
    for (size_t position = 0; position < given_len; position++) {
        fragmenta_fragment *fragment = at(given, position);
        fragmenta_content *packed = MADE(fragmenta_content, fragmenta_fragment_pack, fragment);
        fragmenta_bytes bytes = fragmenta_content_bytes(packed);
        fragmenta_buffer buffer = fragmenta_borrow(bytes.data, bytes.len, NULL, NULL);
        done.number += take_length(MADE(fragmenta_fragment, fragmenta_fragment_unpack, buffer));
        fragmenta_content_free(packed);
        fragmenta_fragment_free(fragment);
    }
    return done;
}

static Done do_write(void) {
    fragmenta_stream *stream = stream_of(file());
    must(fragmenta_stream_write_folder(stream, job->output, job->options, NULL));
    fragmenta_stream_free(stream);
    return (Done){0};
}

static Done do_print(void) {
    fragmenta_stream *stream = stream_of(file());
    must(fragmenta_stream_print(stream, "lines", fragmenta_to_file(job->output, NULL), NULL));
    fragmenta_stream_free(stream);
    return (Done){0};
}

static Done do_extract(void) {
    fragmenta_source *source = file();
    must(fragmenta_extract(splitter, source, job->output, NULL, NULL));
    fragmenta_source_free(source);
    return (Done){0};
}

static Done do_partition(void) {
    fragmenta_source *source = file();
    must(fragmenta_partition_write(source, job->options, job->output, NULL, NULL));
    fragmenta_source_free(source);
    return (Done){0};
}

static Done do_merge(void) {
    must(fragmenta_folder_merge(job->source, job->options, fragmenta_to_file(job->output, NULL)));
    return (Done){0};
}

static Done do_join(void) {
    fragmenta_output output = fragmenta_to_file(job->output, NULL);
    must(fragmenta_pairs_get(job->options, "max_size")
             ? fragmenta_compact(job->parts, job->parts_len, job->options, job->output, NULL, NULL)
             : fragmenta_join_files(job->parts, job->parts_len, job->options, output, NULL));
    return (Done){0};
}

Action prepare(const Job *described) {
#define ACTION(name) if (strcmp(job->action, #name) == 0) return do_##name;
    job = described;
    ACTION(partition) ACTION(merge) ACTION(join)
    splitter = MADE(fragmenta_splitter, fragmenta_splitter_new, job->kind, job->settings);
    ACTION(split) ACTION(stream) ACTION(read) ACTION(iterate) ACTION(feed) ACTION(plan)
    ACTION(write) ACTION(print) ACTION(extract)
    given = do_split().fragments;
    given_len = fragmenta_fragments_len(given);
    ACTION(restore) ACTION(edit) ACTION(defragment) ACTION(bin) ACTION(pack)
    fprintf(stderr, "no action %s\n", job->action);
    exit(1);
}

View view(const Done *done) {
    fragmenta_bytes bytes = fragmenta_content_bytes(done->content);
    View view = {.data = bytes.data, .len = bytes.len};
    if (done->fragments) {
        must(fragmenta_fragments_offsets(done->fragments, &view.offsets));
        must(fragmenta_fragments_lengths(done->fragments, &view.lengths));
        view.len = fragmenta_fragments_len(done->fragments);
    }
    return view;
}

void release(Done *done) {
    fragmenta_fragments_free(done->fragments);
    fragmenta_content_free(done->content);
}
