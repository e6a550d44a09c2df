// Writes a JSON document with each match of a path blanked out. Every other byte stays as it is.
//
//     redact FILE '$..email'

#include <fragmenta.hpp>
#include <iostream>

int main(int argc, char **argv) {
    if (argc != 3) {
        std::cerr << "usage: " << argv[0] << " FILE JSONPATH\n";
        return 2;
    }
    try {
        fragmenta::Splitter json("json", {{"path", argv[2]}});
        json.map(fragmenta::Source::open(argv[1]), std::cout, [](const fragmenta::Fragment &) { return R"("***")"; });
    } catch (const fragmenta::Error &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
