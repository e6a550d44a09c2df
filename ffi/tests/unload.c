// Maps a file, unloads the library, and raises SIGBUS. The library's handler must still be there to pass it on.
#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <signal.h>
#include <string.h>

#include <fragmenta.h>

static volatile sig_atomic_t was_called;

static void handle(int signal) { was_called = signal == SIGBUS; }

int main(int count, char **arguments) {
    fragmenta_status (*open_content)(fragmenta_text, bool, const fragmenta_label *, fragmenta_content **);
    void (*free_content)(fragmenta_content *);
    fragmenta_content *content;
    void *library = count == 3 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    if (library == NULL) return 1;
    signal(SIGBUS, handle);
    *(void **)&open_content = dlsym(library, "fragmenta_content_open");
    *(void **)&free_content = dlsym(library, "fragmenta_content_free");
    if (open_content(arguments[2], true, NULL, &content) != FRAGMENTA_OK) return 2;
    free_content(content);
    dlclose(library);
    raise(SIGBUS);
    return was_called ? 0 : 3;
}
