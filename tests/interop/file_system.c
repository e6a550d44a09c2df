// Preloaded into the command, to act out what some file systems do. The variable QUIRK chooses one thing:
//
//   close      Closing a written file fails if its path contains the variable VICTIM, as on NFS over its quota.
//   open-name  A folder cannot be removed while a file that was deleted from it is open, as on NFS.
//   metadata   Times and permissions cannot be set, as on FAT.
//   no-mmap    The process ends if it maps a file.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static int quirk(const char *name) {
    const char *chosen = getenv("QUIRK");
    return chosen != NULL && strcmp(chosen, name) == 0;
}

static int fail_with(int number) {
    errno = number;
    return -1;
}

// Whether the path behind a descriptor contains `text`.
static int path_has(int descriptor, const char *text) {
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, text) != NULL;
}

int close(int descriptor) {
    int is_written = (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
    int is_lost = quirk("close") && is_written && path_has(descriptor, getenv("VICTIM"));
    int status = NEXT(close)(descriptor);
    return is_lost ? fail_with(EDQUOT) : status;
}

int rmdir(const char *folder) {
    for (int descriptor = 3; quirk("open-name") && descriptor < 100; descriptor++) {
        if (path_has(descriptor, folder)) return fail_with(ENOTEMPTY);
    }
    return NEXT(rmdir)(folder);
}

int chmod(const char *path, mode_t mode) { return quirk("metadata") ? fail_with(EPERM) : NEXT(chmod)(path, mode); }

int futimens(int descriptor, const struct timespec times[2]) {
    return quirk("metadata") ? fail_with(EOPNOTSUPP) : NEXT(futimens)(descriptor, times);
}

void *mmap64(void *address, size_t len, int protection, int flags, int descriptor, off64_t offset) {
    if (quirk("no-mmap") && descriptor >= 0) _exit(99);
    return NEXT(mmap64)(address, len, protection, flags, descriptor, offset);
}
