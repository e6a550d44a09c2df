// Each part of the library, through the C++ wrapper and so through the C interface. It writes in the current folder.

#include "check.h"

#include <fcntl.h>
#include <fragmenta.hpp>
#include <fstream>
#include <sstream>
#include <sys/stat.h>
#include <unistd.h>

// The structs of Arrow's C data and stream interfaces, which a program takes from Arrow's own header.
struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    ArrowArray **children, *dictionary;
    void (*release)(ArrowArray *);
    void *private_data;
};

struct ArrowArrayStream {
    int (*get_schema)(ArrowArrayStream *, struct ArrowSchema *);
    int (*get_next)(ArrowArrayStream *, ArrowArray *);
    const char *(*get_last_error)(ArrowArrayStream *);
    void (*release)(ArrowArrayStream *);
    void *private_data;
};

using namespace fragmenta;
using Texts = std::vector<std::string>;

template <class Each> static Texts texts(Each &&fragments) {
    Texts all;
    for (const Fragment &fragment : fragments) all.push_back(fragment.to_string());
    return all;
}

static fragmenta_status status_of(const std::function<void()> &work) {
    try {
        work();
        return FRAGMENTA_OK;
    } catch (const Error &error) {
        return error.status;
    }
}

static std::string contents(const std::string &path) { return Content::open(path).to_string(); }
static std::string first(const Summary &summary, const char *name) { return summary.lower_bound(name)->second; }

static void edits_are_restored() {
    auto items = Splitter("json").split(Content(std::string(R"([1.10, "a\n", 3])"), {"", "set", {{"from", "x"}}}));
    Texts bodies;
    for (auto body : items.bodies()) bodies.emplace_back(body);
    EXPECT(bodies == texts(items) && items.offsets()[1] == 7 && items.lengths()[0] == 4 && items.slices().size() == 15);
    auto text = items[1];
    EXPECT(text.text() == "a\n" && text.identifier() == "set" && text.count() == 3u && text.format() == "json");
    EXPECT(text.attributes().at("from") == "x" && text.skip().is_skipped() && items.slice(2, 1)[0].body() == "3");
    auto merged = merge(std::vector{Fragment::unpack(items[0].pack().to_string()), text.skip(), items[2].replace("4")});
    EXPECT(merged.to_string() == "[1.10, 4]" && merged.size() == 9 && merged.fragments().size() == 3);
    EXPECT(merged.attributes().at("merge.count") == "3" && merged.slices()[0][0] == '[');
    EXPECT(join(items.slice(1, 2), {{"demarcator", std::string(1, '\0')}}).to_string() == std::string("\"a\\n\"\0"
                                                                                                      "3",
                                                                                                      7));
    EXPECT(status_of([&] { merge(items.slice(0, 2)); }) == FRAGMENTA_MERGE);
    merged.write("out.json");
    EXPECT(status_of([&] { merge(items).write("out.json"); }) != FRAGMENTA_OK && contents("out.json") == "[1.10, 4]");
    merge(items).write({"out.json", {{"replace", "true"}}});
    EXPECT(contents("out.json").size() == 16);
}

static void streams_read_from_anywhere() {
    Splitter lines("lines");
    std::ofstream("lines.txt") << "a\nb\nc";
    Texts expected{"a\n", "b\n", "c"};
    int descriptor = open("lines.txt", O_RDONLY);
    auto stream = lines.stream(Source::descriptor(descriptor));
    close(descriptor);
    EXPECT(texts(stream) == expected && stream.position() == 5 && first(stream.progress(), "position") == "5");
    auto text = std::make_shared<std::istringstream>("a\nb\nc");
    auto byte_by_byte = [text](char *buffer, size_t) { return size_t(text->read(buffer, 1).gcount()); };
    EXPECT(texts(lines.stream(Source::reader(byte_by_byte))) == expected);
    

    auto stopped = Stream(lines.split(Content::open("lines.txt")));
    ++stopped.begin();
    EXPECT(texts(*stopped.next()) == (Texts{"b\n", "c"}) && !stopped.next());

    auto feeder = lines.feeder();
    EXPECT(texts(feeder.feed("a\nb")) == Texts{"a\n"} && texts(feeder.feed("c").finish()) == Texts{"bc"});
    EXPECT(feeder.position() == 4 && feeder.progress().number("position") == 4);
    std::ostringstream printed;
    EXPECT(first(lines.stream(Source::open("lines.txt")).print(printed), "fragments") == "3");
    EXPECT(printed.str() == "a\nb\nc\n");
    auto large = Content(std::string(8 << 20, '\n'));
    EXPECT(status_of([&] { interruptible([] { return true; }, [&] { lines.split(large); }); }) ==
           FRAGMENTA_INTERRUPTED);
}

template <class T, class = void> constexpr bool has_bytes = false;
template <class T> constexpr bool has_bytes<T, std::void_t<decltype(std::declval<T>().bytes())>> = true;
static_assert(has_bytes<Content &> && has_bytes<const Content &> && !has_bytes<Content> && !has_bytes<const Content>);

static int number_thrown_by(const std::function<void()> &work) {
    try {
        work();
        return 0;
    } catch (int number) {
        return number;
    }
}

static void exceptions_of_callbacks_come_out_as_they_were_thrown() {
    Splitter lines("lines", {{"threads", "2"}});
    // After some megabytes, the reader is called on another thread.
    for (size_t limit : {0, 8 << 20}) {
        auto read = [limit, given = size_t(0)](char *buffer, size_t capacity) mutable {
            if (given >= limit) throw 7;
            given += capacity;
            std::fill_n(buffer, capacity, 'x');
            buffer[0] = '\n';
            return capacity;
        };
        EXPECT(number_thrown_by([&] { lines.stream(Source::reader(read)).dry_run(); }) == 7);
    }
    auto ranges = RangeSource::reader(100, "1", [](uint64_t, char *, size_t) { throw 8; });
    EXPECT(number_thrown_by([&] { lines.plan(ranges, 10); }) == 8);
    Splitter json("json", {}, [](std::string_view, uint64_t, const Error &) { throw 9; });
    EXPECT(number_thrown_by([&] { json.split(Content("{oops\n")); }) == 9);
}

static void bad_lines_are_handed_over() {
    std::string rejected;
    Splitter json("json", {}, [&](std::string_view line, uint64_t offset, const Error &error) {
        EXPECT(offset == 2 && error.status == FRAGMENTA_FORMAT);
        rejected = line;
    });
    EXPECT(texts(json.split(Content("1\n{oops\n2\n"))) == (Texts{"1", "2"}) && rejected.find("{oops") == 0);
    EXPECT(status_of([&] { json.split(Content(" \n{oops\n")); }) == FRAGMENTA_FORMAT);
}

static void ranges_add_up_to_the_split() {
    std::string text;
    for (int i = 0; i < 40000; i++) text += std::to_string(i) + "\n";
    std::ofstream("numbers.txt") << text;
    auto read = [&](uint64_t offset, char *buffer, size_t len) { text.copy(buffer, len, offset); };
    Splitter lines("lines");
    for (auto &source :
         {RangeSource::open("numbers.txt"), RangeSource(Content(text)), RangeSource::reader(text.size(), "1", read)}) {
        auto plan = lines.plan(source, 70000);
        std::vector<uint64_t> counts;
        for (auto range : plan) counts.push_back(lines.count_range(source, range.json));
        EXPECT(plan.size() > 1 && plan[0].needs_count);
        plan.number(counts);
        std::string joined;
        for (auto range : plan) {
            auto part = lines.split_range(source, range.json);
            EXPECT(part[0].to_string() == std::to_string(range.indexes.start) + "\n");
            for (auto body : part.bodies()) joined += body;
        }
        EXPECT(joined == text);
    }
}

static void workers_plan_together() {
    std::string text = "[0";
    for (int i = 1; i < 1000; i++) text += "," + std::to_string(i);
    Splitter json("json");
    RangeSource source(Content(text + "]"));
    auto planning = json.planning(source, 1000);
    EXPECT(status_of([&] { planning.finish(); }) != FRAGMENTA_OK);
    EXPECT(status_of([&] { planning.submit("junk"); }) == FRAGMENTA_FORMAT);
    for (auto tasks = planning.tasks(); !tasks.empty(); tasks = planning.tasks())
        for (auto &task : tasks) planning.submit(json.run_task(source, task));
    auto plan = planning.finish();
    int next = 0;
    for (auto range : plan)
        for (auto &item : texts(json.split_range(source, range.json))) EXPECT(item == std::to_string(next++));
    EXPECT(plan.size() == 4 && next == 1000);
}

static void the_defragmenter_hands_everything_back() {
    auto merger = Merger::defragmenter({{"demarcator", ","}, {"timeout", "60"}});
    EXPECT(merger.push(Fragment("2", "a", 1)).empty() &&
           merger.push(Fragment("2", "a", 1))[0].kind() == FRAGMENTA_RETRY);
    auto conflict = merger.push(Fragment("9", "a", 1))[0];
    EXPECT(conflict.kind() == FRAGMENTA_REJECTED && conflict.reason() == "conflict" &&
           conflict.fragments()[0].body() == "9");
    EXPECT(merger.push(Fragment("7", "a", 7)).empty() && merger.missing("a")->back().end == FRAGMENTA_UNKNOWN);
    auto last = Fragment::from_attributes(
        "1", {{"fragment.identifier", "a"}, {"fragment.index", "1"}, {"fragment.count", "2"}}, 1);
    auto done = merger.push(last)[0];
    EXPECT(done.merged()->to_string() == "1,2" && texts(done.strays()) == Texts{"7"} && !merger.missing("a"));

    EXPECT(merger.push_many(std::vector{Fragment("x", "b", 0, 3), Fragment("z", "b", 2), Fragment("y", "c", 0, 2)})
               .empty());
    EXPECT(merger.identifiers() == (Texts{"b", "c"}) && merger.expire().empty());
    auto partial = merger.evict()[0];
    EXPECT(partial.kind() == FRAGMENTA_PARTIAL && partial.count() == 3u && partial.missing()[0].start == 1);
    EXPECT(partial.join().to_string() == "x,z" && partial.attributes().at("eviction.reason") == partial.reason());
    EXPECT(merger.expire(std::chrono::minutes(2))[0].identifier() == "c" && merger.drain().empty());
    EXPECT(route("a", 1000) == 0xe6c632b61e964e1fu % 1000);
}

static void text_and_frames_are_split() {
    auto doubled = Splitter::text({{"max_size", "16"}}, [](std::string_view text) { return 2 * text.size(); });
    EXPECT(texts(doubled.split(Content("one two three"))) == (Texts{"one two ", "three"}));
    EXPECT(texts(Splitter("frames", {{"prefix", "u8"}}).split(Content("\2hi\3you"))) == (Texts{"hi", "you"}));
}

static void pieces_outlast_a_restart() {
    std::string large(5000, 'x');
    auto messages = Fragment(large, "a", 0, 1).detach().pack_within(1000);
    EXPECT(messages.size() == 6 && messages[0].size() == 1000);
    auto before = Merger::defragmenter(), after = Merger::defragmenter({{"max_sets", "1"}, {"max_bytes", "5kB"}});
    for (size_t at = 1; at < messages.size(); at++) EXPECT(before.push(Fragment::unpack(messages[at])).empty());
    auto checkpoint = before.checkpoint();
    EXPECT(after.resume(checkpoint.bytes()).empty() && after.held_bytes() == before.held_bytes());
    EXPECT(after.push(Fragment(large + "x", "b", 0, 2))[0].reason() == "too_large");
    EXPECT(after.push(Fragment::unpack(messages[0]))[0].merged()->to_string() == large && after.held_bytes() == 0);
}

static void bins_documents_and_files_fill() {
    auto packer = Merger::bin_packer({{"ending", "last"}}, [](const Fragment &one) { return one.body() == "."; });
    auto bins = packer.push_many(Splitter("segments", {{"size", "1"}}).split(Content("a.b.c")));
    EXPECT(bins.size() == 2 && bins[0].merged()->to_string() == "a." && bins[1].merged()->to_string() == "b.");
    EXPECT(packer.drain()[0].attributes().at("merge.reason") == "DRAINED");
    EXPECT(status_of([&] { packer.identifiers(); }) == FRAGMENTA_MISUSE);

    auto documents = Merger::document_merger({}, [](const Fragment &one) { return one.body() != "noise"; });
    auto derived = [](const char *text, const char *set, uint64_t index, uint64_t count) {
        return Fragment(text, set, index, count).with_attributes({{"container.id", "t"}});
    };
    EXPECT(documents
               .push_many(std::vector{Fragment(R"({"id":"t"})", "d", 0), derived("noise", "d", 1, 4),
                                      derived("hi", "d", 2, 4)})
               .empty());
    auto partial = documents.drain()[0];
    EXPECT(partial.kind() == FRAGMENTA_PARTIAL && partial.missing()[0].start == 3);
    EXPECT(partial.merged()->to_string() == R"({"id":"t","representations":[{"data":"hi"}]})");
    auto failed = documents.push(derived("lost", "e", 0, 1))[0];
    EXPECT(failed.kind() == FRAGMENTA_FAILED && failed.error() && texts(failed.fragments()) == Texts{"lost"});

    auto file = Merger::reassembler("whole.bin", 2);
    EXPECT(file.push(Fragment("c", "f", 1, 2)).empty() && file.missing()->at(0).end == 1);
    EXPECT(file.push(Fragment("ab", "f", 0))[0].kind() == FRAGMENTA_COMPLETE && contents("whole.bin") == "abc");
}

static void folders_and_archives_come_back() {
    std::ofstream("a.csv") << "k,v\nx,1\ny,2\n";
    std::ofstream("b.csv") << "k,v\nx,3\n";
    chmod("b.csv", 0600);
    EXPECT(first(Splitter("csv").stream(Source::open("a.csv")).write_folder("parts"), "fragments") == "2");
    EXPECT(texts(Stream::folder("parts")) == (Texts{"k,v\nx,1\n", "k,v\ny,2\n"}));
    merge_folder("parts", "back.csv");
    EXPECT(contents("back.csv") == contents("a.csv"));

    join_files({"a.csv", "b.csv"}, "all.csv", {{"format", "csv"}});
    struct stat joined;
    EXPECT(contents("all.csv") == "k,v\nx,1\ny,2\nx,3\n" && stat("all.csv", &joined) == 0 &&
           (joined.st_mode & 077) == 0);
    std::ostringstream array;
    join_sources({Content("[1]"), Content("2")}, array, {{"format", "json"}});
    EXPECT(array.str() == "[1,2]\n");
    EXPECT(first(compact({"a.csv", "b.csv"}, {{"format", "csv"}, {"max_size", "1kB"}}, "few"), "outputs") == "1");
    EXPECT(contents("few/part-000000.csv") == contents("all.csv"));

    Splitter archive("archive");
    join_files({"a.csv", "b.csv"}, "both.zip", {{"format", "zip"}, {"level", "1"}});
    archive.stream(Source::open("both.zip")).write_archive("both.tar", {{"format", "tar"}});
    EXPECT(first(archive.extract(Source::open("both.tar"), "tree"), "files") == "2");
    EXPECT(contents("tree/b.csv") == contents("b.csv"));

    EXPECT(attribute_file("table", "b.csv").at("table") == contents("b.csv"));
    EXPECT(attribute_file_named_by("table", "file", {{"file", "b.csv"}}, "tree").at("table") == contents("b.csv"));
    EXPECT(status_of([] { attribute_file_named_by("table", "file", {{"file", "../b.csv"}}, "tree"); }) != FRAGMENTA_OK);
}

static void records_are_grouped() {
    auto table = Content("k,v\nx,1\ny,2\nx,3\n", {"table.csv"});
    EXPECT(inspect(table).at("format") == "csv");
    EXPECT(inspect_all(table).at("json") == inspect(table).at("json"));
    auto [groups, summary] = partition(table, {{"by", "key=/k"}, {"from", "csv"}});
    EXPECT(texts(groups) == (Texts{"k,v\nx,1\nx,3\n", "k,v\ny,2\n"}) && groups[1].attributes().at("key") == "y");
    EXPECT(summary.number("records_out") == 3 && status_of([all = summary] { all.number("text"); }) == FRAGMENTA_MISUSE);
    auto written = partition_write(table, {{"by", "key=/k"}, {"from", "csv"}}, "hive");
    EXPECT(contents("hive/" + first(written, "file")) == texts(groups)[0] && first(written, "file.key") == "x");
    EXPECT(partition_append(table, {{"by", "key=/k"}, {"from", "csv"}, {"prefix", "more"}}, "hive").count("file") == 2);
    auto picked = partition_write(table, {{"by", "k=/k"}, {"select", "v"}, {"where", "/v > 1"}, {"name", "{k}.csv"}}, "named");
    EXPECT(contents("named/x.csv") == "v\n3\n" && picked.number("left_out") == 1);

    std::ostringstream lines;
    EXPECT(convert(Content(std::string("k,v\na,1\n")), lines).find("records_out")->second == "1");
    EXPECT(lines.str() == "{\"k\":\"a\",\"v\":\"1\"}\n");
    EXPECT(convert(table, "table.parquet", {{"from", "csv"}}).find("format")->second == "parquet");

    ArrowArrayStream stream;
    ArrowArray batch;
    records(Content(std::string("k,v\na,7\nb,8\n")), &stream);
    EXPECT(stream.get_next(&stream, &batch) == 0 && batch.length == 2 && batch.n_children == 2);
    EXPECT(static_cast<const int64_t *>(batch.children[1]->buffers[1])[1] == 8);
    batch.release(&batch);
    EXPECT(stream.get_next(&stream, &batch) == 0 && !batch.release);
    stream.release(&stream);
}

static void sources_are_mapped_and_restored() {
    auto source = [](const char *text) { return Source(Content(std::string(text))); };
    Splitter json("json", {{"restorable", "true"}});
    std::ostringstream doubled, without_second;
    auto summary = json.map(source("[1, 2]"), doubled, [](const Fragment &item) { return item.to_string() + "0"; });
    EXPECT(doubled.str() == "[10, 20]" && summary.number("edited") == 2);
    json.map(source("[1, 2]"), without_second, [](const Fragment &item) { return item.index() ? item.skip() : item; });
    EXPECT(without_second.str() == "[1]");
    EXPECT(status_of([&] { json.map(source("[1]"), "mapped", [](const Fragment &) { return "{"; }); }) == FRAGMENTA_MERGE);
    EXPECT(access("mapped", F_OK) != 0);

    auto rows = Splitter("csv").split(Content(std::string("n\nx\ny\n")));
    Restorer restorer("restored");
    restorer.push(rows[1].replace_body(std::string("z")));
    EXPECT(restorer.waiting() == 1 && status_of([&] { restorer.push(rows[1]); }) == FRAGMENTA_MERGE);
    restorer.push(rows[0]);
    restorer.finish();
    EXPECT(contents("restored") == "n\nx\nz\n");

    std::ostringstream whole;
    auto none = json.stream(source("[ ]"));
    EXPECT(texts(none).empty());
    Restorer{whole}.finish(none);
    EXPECT(whole.str() == "[ ]");
}

int main() {
    sources_are_mapped_and_restored();
    edits_are_restored();
    streams_read_from_anywhere();
    exceptions_of_callbacks_come_out_as_they_were_thrown();
    bad_lines_are_handed_over();
    ranges_add_up_to_the_split();
    workers_plan_together();
    the_defragmenter_hands_everything_back();
    text_and_frames_are_split();
    pieces_outlast_a_restart();
    bins_documents_and_files_fill();
    folders_and_archives_come_back();
    records_are_grouped();
}
