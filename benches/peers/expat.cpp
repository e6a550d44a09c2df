// expat at its fastest: with namespaces off, and no handler for text.
#include <algorithm>
#include <cstddef>

#include <expat.h>

namespace {
struct Tally {
  size_t depth, found;
};
}  // namespace

// Counts the root's children. Gives 0 for bad input.
extern "C" size_t expat_children(const char *bytes, size_t len) {
  Tally tally{0, 0};
  XML_Parser parser = XML_ParserCreate(nullptr);
  XML_SetUserData(parser, &tally);
  XML_SetElementHandler(
      parser,
      [](void *data, const XML_Char *, const XML_Char **) {
        auto *tally = static_cast<Tally *>(data);
        tally->found += tally->depth++ == 1;
      },
      [](void *data, const XML_Char *) { static_cast<Tally *>(data)->depth--; });
  bool is_good = true;
  for (size_t at = 0; is_good && at < len;) {
    size_t step = std::min<size_t>(len - at, 256 << 10);
    is_good = XML_Parse(parser, bytes + at, static_cast<int>(step), at + step == len) == XML_STATUS_OK;
    at += step;
  }
  XML_ParserFree(parser);
  return is_good ? tally.found : 0;
}
