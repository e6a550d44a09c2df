// fragmenta for C++17: handles that free themselves, bytes as string_view, and errors as exceptions.
//
// Each call does what its namesake in fragmenta.h does. Copies of an object share one handle. A string_view lives as
// long as the object that gave it. An exception that leaves a callback is thrown again by the call that ran it.

#ifndef FRAGMENTA_HPP
#define FRAGMENTA_HPP

#include "fragmenta.h"

#include <array>
#include <cerrno>
#include <chrono>
#include <exception>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace fragmenta {

// An option may come many times, and its values keep their order.
using Options = std::vector<std::pair<std::string, std::string>>;
using Attributes = std::map<std::string, std::string>;
using Range = fragmenta_range;

class Error : public std::runtime_error {
public:
    explicit Error(const fragmenta_error &error)
        : std::runtime_error(error.text), status(error.status), os_error(error.os_error), message(error.message),
          hint(error.hint ? error.hint : ""), path(error.path ? error.path : ""),
          option(error.option ? error.option : ""), offset(error.offset), line(error.line), column(error.column) {}

    fragmenta_status status;
    int os_error;
    std::string message, hint, path, option;
    uint64_t offset, line, column;
};

namespace detail {

// Carries exceptions from callbacks, which may run on the library's threads, to the call that then fails. A callback
// returns the exception's ticket in place of an errno, and the ticket comes back as the error's os_error.
class Exceptions {
public:
    static Exceptions &all() {
        // Never destroyed, since a thread that reads ahead may outlive main.
        static auto *exceptions = new Exceptions;
        return *exceptions;
    }
    int put(std::exception_ptr exception) {
        std::lock_guard<std::mutex> lock(mutex_);
        int ticket = first_ticket + static_cast<int>(issued_++ % first_ticket);
        slots_[ticket % slots_.size()] = {ticket, std::move(exception)};
        return ticket;
    }
    std::exception_ptr take(int ticket) {
        std::lock_guard<std::mutex> lock(mutex_);
        auto &slot = slots_[static_cast<size_t>(ticket) % slots_.size()];
        return slot.first == ticket ? std::exchange(slot.second, nullptr) : nullptr;
    }

private:
    // Far above every errno.
    static constexpr int first_ticket = 1 << 24;
    std::mutex mutex_;
    unsigned issued_ = 0;
    // A stream may be freed before it meets its exception, so the slots are used again in turn.
    std::array<std::pair<int, std::exception_ptr>, 1024> slots_{};
};

inline void check(fragmenta_status status) {
    if (status == FRAGMENTA_OK) return;
    const fragmenta_error *error = fragmenta_last_error();
    if (!error) throw std::runtime_error("fragmenta failed on a thread that is ending");
    if (auto thrown = Exceptions::all().take(error->os_error)) std::rethrow_exception(thrown);
    throw Error(*error);
}

inline std::string_view view(fragmenta_bytes bytes) { return {bytes.data, bytes.len}; }

// Text for C, which a NUL within it would cut short.
inline const char *text(const std::string &text) {
    if (text.find('\0') != std::string::npos) throw std::invalid_argument("a name or a path holds a NUL");
    return text.c_str();
}

// Calls a function whose last parameter is its result.
template <class T, class Function, class... Arguments> T get(Function function, Arguments &&...arguments) {
    T out{};
    check(function(std::forward<Arguments>(arguments)..., &out));
    return out;
}

template <class T, void (*free)(T *)> class Handle {
public:
    // Takes a handle of the C interface over.
    explicit Handle(T *raw) : raw_(raw, free) {}
    // Refers to a handle that `owner` holds.
    Handle(const std::shared_ptr<void> &owner, const T *part) : raw_(owner, const_cast<T *>(part)) {}
    T *raw() const { return raw_.get(); }

protected:
    template <class Function, class... Arguments> static T *make(Function function, Arguments &&...arguments) {
        return get<T *>(function, std::forward<Arguments>(arguments)...);
    }

private:
    std::shared_ptr<T> raw_;
};

// Lends a container of pairs to C.
class Pairs {
public:
    template <class Container> explicit Pairs(const Container &pairs) {
        for (const auto &[name, value] : pairs) list_.push_back({text(name), value.data(), value.size()});
        list_.push_back({nullptr, nullptr, 0});
    }
    operator fragmenta_pairs() const { return list_.data(); }

private:
    std::vector<fragmenta_pair> list_;
};

} // namespace detail

// What a call did. A name may come many times, and its values keep their order.
struct Summary : std::multimap<std::string, std::string> {
    // A count, a size or a position, such as "fragments".
    uint64_t number(const std::string &name) const {
        return detail::get<uint64_t>(fragmenta_pairs_number, detail::Pairs(*this), detail::text(name));
    }
};

namespace detail {

template <class Map> Map take(fragmenta_owned_pairs pairs) {
    std::unique_ptr<fragmenta_pair, decltype(&fragmenta_pairs_free)> owner(pairs, fragmenta_pairs_free);
    Map map;
    for (; pairs->name; ++pairs) map.emplace(pairs->name, std::string(pairs->value, pairs->len));
    return map;
}

template <class... Arguments> Attributes attributes(Arguments &&...call) {
    return take<Attributes>(get<fragmenta_owned_pairs>(std::forward<Arguments>(call)...));
}

template <class... Arguments> Summary summary(Arguments &&...call) {
    return take<Summary>(get<fragmenta_owned_pairs>(std::forward<Arguments>(call)...));
}

// A callback's context. The C call takes it over when its arguments have all been worked out.
template <class T> class Context {
public:
    explicit Context(T value) : value_(std::make_unique<T>(std::move(value))) {}
    operator void *() { return value_.release(); }
    static T &of(void *context) { return *static_cast<T *>(context); }
    static void release(void *context) { delete static_cast<T *>(context); }

private:
    std::unique_ptr<T> value_;
};

// Runs a callback's work, and keeps any exception from crossing into C. The result is the callback's errno.
template <class Work> int run_callback(Work work) noexcept {
    try {
        work();
        return 0;
    } catch (...) {
        return Exceptions::all().put(std::current_exception());
    }
}

inline std::vector<fragmenta_text> texts(const std::vector<std::string> &all) {
    std::vector<fragmenta_text> texts;
    for (const auto &one : all) texts.push_back(text(one));
    return texts;
}

// Iterates over anything with an operator[] that gives values.
template <class List, class Value> class IndexIterator {
public:
    using iterator_category = std::input_iterator_tag;
    using iterator_concept = std::forward_iterator_tag;
    using value_type = Value;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = Value;

    IndexIterator() = default;
    IndexIterator(const List *list, size_t position) : list_(list), position_(position) {}
    Value operator*() const { return (*list_)[position_]; }
    IndexIterator &operator++() {
        ++position_;
        return *this;
    }
    IndexIterator operator++(int) { return {list_, position_++}; }
    bool operator==(const IndexIterator &other) const { return position_ == other.position_; }
    bool operator!=(const IndexIterator &other) const { return position_ != other.position_; }

private:
    const List *list_ = nullptr;
    size_t position_ = 0;
};

} // namespace detail

// What input is called, and what its fragments inherit. Empty members are not set.
struct Label {
    std::string name{}, identifier{};
    Attributes attributes{};
};

namespace detail {

class LabelArgument {
public:
    explicit LabelArgument(const Label &label)
        : attributes_(label.attributes), raw_{given(label.name), given(label.identifier), attributes_} {}
    LabelArgument(const LabelArgument &) = delete;
    operator const fragmenta_label *() const { return &raw_; }

private:
    static const char *given(const std::string &value) { return value.empty() ? nullptr : text(value); }
    Pairs attributes_;
    fragmenta_label raw_;
};

} // namespace detail

// Bytes that the library keeps: a copy of a view, a string that is moved in, or borrowed bytes. It serves one call.
class Buffer {
public:
    Buffer(std::string_view bytes) : bytes_(bytes) {}
    Buffer(const char *text) : bytes_(text) {}
    Buffer(const std::string &bytes) : bytes_(bytes) {}
    Buffer(std::string &&bytes) {
        auto owner = std::make_shared<std::string>(std::move(bytes));
        *this = borrow(*owner, owner);
    }
    // The bytes must not change while `owner` lives or, without one, while anything made from them does.
    static Buffer borrow(std::string_view bytes, std::shared_ptr<const void> owner = nullptr) {
        Buffer buffer(bytes);
        buffer.is_borrowed_ = true;
        if (owner) buffer.owner_.emplace(std::move(owner));
        return buffer;
    }
    operator fragmenta_buffer() {
        if (!is_borrowed_) return fragmenta_copy(bytes_.data(), bytes_.size());
        if (!owner_) return fragmenta_borrow(bytes_.data(), bytes_.size(), nullptr, nullptr);
        return fragmenta_borrow(bytes_.data(), bytes_.size(), *owner_, Owner::release);
    }

private:
    using Owner = detail::Context<std::shared_ptr<const void>>;
    std::string_view bytes_;
    bool is_borrowed_ = false;
    std::optional<Owner> owner_;
};

// Where a call writes: a file that appears whole or not at all, a stream, or a descriptor.
class Output {
public:
    Output(const std::string &path, Options options = {}) : path_(detail::text(path)), options_(std::move(options)) {}
    Output(const char *path) : path_(path) {}
    Output(std::ostream &stream) : stream_(&stream) {}
    explicit Output(int descriptor) : descriptor_(descriptor) {}
    Output(const Output &) = delete;
    operator fragmenta_output() const {
        if (stream_) return fragmenta_to_callback(write, stream_);
        return descriptor_ ? fragmenta_to_descriptor(*descriptor_) : fragmenta_to_file(path_.c_str(), pairs_);
    }

private:
    static int write(void *context, const char *data, size_t len) noexcept {
        auto &stream = *static_cast<std::ostream *>(context);
        int failed = detail::run_callback([&] { stream.write(data, static_cast<std::streamsize>(len)); });
        return failed ? failed : stream ? 0 : EIO;
    }
    std::string path_;
    Options options_;
    detail::Pairs pairs_{options_};
    std::ostream *stream_ = nullptr;
    std::optional<int> descriptor_;
};

class Content : public detail::Handle<fragmenta_content, fragmenta_content_free> {
public:
    using Handle::Handle;
    explicit Content(Buffer bytes, const Label &label = {})
        : Handle(make(fragmenta_content_new, bytes, detail::LabelArgument(label))) {}
    static Content open(const std::string &path, const Label &label = {}, bool map = true) {
        return Content(make(fragmenta_content_open, detail::text(path), map, detail::LabelArgument(label)));
    }
    std::string_view bytes() const & { return detail::view(fragmenta_content_bytes(raw())); }
    // The view would outlive its bytes. Keep the Content in a variable, or take a copy with to_string().
    std::string_view bytes() const && = delete;
    std::string to_string() const { return std::string(bytes()); }
};

// Input of any size, which the first call that reads it uses up.
class Source : public detail::Handle<fragmenta_source, fragmenta_source_free> {
public:
    // Fills some of a buffer and says how much: 0 at the end. It must own what it reads from.
    using Read = std::function<size_t(char *buffer, size_t capacity)>;

    using Handle::Handle;
    Source(const Content &content) : Handle(make(fragmenta_source_from_content, content.raw())) {}
    static Source open(const std::string &path, const Label &label = {}, bool map = true) {
        return Source(make(fragmenta_source_open, detail::text(path), map, detail::LabelArgument(label)));
    }
    static Source descriptor(int descriptor, const Label &label = {}) {
        return Source(make(fragmenta_source_from_descriptor, descriptor, detail::LabelArgument(label)));
    }
    static Source reader(Read read, const Label &label = {}) {
        using Context = detail::Context<Read>;
        auto call = [](void *context, char *buffer, size_t capacity, size_t *len) {
            return detail::run_callback([&] { *len = Context::of(context)(buffer, capacity); });
        };
        return Source(make(fragmenta_source_from_callback, +call, Context(std::move(read)), Context::release,
                           detail::LabelArgument(label)));
    }
};

class Fragment : public detail::Handle<fragmenta_fragment, fragmenta_fragment_free> {
public:
    using Handle::Handle;
    Fragment(Buffer body, const std::string &identifier, uint64_t index, std::optional<uint64_t> count = std::nullopt)
        : Handle(
              make(fragmenta_fragment_new, body, detail::text(identifier), index, count.value_or(FRAGMENTA_UNKNOWN))) {}
    static Fragment from_attributes(Buffer body, const Attributes &attributes, uint64_t first_index = 0) {
        return Fragment(make(fragmenta_fragment_from_attributes, body, detail::Pairs(attributes), first_index));
    }
    static Fragment unpack(Buffer packed) { return Fragment(make(fragmenta_fragment_unpack, packed)); }

    std::string_view identifier() const { return detail::view(info().identifier); }
    uint64_t index() const { return info().index; }
    std::optional<uint64_t> count() const {
        uint64_t count = info().count;
        return count == FRAGMENTA_UNKNOWN ? std::nullopt : std::optional(count);
    }
    uint64_t offset() const { return info().offset; }
    size_t size() const { return info().len; }
    std::string_view format() const { return detail::view(info().format); }
    bool is_skipped() const { return info().is_skipped; }
    std::string_view body() const { return detail::view(info().body); }
    std::array<std::string_view, FRAGMENTA_SLICES> slices() const {
        auto described = info();
        std::array<std::string_view, FRAGMENTA_SLICES> slices;
        for (size_t i = 0; i < slices.size(); ++i) slices[i] = detail::view(described.slices[i]);
        return slices;
    }
    Attributes attributes() const { return detail::attributes(fragmenta_fragment_attributes, raw()); }
    Content to_content() const { return content(fragmenta_fragment_to_content); }
    std::string to_string() const { return to_content().to_string(); }
    std::string text() const { return content(fragmenta_fragment_text).to_string(); }
    Content pack() const { return content(fragmenta_fragment_pack); }
    std::vector<std::string> pack_within(size_t limit) const {
        std::vector<std::string> messages;
        fragmenta_write_fn keep = [](void *list, const char *data, size_t length) noexcept {
            static_cast<std::vector<std::string> *>(list)->emplace_back(data, length);
            return 0;
        };
        detail::check(fragmenta_fragment_pack_within(raw(), limit, keep, &messages));
        return messages;
    }
    [[nodiscard]] Fragment detach() const { return Fragment(make(fragmenta_fragment_detach, raw())); }

    [[nodiscard]] Fragment with_attributes(const Attributes &attributes) const {
        return Fragment(make(fragmenta_fragment_with_attributes, raw(), detail::Pairs(attributes)));
    }
    [[nodiscard]] Fragment replace(Buffer bytes) const {
        return Fragment(make(fragmenta_fragment_replace, raw(), bytes));
    }
    [[nodiscard]] Fragment replace_body(Buffer body) const {
        return Fragment(make(fragmenta_fragment_replace_body, raw(), body));
    }
    [[nodiscard]] Fragment skip() const { return Fragment(make(fragmenta_fragment_skip, raw())); }

private:
    fragmenta_fragment_info info() const {
        return detail::get<fragmenta_fragment_info>(fragmenta_fragment_describe, raw());
    }
    template <class Function> Content content(Function function) const {
        return Content(detail::get<fragmenta_content *>(function, raw()));
    }
};

// A range of string_view, which keeps what it points into alive.
class Views {
public:
    using iterator = detail::IndexIterator<Views, std::string_view>;

    Views(std::shared_ptr<const void> owner, const fragmenta_bytes *first, size_t size)
        : owner_(std::move(owner)), first_(first), size_(size) {}
    size_t size() const { return size_; }
    std::string_view operator[](size_t position) const { return detail::view(first_[position]); }
    iterator begin() const { return {this, 0}; }
    iterator end() const { return {this, size_}; }

private:
    std::shared_ptr<const void> owner_;
    const fragmenta_bytes *first_;
    size_t size_;
};

// A range of Fragment. Its bodies() cost much less than a Fragment each.
class Fragments : public detail::Handle<fragmenta_fragments, fragmenta_fragments_free> {
public:
    using iterator = detail::IndexIterator<Fragments, Fragment>;

    using Handle::Handle;
    Fragments(const std::vector<Fragment> &each) : Handle(gather(each)) {}
    size_t size() const { return fragmenta_fragments_len(raw()); }
    bool empty() const { return size() == 0; }
    Fragment operator[](size_t position) const {
        return Fragment(detail::get<fragmenta_fragment *>(fragmenta_fragments_get, raw(), position));
    }
    iterator begin() const { return {this, 0}; }
    iterator end() const { return {this, size()}; }
    Fragments slice(size_t first, size_t size) const {
        return Fragments(make(fragmenta_fragments_slice, raw(), first, size));
    }
    const uint64_t *offsets() const { return detail::get<const uint64_t *>(fragmenta_fragments_offsets, raw()); }
    const uint64_t *lengths() const { return detail::get<const uint64_t *>(fragmenta_fragments_lengths, raw()); }
    Views bodies() const { return views(fragmenta_fragments_bodies, 1); }
    // FRAGMENTA_SLICES for each whole fragment.
    Views slices() const { return views(fragmenta_fragments_slices, FRAGMENTA_SLICES); }

private:
    static fragmenta_fragments *gather(const std::vector<Fragment> &each) {
        std::vector<const fragmenta_fragment *> raws;
        for (const auto &fragment : each) raws.push_back(fragment.raw());
        return make(fragmenta_fragments_new, raws.data(), raws.size());
    }
    template <class Function> Views views(Function fill, size_t each) const {
        auto held = std::make_shared<std::pair<Handle, std::vector<fragmenta_bytes>>>(*this, size() * each);
        detail::check(fill(raw(), 0, size(), held->second.data()));
        return {held, held->second.data(), held->second.size()};
    }
};

namespace detail {

inline std::optional<Fragments> some(fragmenta_fragments *raw) {
    return raw ? std::optional(Fragments(raw)) : std::nullopt;
}

// Iterates once over each fragment that a stream or a feeder gives.
template <class FragmentQueue> class StreamIterator {
public:
    using iterator_category = std::input_iterator_tag;
    using value_type = Fragment;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = Fragment;

    StreamIterator() = default;
    explicit StreamIterator(FragmentQueue *queue) : queue_(queue) { queue_->refill(); }
    Fragment operator*() const { return (*queue_->rest_)[queue_->position_]; }
    StreamIterator &operator++() {
        ++queue_->position_;
        queue_->refill();
        return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(const StreamIterator &other) const { return is_end() == other.is_end(); }
    bool operator!=(const StreamIterator &other) const { return !(*this == other); }

private:
    bool is_end() const { return !queue_ || !queue_->rest_; }
    FragmentQueue *queue_ = nullptr;
};

// What streams and feeders share. A loop that is left early loses nothing: the next starts at the same fragment.
template <class T, void (*free)(T *), fragmenta_status (*pull)(T *, fragmenta_fragments **)>
class FragmentQueue : public Handle<T, free> {
public:
    explicit FragmentQueue(T *raw) : Handle<T, free>(raw) {}
    FragmentQueue(FragmentQueue &&) = default;
    FragmentQueue &operator=(FragmentQueue &&) = default;

    // Many fragments at once, which costs less than a loop over each.
    std::optional<Fragments> next() {
        refill();
        auto rest = std::exchange(rest_, std::nullopt);
        return rest && position_ ? rest->slice(position_, rest->size() - position_) : rest;
    }
    StreamIterator<FragmentQueue> begin() { return StreamIterator<FragmentQueue>(this); }
    StreamIterator<FragmentQueue> end() { return {}; }

protected:
    // The handle, for a call that takes all the fragments that are left.
    T *whole() const {
        if (rest_) throw std::logic_error("a loop over the stream has stopped halfway");
        return this->raw();
    }

private:
    friend StreamIterator<FragmentQueue>;
    void refill() {
        if (rest_ && position_ < rest_->size()) return;
        rest_.reset();
        position_ = 0;
        rest_ = some(get<fragmenta_fragments *>(pull, this->raw()));
    }
    std::optional<Fragments> rest_;
    size_t position_ = 0;
};

} // namespace detail

// A range of Fragment that is passed once. It moves, and is not copied.
class Stream : public detail::FragmentQueue<fragmenta_stream, fragmenta_stream_free, fragmenta_stream_next> {
public:
    using FragmentQueue::FragmentQueue;
    explicit Stream(const Fragments &fragments) : FragmentQueue(make(fragmenta_stream_from_fragments, fragments.raw())) {}
    static Stream folder(const std::string &path, const Options &options = {}) {
        fragmenta_stream *stream;
        detail::check(fragmenta_folder_stream(detail::text(path), detail::Pairs(options), &stream, nullptr));
        return Stream(stream);
    }
    uint64_t position() const { return detail::get<uint64_t>(fragmenta_stream_position, raw()); }
    Summary progress() const { return detail::summary(fragmenta_stream_progress, raw()); }
    Summary dry_run() { return detail::summary(fragmenta_stream_dry_run, whole()); }
    Summary write_folder(const std::string &folder, const Options &options = {}) {
        return detail::summary(fragmenta_stream_write_folder, whole(), detail::text(folder), detail::Pairs(options));
    }
    Summary print(const Output &output, const std::string &style = "lines") {
        return detail::summary(fragmenta_stream_print, whole(), detail::text(style), output);
    }
    void write_archive(const Output &output, const Options &options) {
        detail::check(fragmenta_stream_write_archive(whole(), detail::Pairs(options), output));
    }
};

// A range of the fragments that the bytes so far complete. It moves, and is not copied.
class Feeder : public detail::FragmentQueue<fragmenta_feeder, fragmenta_feeder_free, fragmenta_feeder_next> {
public:
    using FragmentQueue::FragmentQueue;
    Feeder &feed(std::string_view bytes) {
        detail::check(fragmenta_feeder_feed(raw(), bytes.data(), bytes.size()));
        return *this;
    }
    Feeder &finish() {
        detail::check(fragmenta_feeder_finish(raw()));
        return *this;
    }
    uint64_t position() const { return detail::get<uint64_t>(fragmenta_feeder_position, raw()); }
    Summary progress() const { return detail::summary(fragmenta_feeder_progress, raw()); }
};

class RangeSource : public detail::Handle<fragmenta_range_source, fragmenta_range_source_free> {
public:
    using Read = std::function<void(uint64_t offset, char *buffer, size_t len)>;

    using Handle::Handle;
    RangeSource(const Content &content) : Handle(make(fragmenta_range_source_from_content, content.raw())) {}
    static RangeSource open(const std::string &path) {
        return RangeSource(make(fragmenta_range_source_open, detail::text(path)));
    }
    static RangeSource reader(uint64_t len, const std::string &version, Read read) {
        using Context = detail::Context<Read>;
        auto call = [](void *context, uint64_t offset, char *buffer, size_t size) {
            return detail::run_callback([&] { Context::of(context)(offset, buffer, size); });
        };
        return RangeSource(make(fragmenta_range_source_from_callback, len, detail::text(version), +call,
                                Context(std::move(read)), Context::release));
    }
};

class Plan : public detail::Handle<fragmenta_plan, fragmenta_plan_free> {
public:
    using iterator = detail::IndexIterator<Plan, fragmenta_range_info>;

    using Handle::Handle;
    size_t size() const { return fragmenta_plan_len(raw()); }
    fragmenta_range_info operator[](size_t position) const {
        return detail::get<fragmenta_range_info>(fragmenta_plan_get, raw(), position);
    }
    iterator begin() const { return {this, 0}; }
    iterator end() const { return {this, size()}; }
    void number(const std::vector<uint64_t> &counts) {
        detail::check(fragmenta_plan_number(raw(), counts.data(), counts.size()));
    }
};

// A plan that many workers make together: run each of its tasks(), and submit the summaries, until there are no tasks.
class Planning : public detail::Handle<fragmenta_planning, fragmenta_planning_free> {
public:
    using Handle::Handle;
    std::vector<std::string> tasks() {
        std::vector<std::string> tasks(detail::get<size_t>(fragmenta_planning_round, raw()));
        for (size_t i = 0; i < tasks.size(); ++i)
            tasks[i] = detail::view(detail::get<fragmenta_bytes>(fragmenta_planning_task, raw(), i));
        return tasks;
    }
    void submit(std::string_view summary) {
        detail::check(fragmenta_planning_submit(raw(), summary.data(), summary.size()));
    }
    Plan finish() const { return Plan(detail::get<fragmenta_plan *>(fragmenta_planning_finish, raw())); }
};

class Splitter : public detail::Handle<fragmenta_splitter, fragmenta_splitter_free> {
public:
    using Reject = std::function<void(std::string_view line, uint64_t offset, const Error &error)>;

    explicit Splitter(const std::string &kind, const Options &options = {}, Reject rejects = nullptr)
        : Handle(make(fragmenta_splitter_new, detail::text(kind), detail::Pairs(options))) {
        using Context = detail::Context<Reject>;
        auto call = [](void *context, fragmenta_bytes line, uint64_t offset, const fragmenta_error *error) {
            return detail::run_callback([&] { Context::of(context)(detail::view(line), offset, Error(*error)); });
        };
        if (rejects)
            detail::check(fragmenta_splitter_rejects(raw(), call, Context(std::move(rejects)), Context::release));
    }
    // A `text` splitter whose `max_size` and `overlap` are in the unit of a function, such as a count of tokens.
    static Splitter text(const Options &options, std::function<uint64_t(std::string_view)> measure) {
        using Context = detail::Context<decltype(measure)>;
        auto call = [](void *context, fragmenta_bytes text, uint64_t *size) {
            return detail::run_callback([&] { *size = Context::of(context)(detail::view(text)); });
        };
        Splitter splitter("text", options);
        detail::check(fragmenta_splitter_measure(splitter.raw(), call, Context(std::move(measure)), Context::release));
        return splitter;
    }
    Fragments split(const Content &content) const {
        return Fragments(detail::get<fragmenta_fragments *>(fragmenta_split, raw(), content.raw()));
    }
    Stream stream(const Source &source) const {
        return Stream(detail::get<fragmenta_stream *>(fragmenta_stream_new, raw(), source.raw()));
    }
    Feeder feeder(const Label &label = {}) const {
        return Feeder(detail::get<fragmenta_feeder *>(fragmenta_feeder_new, raw(), detail::LabelArgument(label)));
    }
    // Writes `source` with each fragment changed by `function`, which returns the whole new fragment as a string, or the
    // fragment, or an edit of it. It is called from several threads at once.
    template <class Function> Summary map(const Source &source, const Output &output, Function function) const {
        auto call = [](void *context, const fragmenta_fragment *raw, fragmenta_change *change) {
            return detail::run_callback([&] {
                const Fragment fragment(detail::get<fragmenta_fragment *>(fragmenta_fragment_clone, raw));
                const auto changed = (*static_cast<Function *>(context))(fragment);
                if constexpr (std::is_same_v<decltype(changed), const Fragment>) {
                    detail::check(fragmenta_change_to(change, changed.raw()));
                } else {
                    const std::string_view bytes(changed);
                    detail::check(fragmenta_change_replace(change, fragmenta_copy(bytes.data(), bytes.size())));
                }
            });
        };
        return detail::summary(fragmenta_map, raw(), source.raw(), output, call, &function);
    }
    Plan plan(const RangeSource &source, uint64_t size) const {
        return Plan(detail::get<fragmenta_plan *>(fragmenta_plan_new, raw(), source.raw(), size));
    }
    Planning planning(const RangeSource &source, uint64_t size) const {
        return Planning(detail::get<fragmenta_planning *>(fragmenta_planning_new, raw(), source.raw(), size));
    }
    std::string run_task(const RangeSource &source, std::string_view task) const {
        return Content(detail::get<fragmenta_content *>(fragmenta_run_task, raw(), source.raw(), task.data(), task.size()))
            .to_string();
    }
    uint64_t count_range(const RangeSource &source, const std::string &range) const {
        return detail::get<uint64_t>(fragmenta_count_range, raw(), source.raw(), detail::text(range));
    }
    Fragments split_range(const RangeSource &source, const std::string &range) const {
        return Fragments(
            detail::get<fragmenta_fragments *>(fragmenta_split_range, raw(), source.raw(), detail::text(range)));
    }
    // With any options, the folder also gets a manifest.
    Summary extract(const Source &source, const std::string &folder, const Options &options = {}) const {
        detail::Pairs pairs(options);
        return detail::summary(fragmenta_extract, raw(), source.raw(), detail::text(folder),
                               options.empty() ? nullptr : fragmenta_pairs(pairs));
    }
};

// Restores fragments that come in any order. A stream that is given as the output must outlive it.
class Restorer : public detail::Handle<fragmenta_restorer, fragmenta_restorer_free> {
public:
    explicit Restorer(const Output &output) : Handle(make(fragmenta_restorer_new, output)) {}
    void push(const Fragment &fragment) { detail::check(fragmenta_restorer_push(raw(), fragment.raw())); }
    size_t waiting() const { return detail::get<size_t>(fragmenta_restorer_waiting, raw()); }
    void finish() { detail::check(fragmenta_restorer_finish(raw(), nullptr)); }
    // With the stream, a source that has no items comes back whole.
    void finish(const Stream &stream) { detail::check(fragmenta_restorer_finish(raw(), stream.raw())); }
};

class Merged : public detail::Handle<fragmenta_merged, fragmenta_merged_free> {
public:
    using Handle::Handle;
    size_t size() const { return detail::get<size_t>(fragmenta_merged_len, raw()); }
    Views slices() const {
        const fragmenta_bytes *first;
        size_t size = detail::get<size_t>(fragmenta_merged_slices, raw(), &first);
        return {std::make_shared<Merged>(*this), first, size};
    }
    Content to_content() const { return Content(detail::get<fragmenta_content *>(fragmenta_merged_to_content, raw())); }
    std::string to_string() const { return to_content().to_string(); }
    void write(const Output &output) const { detail::check(fragmenta_merged_write(raw(), output)); }
    Attributes attributes() const { return detail::attributes(fragmenta_merged_attributes, raw()); }
    Fragments fragments() const {
        return Fragments(detail::get<fragmenta_fragments *>(fragmenta_merged_fragments, raw()));
    }
};

inline Merged merge(const Fragments &fragments, const Options &options = {}) {
    return Merged(detail::get<fragmenta_merged *>(fragmenta_merge, fragments.raw(), detail::Pairs(options)));
}

inline Merged join(const Fragments &fragments, const Options &options = {}) {
    return Merged(detail::get<fragmenta_merged *>(fragmenta_join, fragments.raw(), detail::Pairs(options)));
}

// One answer of a Merger. It keeps the others of its call alive.
class Outcome {
public:
    Outcome(std::shared_ptr<void> list, const fragmenta_outcome *raw) : list_(std::move(list)), raw_(raw) {}
    fragmenta_outcome_kind kind() const { return raw_->kind; }
    std::string_view identifier() const { return detail::view(raw_->identifier); }
    std::optional<uint64_t> count() const {
        return raw_->count == FRAGMENTA_UNKNOWN ? std::nullopt : std::optional(raw_->count);
    }
    std::optional<Merged> merged() const {
        return raw_->merged ? std::optional(Merged(list_, raw_->merged)) : std::nullopt;
    }
    Fragments fragments() const { return list(raw_->fragments); }
    Fragments strays() const { return list(raw_->strays); }
    std::vector<Range> missing() const { return {raw_->missing, raw_->missing + raw_->missing_len}; }
    std::string_view reason() const { return raw_->reason ? raw_->reason : ""; }
    std::optional<Error> error() const { return raw_->error ? std::optional(Error(*raw_->error)) : std::nullopt; }
    Attributes attributes() const { return detail::attributes(fragmenta_outcome_attributes, raw_); }
    Merged join() const { return Merged(detail::get<fragmenta_merged *>(fragmenta_outcome_join, raw_)); }

private:
    Fragments list(const fragmenta_fragments *part) const {
        return part ? Fragments(list_, part) : Fragments(std::vector<Fragment>());
    }
    std::shared_ptr<void> list_;
    const fragmenta_outcome *raw_;
};

class Merger : public detail::Handle<fragmenta_merger, fragmenta_merger_free> {
public:
    // A test cannot fail, so one that throws ends the program.
    using Test = std::function<bool(const Fragment &)>;
    using Outcomes = std::vector<Outcome>;

    using Handle::Handle;
    static Merger defragmenter(const Options &options = {}) {
        return Merger(make(fragmenta_defragmenter_new, detail::Pairs(options)));
    }
    static Merger bin_packer(const Options &options = {}, Test ends_bin = nullptr) {
        return tested(fragmenta_bin_packer_new, options, std::move(ends_bin));
    }
    static Merger document_merger(const Options &options = {}, Test include = nullptr) {
        return tested(fragmenta_document_merger_new, options, std::move(include));
    }
    static Merger reassembler(const std::string &path, uint64_t segment_size = 0, const Options &options = {}) {
        return Merger(make(fragmenta_reassembler_new, detail::text(path), segment_size, detail::Pairs(options)));
    }

    [[nodiscard]] Outcomes push(const Fragment &fragment) const { return ask(fragmenta_merger_push, fragment.raw()); }
    [[nodiscard]] Outcomes push_many(const Fragments &fragments) const {
        return ask(fragmenta_merger_push_many, fragments.raw());
    }
    [[nodiscard]] Outcomes expire(std::chrono::duration<uint32_t, std::milli> ahead = {}) const {
        return ask(fragmenta_merger_expire, ahead.count());
    }
    [[nodiscard]] Outcomes evict() const { return ask(fragmenta_merger_evict); }
    [[nodiscard]] Outcomes drain() const { return ask(fragmenta_merger_drain); }
    uint64_t held_bytes() const { return detail::get<uint64_t>(fragmenta_merger_held_bytes, raw()); }
    Content checkpoint() const { return Content(detail::get<fragmenta_content *>(fragmenta_merger_checkpoint, raw())); }
    Outcomes resume(Buffer checkpoint) const { return ask(fragmenta_merger_resume, checkpoint); }
    std::optional<std::vector<Range>> missing(const std::string &identifier = "") const {
        auto open = ask(fragmenta_merger_missing, detail::text(identifier));
        return open.empty() ? std::nullopt : std::optional(open[0].missing());
    }
    std::vector<std::string> identifiers() const {
        std::vector<std::string> identifiers;
        for (auto &pair : detail::summary(fragmenta_merger_identifiers, raw())) identifiers.push_back(pair.second);
        return identifiers;
    }

private:
    template <class Function> static Merger tested(Function function, const Options &options, Test test) {
        using Context = detail::Context<Test>;
        fragmenta_test_fn call = [](void *context, const fragmenta_fragment *lent) noexcept {
            return Context::of(context)(Fragment(detail::get<fragmenta_fragment *>(fragmenta_fragment_clone, lent)));
        };
        if (!test) call = nullptr;
        return Merger(make(function, detail::Pairs(options), call, Context(std::move(test)), Context::release));
    }
    template <class Function, class... Arguments> Outcomes ask(Function function, Arguments &&...arguments) const {
        Outcomes outcomes;
        if (auto *first = detail::get<fragmenta_outcome *>(function, raw(), arguments...)) {
            std::shared_ptr<void> list(first, fragmenta_outcome_free);
            for (const fragmenta_outcome *one = first; one; one = one->next) outcomes.emplace_back(list, one);
        }
        return outcomes;
    }
};

inline void merge_folder(const std::string &folder, const Output &output, const Options &options = {}) {
    detail::check(fragmenta_folder_merge(detail::text(folder), detail::Pairs(options), output));
}

namespace detail {
inline std::vector<fragmenta_source *> raws(const std::vector<Source> &sources) {
    std::vector<fragmenta_source *> raws;
    for (const auto &source : sources) raws.push_back(source.raw());
    return raws;
}
} // namespace detail

inline Summary join_sources(const std::vector<Source> &sources, const Output &output, const Options &options) {
    return detail::summary(fragmenta_join_sources, detail::raws(sources).data(), sources.size(), detail::Pairs(options),
                           output);
}

inline Summary join_files(const std::vector<std::string> &paths, const Output &output, const Options &options) {
    return detail::summary(fragmenta_join_files, detail::texts(paths).data(), paths.size(), detail::Pairs(options),
                           output);
}

inline Summary compact(const std::vector<std::string> &paths, const Options &options, const std::string &folder,
                       const Options &folder_options = {}) {
    return detail::summary(fragmenta_compact, detail::texts(paths).data(), paths.size(), detail::Pairs(options),
                           detail::text(folder), detail::Pairs(folder_options));
}

inline std::pair<Fragments, Summary> partition(const Source &source, const Options &options) {
    fragmenta_fragments *raw;
    auto summary = detail::get<fragmenta_owned_pairs>(fragmenta_partition, source.raw(), detail::Pairs(options), &raw);
    return {Fragments(raw), detail::take<Summary>(summary)};
}

inline Summary partition_write(const Source &source, const Options &options, const std::string &folder,
                               const Options &folder_options = {}) {
    return detail::summary(fragmenta_partition_write, source.raw(), detail::Pairs(options), detail::text(folder),
                           detail::Pairs(folder_options));
}

inline Summary partition_sources(const std::vector<Source> &sources, const Options &options, const std::string &folder,
                                 const Options &folder_options = {}) {
    return detail::summary(fragmenta_partition_sources, detail::raws(sources).data(), sources.size(),
                           detail::Pairs(options), detail::text(folder), detail::Pairs(folder_options));
}

inline Summary convert(const std::vector<Source> &sources, const Output &output, const Options &options = {}) {
    return detail::summary(fragmenta_convert, detail::raws(sources).data(), sources.size(), detail::Pairs(options),
                           output);
}

inline Summary convert(const Source &source, const Output &output, const Options &options = {}) {
    fragmenta_source *raw = source.raw();
    return detail::summary(fragmenta_convert, &raw, size_t{1}, detail::Pairs(options), output);
}

// Fills `out`, which the caller releases as Arrow prescribes.
inline void records(const std::vector<Source> &sources, ArrowArrayStream *out, const Options &options = {}) {
    detail::check(fragmenta_records(detail::raws(sources).data(), sources.size(), detail::Pairs(options), out));
}

inline void records(const Source &source, ArrowArrayStream *out, const Options &options = {}) {
    fragmenta_source *raw = source.raw();
    detail::check(fragmenta_records(&raw, 1, detail::Pairs(options), out));
}

inline Summary partition_append(const Source &source, const Options &options, const std::string &folder) {
    return detail::summary(fragmenta_partition_append, source.raw(), detail::Pairs(options), detail::text(folder));
}

inline Attributes inspect(const Source &source) { return detail::attributes(fragmenta_inspect, source.raw()); }
inline Attributes inspect_all(const Source &source) { return detail::attributes(fragmenta_inspect_all, source.raw()); }

inline Attributes attribute_file(const std::string &name, const std::string &path, const Options &options = {}) {
    return detail::attributes(fragmenta_attribute_file, detail::text(name), detail::text(path), detail::Pairs(options));
}

inline Attributes attribute_file_named_by(const std::string &name, const std::string &attribute,
                                          const Attributes &attributes, const std::string &folder,
                                          const Options &options = {}) {
    return detail::attributes(fragmenta_attribute_file_named_by, detail::text(name), detail::text(attribute),
                              detail::Pairs(attributes), detail::text(folder), detail::Pairs(options));
}

inline uint64_t route(const std::string &identifier, uint64_t n) {
    return detail::get<uint64_t>(fragmenta_route, detail::text(identifier), n);
}

inline void check_mapped(std::string_view bytes) {
    detail::check(fragmenta_check_mapped({bytes.data(), bytes.size()}));
}

// Runs `work`, in which long calls throw once `should_stop` says yes or throws.
inline void interruptible(const std::function<bool()> &should_stop, const std::function<void()> &work) {
    struct Run {
        const std::function<bool()> &should_stop;
        const std::function<void()> &work;
        std::exception_ptr thrown;
    } run{should_stop, work, nullptr};
    auto ask = [](void *context) {
        try {
            return static_cast<Run *>(context)->should_stop();
        } catch (...) {
            return true;
        }
    };
    auto call = [](void *context) {
        try {
            static_cast<Run *>(context)->work();
        } catch (...) {
            static_cast<Run *>(context)->thrown = std::current_exception();
        }
    };
    detail::check(fragmenta_interruptible(ask, call, &run));
    if (run.thrown) std::rethrow_exception(run.thrown);
}

} // namespace fragmenta

#endif // FRAGMENTA_HPP
