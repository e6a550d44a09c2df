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
        auto content = fragmenta::Content::open(argv[1]);
        auto secrets = fragmenta::Splitter("json", {{"path", argv[2]}}).split(content);
        std::vector<fragmenta::Fragment> blanked;
        for (auto secret : secrets) blanked.push_back(secret.replace(R"("***")"));
        // A split with no fragments still has its content.
        fragmenta::merge(secrets.empty() ? secrets : blanked).write(std::cout);
    } catch (const fragmenta::Error &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
