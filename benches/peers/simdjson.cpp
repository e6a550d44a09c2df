// JSON, by simdjson. `data` must have SIMDJSON_PADDING readable bytes after it.
// The parsers are kept between calls, as simdjson advises.

#include <simdjson.h>

// Validates everything. The DOM has no byte ranges, so this only counts.
extern "C" size_t simdjson_dom_count(const char *data, size_t len) {
    static simdjson::dom::parser parser;
    simdjson::dom::element root = parser.parse(data, len, false);
    if (!root.is_array()) return 1;
    size_t count = 0;
    for ([[maybe_unused]] auto element : simdjson::dom::array(root)) count++;
    return count;
}

// Validates and counts top-level values.
extern "C" size_t simdjson_many_count(const char *data, size_t len) {
    static simdjson::dom::parser parser;
    simdjson::dom::document_stream values = parser.parse_many(data, len, simdjson::dom::DEFAULT_BATCH_SIZE);
    size_t count = 0;
    for (auto value : values) count += !value.error();
    return count;
}

// Checks UTF-8 and little else inside an element.
extern "C" void simdjson_on_demand(const char *data, size_t len, void (*found)(void *, size_t), void *context) {
    static simdjson::ondemand::parser parser;
    simdjson::ondemand::document document = parser.iterate(data, len, len + simdjson::SIMDJSON_PADDING);
    for (auto element : document.get_array()) {
        std::string_view text = element.raw_json();
        found(context, text.data() + text.size() - data);
    }
}
