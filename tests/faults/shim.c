/* A library for LD_PRELOAD that numbers the system calls on files under one folder, and fails or
 * kills the process at a chosen one. It does nothing until it is armed. See shim.py. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The traits of a call, which decide the faults that it can meet. */
enum { PATH = 1, SPACE = 2, CHANGE = 4, DATA = 8 };
enum { WHOLE, EARLY, LATE };
enum { LOG_SIZE = 1 << 20, EARLY_BYTES = 24, DESCRIPTORS = 1024 };

static struct {
    char folder[PATH_MAX], written[DESCRIPTORS];
    int armed, calls, fail_at, error, traits, lasting, die_at, kills, cut_at, cut;
    size_t logged;
} plan;
static char *call_log; /* Shared, so that a parent can read it after its child has been killed. */

__attribute__((constructor)) static void map_log(void) {
    call_log = mmap(0, LOG_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

void arm(const char *folder, int fail_at, int error, int traits, int lasting, int die_at, int kills,
         int cut) {
    plan = (typeof(plan)){.armed = 1, .fail_at = fail_at, .error = error, .traits = traits,
                          .lasting = lasting, .die_at = die_at, .kills = kills, .cut = cut};
    plan.cut_at = !cut ? 0 : fail_at ? fail_at : die_at;
    strcpy(plan.folder, folder);
    *call_log = 0;
}

void disarm(void) { plan.armed = 0; }

const char *calls(void) { return call_log; }

/* Count and log a call, if its file is under the folder. */
static int counts(const char *name, int traits, int fd, const char *path) {
    char full[2 * PATH_MAX] = "", link[32];
    if (!plan.armed) return 0;
    if (!path || *path != '/') {
        sprintf(link, fd == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/%d", fd);
        if (syscall(SYS_readlinkat, AT_FDCWD, link, full, PATH_MAX - 2) < 0) return 0;
        if (path) strcat(full, "/");
    }
    if (path) strncat(full, path, PATH_MAX);
    size_t prefix = strlen(plan.folder);
    if (strncmp(full, plan.folder, prefix)) return 0;
    if (plan.logged < LOG_SIZE - 2 * sizeof full)
        plan.logged += sprintf(call_log + plan.logged, "%d %s %s\n", traits, name, full + prefix);
    return ++plan.calls;
}

/* Whether the call that was just counted fails. It does not return if the call is to kill. */
static int strikes(int traits) {
    int dead = plan.die_at && plan.calls >= plan.die_at;
    if (dead && plan.kills) raise(SIGKILL);
    int lasts = plan.lasting && plan.calls > plan.fail_at && (traits & plan.traits) == plan.traits;
    if (plan.calls != plan.fail_at && !lasts && !dead) return 0;
    errno = dead ? EIO : plan.error;
    return 1;
}

static int fails(const char *name, int traits, int fd, const char *path) {
    return counts(name, traits, fd, path) && strikes(traits);
}

/* How many bytes a write may take, or -1. As in the kernel, a write that is cut short succeeds,
 * and it is the next call that meets the fault. */
static ssize_t allowance(const char *name, int fd, size_t size) {
    int traits = SPACE | CHANGE | (size > 1 ? DATA : 0);
    if (!counts(name, traits, fd, 0)) return size;
    if (fd < DESCRIPTORS) plan.written[fd] = 1;
    if (plan.calls != plan.cut_at) return strikes(traits) ? -1 : (ssize_t)size;
    if (plan.fail_at) plan.fail_at++; else plan.die_at++;
    return plan.cut == LATE ? size - 1 : size / 2 < EARLY_BYTES ? size / 2 : EARLY_BYTES;
}

#define REAL(name) ({ static typeof(name) *real; real ?: (real = dlsym(RTLD_NEXT, #name)); })
#define WRAP(type, name, traits, fd, path, parameters, ...) \
    type name parameters { return fails(#name, traits, fd, path) ? -1 : REAL(name)(__VA_ARGS__); }
#define WRITE(name, parameters, ...)           \
    ssize_t name parameters {                  \
        ssize_t n = allowance(#name, f, size); \
        return n < 0 ? -1 : REAL(name)(__VA_ARGS__); \
    }
#define HERE AT_FDCWD
#define MAKES (PATH | SPACE | CHANGE)
typedef const char *text;

WRAP(int, stat64, PATH, HERE, p, (text p, struct stat64 *s), p, s)
WRAP(int, lstat64, PATH, HERE, p, (text p, struct stat64 *s), p, s)
WRAP(int, fstat64, 0, f, 0, (int f, struct stat64 *s), f, s)
WRAP(int, fstatat64, PATH, f, p, (int f, text p, struct stat64 *s, int o), f, p, s, o)
WRAP(int, access, PATH, HERE, p, (text p, int m), p, m)
WRAP(int, faccessat, PATH, f, p, (int f, text p, int m, int o), f, p, m, o)
WRAP(ssize_t, readlink, PATH, HERE, p, (text p, char *b, size_t n), p, b, n)
WRAP(ssize_t, read, 0, f, 0, (int f, void *b, size_t n), f, b, n)
WRAP(ssize_t, pread64, 0, f, 0, (int f, void *b, size_t n, off64_t o), f, b, n, o)
WRAP(int, flock, 0, f, 0, (int f, int o), f, o)
WRAP(int, lockf64, 0, f, 0, (int f, int o, off64_t n), f, o, n)
WRAP(int, rename, MAKES, HERE, q, (text p, text q), p, q)
WRAP(int, renameat, MAKES, g, q, (int f, text p, int g, text q), f, p, g, q)
WRAP(int, renameat2, MAKES, g, q, (int f, text p, int g, text q, unsigned o), f, p, g, q, o)
WRAP(int, link, MAKES, HERE, q, (text p, text q), p, q)
WRAP(int, linkat, MAKES, g, q, (int f, text p, int g, text q, int o), f, p, g, q, o)
WRAP(int, symlink, MAKES, HERE, q, (text p, text q), p, q)
WRAP(int, mkdir, MAKES, HERE, p, (text p, mode_t m), p, m)
WRAP(int, mkdirat, MAKES, f, p, (int f, text p, mode_t m), f, p, m)
WRAP(int, unlink, PATH | CHANGE, HERE, p, (text p), p)
WRAP(int, unlinkat, PATH | CHANGE, f, p, (int f, text p, int o), f, p, o)
WRAP(int, rmdir, PATH | CHANGE, HERE, p, (text p), p)
WRAP(int, truncate64, MAKES, HERE, p, (text p, off64_t n), p, n)
WRAP(int, ftruncate64, SPACE | CHANGE, f, 0, (int f, off64_t n), f, n)
WRAP(int, fallocate64, SPACE | CHANGE, f, 0, (int f, int m, off64_t o, off64_t n), f, m, o, n)
WRAP(int, chmod, PATH | CHANGE, HERE, p, (text p, mode_t m), p, m)
WRAP(int, fchmod, CHANGE, f, 0, (int f, mode_t m), f, m)
WRAP(int, fchmodat, PATH | CHANGE, f, p, (int f, text p, mode_t m, int o), f, p, m, o)
WRAP(int, chown, PATH | CHANGE, HERE, p, (text p, uid_t u, gid_t g), p, u, g)
WRAP(int, fchown, CHANGE, f, 0, (int f, uid_t u, gid_t g), f, u, g)
WRAP(int, futimens, CHANGE, f, 0, (int f, const struct timespec t[2]), f, t)
WRAP(int, utimensat, PATH | CHANGE, f, p, (int f, text p, const struct timespec t[2], int o),
     f, p, t, o)
WRAP(ssize_t, listxattr, PATH, HERE, p, (text p, char *b, size_t n), p, b, n)
WRAP(ssize_t, getxattr, PATH, HERE, p, (text p, text k, void *b, size_t n), p, k, b, n)
WRAP(int, fsetxattr, SPACE | CHANGE, f, 0, (int f, text k, const void *b, size_t n, int o),
     f, k, b, n, o)
WRAP(ssize_t, sendfile64, SPACE | CHANGE, f, 0, (int f, int g, off64_t *o, size_t n), f, g, o, n)
WRITE(write, (int f, const void *b, size_t size), f, b, n)
WRITE(pwrite64, (int f, const void *b, size_t size, off64_t o), f, b, n, o)
WRITE(copy_file_range, (int g, off64_t *i, int f, off64_t *o, size_t size, unsigned m),
      g, i, f, o, n, m)

/* A gathered write may stop after any part, so each part counts as a call. */
ssize_t writev(int f, const struct iovec *parts, int count) {
    if (!plan.armed) return REAL(writev)(f, parts, count);
    ssize_t total = 0;
    for (int i = 0; i < count; i++) {
        ssize_t n = write(f, parts[i].iov_base, parts[i].iov_len);
        if (n < 0) return total ?: -1;
        total += n;
        if ((size_t)n < parts[i].iov_len) break;
    }
    return total;
}

/* No power is cut here, so a sync that succeeds need not wait for the disk. */
int fsync(int f) { return counts("fsync", SPACE, f, 0) ? -strikes(SPACE) : REAL(fsync)(f); }
int fdatasync(int f) { return fsync(f); }

int posix_fallocate64(int f, off64_t o, off64_t n) {
    return fails("fallocate", SPACE | CHANGE, f, 0) ? errno : REAL(posix_fallocate64)(f, o, n);
}

#define LAST(type, after) \
    ({ va_list rest; va_start(rest, after); type last = va_arg(rest, type); va_end(rest); last; })

int openat64(int f, text p, int flags, ...) {
    int traits = flags & (O_CREAT | O_TRUNC) || (flags & O_TMPFILE) == O_TMPFILE ? MAKES : PATH;
    return fails("open", traits, f, p) ? -1 : REAL(openat64)(f, p, flags, LAST(int, flags));
}

int open64(text p, int flags, ...) { return openat64(HERE, p, flags, LAST(int, flags)); }

int fcntl64(int f, int o, ...) {
    int locks = o == F_SETLK || o == F_SETLKW || o == F_OFD_SETLK || o == F_OFD_SETLKW;
    return locks && fails("fcntl", 0, f, 0) ? -1 : REAL(fcntl64)(f, o, LAST(void *, o));
}

DIR *opendir(text p) { return fails("opendir", PATH, HERE, p) ? 0 : REAL(opendir)(p); }

struct dirent64 *readdir64(DIR *d) {
    return fails("readdir", 0, dirfd(d), 0) ? 0 : REAL(readdir64)(d);
}

/* Only a file that was written can fail to close, and its descriptor is freed all the same. */
int close(int f) {
    int written = f >= 0 && f < DESCRIPTORS && plan.written[f];
    if (written) plan.written[f] = 0;
    if (!written || !fails("close", SPACE, f, 0)) return REAL(close)(f);
    REAL(close)(f);
    errno = plan.error;
    return -1;
}
