// The actions, through the C interface. `c.rs` times them.

#define _GNU_SOURCE
#include <fragmenta.h>
#include <stdio.h>
#include <stdlib.h>

#define PIECE (64 << 10)
// The size of a plan's ranges.
#define BLOCK (16 << 20)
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

// Laid out as Arrow's C data and stream interfaces prescribe.
typedef struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    void *buffers, *children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
} ArrowArray;

struct ArrowArrayStream {
    void *get_schema;
    int (*get_next)(ArrowArrayStream *, ArrowArray *);
    const char *(*get_last_error)(ArrowArrayStream *);
    void (*release)(ArrowArrayStream *);
    void *private_data;
};

static const Job *job;
static fragmenta_splitter *splitter;
// For the actions that start from fragments.
static fragmenta_fragments *given;
static size_t given_len;
// For `checkpoint`: it has all of the given fragments but the first.
static fragmenta_merger *open_merger;
// For `documents`: two for each given fragment.
static fragmenta_fragment **captioned;
// What `records` has read. They are held until `release`, as a table holds them.
static ArrowArray *batches;
static size_t batches_len;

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
    fragmenta_plan *plan = MADE(fragmenta_plan, fragmenta_plan_new, splitter, source, BLOCK);
    Done done = {.number = fragmenta_plan_len(plan)};
    fragmenta_plan_free(plan);
    fragmenta_range_source_free(source);
    return done;
}

static Done do_planning(void) {
    fragmenta_range_source *source = MADE(fragmenta_range_source, fragmenta_range_source_open, job->source);
    fragmenta_planning *planning = MADE(fragmenta_planning, fragmenta_planning_new, splitter, source, BLOCK);
    for (size_t tasks; must(fragmenta_planning_round(planning, &tasks)), tasks > 0;) {
        for (size_t position = 0; position < tasks; position++) {
            fragmenta_bytes task;
            must(fragmenta_planning_task(planning, position, &task));
            fragmenta_content *summary =
                MADE(fragmenta_content, fragmenta_run_task, splitter, source, task.data, task.len);
            fragmenta_bytes bytes = fragmenta_content_bytes(summary);
            must(fragmenta_planning_submit(planning, bytes.data, bytes.len));
            fragmenta_content_free(summary);
        }
    }
    fragmenta_plan *plan = MADE(fragmenta_plan, fragmenta_planning_finish, planning);
    Done done = {.number = fragmenta_plan_len(plan)};
    fragmenta_plan_free(plan);
    fragmenta_planning_free(planning);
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

// Pushes the given fragments in reverse, from this position, and frees the merger.
static Done complete(fragmenta_merger *merger, size_t position) {
    fragmenta_outcome *outcome = NULL;
    while (!outcome) outcome = push(merger, at(given, position--));
    Done done = {0};
    if (outcome->merged) done.content = MADE(fragmenta_content, fragmenta_merged_to_content, outcome->merged);
    fragmenta_outcome_free(outcome);
    fragmenta_merger_free(merger);
    return done;
}

static Done do_defragment(void) {
    return complete(MADE(fragmenta_merger, fragmenta_defragmenter_new, NULL), given_len - 1);
}

static Done do_reassemble(void) {
    return complete(MADE(fragmenta_merger, fragmenta_reassembler_new, job->output, 0, NULL), given_len - 1);
}

static void prepare_checkpoint(void) {
    open_merger = MADE(fragmenta_merger, fragmenta_defragmenter_new, NULL);
    for (size_t position = 1; position < given_len; position++) push(open_merger, at(given, position));
}

static void free_content(void *content) { fragmenta_content_free(content); }

static Done do_checkpoint(void) {
    fragmenta_merger *merger = MADE(fragmenta_merger, fragmenta_defragmenter_new, NULL);
    fragmenta_content *checkpoint = MADE(fragmenta_content, fragmenta_merger_checkpoint, open_merger);
    fragmenta_bytes bytes = fragmenta_content_bytes(checkpoint);
    fragmenta_buffer buffer = fragmenta_borrow(bytes.data, bytes.len, checkpoint, free_content);
    fragmenta_outcome_free(MADE(fragmenta_outcome, fragmenta_merger_resume, merger, buffer));
    return complete(merger, 0);
}

// Pushes each pair of fragments in reverse, so that every other one has to wait.
static Done do_restorer(void) {
    fragmenta_restorer *restorer =
        MADE(fragmenta_restorer, fragmenta_restorer_new, fragmenta_to_file(job->output, NULL));
    for (size_t position = 0; position < given_len; position++) {
        fragmenta_fragment *fragment = at(given, (position ^ 1) < given_len ? position ^ 1 : position);
        must(fragmenta_restorer_push(restorer, fragment));
        fragmenta_fragment_free(fragment);
    }
    must(fragmenta_restorer_finish(restorer, NULL));
    fragmenta_restorer_free(restorer);
    return (Done){0};
}

// Frees the outcomes.
static size_t take_merged(fragmenta_outcome *first) {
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
        done.number += take_merged(push(packer, at(given, position)));
    }
    done.number += take_merged(MADE(fragmenta_outcome, fragmenta_merger_drain, packer));
    fragmenta_merger_free(packer);
    return done;
}

// Makes a set of each record, which starts `{"id":7,`: the record itself, and a caption for it.
static void prepare_documents(void) {
    captioned = malloc(2 * given_len * sizeof *captioned);
    for (size_t position = 0; position < given_len; position++) {
        fragmenta_bytes body;
        must(fragmenta_fragments_bodies(given, position, 1, &body));
        char name[24];
        snprintf(name, sizeof name, "%zu", position);
        const char *id = (const char *)body.data + 6;
        char *id_text = strndup(id, strchr(id, ',') - id);
        fragmenta_pair attributes[] = {{"container.id", id_text, strlen(id_text)}, {0}};
        fragmenta_buffer record = fragmenta_borrow(body.data, body.len, NULL, NULL), text = fragmenta_copy("A heron", 7);
        fragmenta_fragment *caption = MADE(fragmenta_fragment, fragmenta_fragment_new, text, name, 1, FRAGMENTA_UNKNOWN);
        captioned[2 * position] = MADE(fragmenta_fragment, fragmenta_fragment_new, record, name, 0, 2);
        captioned[2 * position + 1] = MADE(fragmenta_fragment, fragmenta_fragment_with_attributes, caption, attributes);
        fragmenta_fragment_free(caption);
        free(id_text);
    }
}

static Done do_documents(void) {
    Done done = {0};
    fragmenta_merger *merger = MADE(fragmenta_merger, fragmenta_document_merger_new, NULL, NULL, NULL, NULL);
    for (size_t position = 0; position < 2 * given_len; position++) {
        done.number += take_merged(MADE(fragmenta_outcome, fragmenta_merger_push, merger, captioned[position]));
    }
    fragmenta_merger_free(merger);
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

static Done do_convert(void) {
    fragmenta_source *source = file();
    must(fragmenta_convert(&source, 1, job->options, fragmenta_to_file(job->output, NULL), NULL));
    fragmenta_source_free(source);
    return (Done){0};
}

static Done do_records(void) {
    Done done = {0};
    fragmenta_source *source = file();
    ArrowArrayStream stream;
    must(fragmenta_records(&source, 1, job->options, &stream));
    for (ArrowArray batch; stream.get_next(&stream, &batch) == 0 && batch.release; done.number += batch.length) {
        batches = realloc(batches, (batches_len + 1) * sizeof *batches);
        batches[batches_len++] = batch;
    }
    stream.release(&stream);
    fragmenta_source_free(source);
    return done;
}

static int set_text(void *text, const fragmenta_fragment *fragment, fragmenta_change *change) {
    (void)fragment;
    must(fragmenta_change_replace(change, fragmenta_borrow(text, strlen(text), NULL, NULL)));
    return 0;
}

static Done do_map(void) {
    fragmenta_source *source = file();
    void *text = (void *)fragmenta_pairs_get(job->options, "set");
    must(fragmenta_map(splitter, source, fragmenta_to_file(job->output, NULL), set_text, text, NULL));
    fragmenta_source_free(source);
    return (Done){0};
}

static Done do_inspect(void) {
    fragmenta_source *source = file();
    fragmenta_owned_pairs report;
    must((fragmenta_pairs_get(job->options, "all") ? fragmenta_inspect_all : fragmenta_inspect)(source, &report));
    const char *text = fragmenta_pairs_get(report, "text");
    Done done = {.content = MADE(fragmenta_content, fragmenta_content_new, fragmenta_copy(text, strlen(text)), NULL)};
    fragmenta_pairs_free(report);
    fragmenta_source_free(source);
    return done;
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
    ACTION(partition) ACTION(convert) ACTION(records) ACTION(inspect) ACTION(merge) ACTION(join)
    splitter = MADE(fragmenta_splitter, fragmenta_splitter_new, job->kind, job->settings);
    ACTION(split) ACTION(stream) ACTION(read) ACTION(iterate) ACTION(feed) ACTION(plan)
    ACTION(planning) ACTION(map) ACTION(write) ACTION(print) ACTION(extract)
    given = do_split().fragments;
    given_len = fragmenta_fragments_len(given);
    ACTION(restore) ACTION(edit) ACTION(defragment) ACTION(bin) ACTION(pack) ACTION(restorer) ACTION(reassemble)
    if (strcmp(job->action, "checkpoint") == 0) prepare_checkpoint();
    if (strcmp(job->action, "documents") == 0) prepare_documents();
    ACTION(checkpoint) ACTION(documents)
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
    for (; batches_len > 0; batches_len--) batches[batches_len - 1].release(&batches[batches_len - 1]);
}
