/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ftw.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/root.h"

int p2p_root_init(struct p2p_root *root, const char *path, struct p2p_error *err)
{
	*root = (struct p2p_root){ .fd = -1 };
	if (!path)
		return 0;

	AUTO(freep) char *real = realpath(path, NULL);
	if (!real)
		return p2p_fail(err, -errno, "--root %s: %m", path);
	if (streq(real, "/"))
		return 0;
	if (strlen(real) >= sizeof(root->path))
		return p2p_fail(err, -ENAMETOOLONG, "--root: the path is too long");
	root->fd = open(real, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root->fd < 0)
		return p2p_fail(err, -errno, "--root %s: %m", path);
	snprintf(root->path, sizeof(root->path), "%s", real);
	return 0;
}

void p2p_root_done(struct p2p_root *root)
{
	if (root->path[0])
		close(root->fd);
	root->path[0] = '\0';
}

/* For kernels before 5.6, and for absolute links that do stay inside. */
static int open_resolved(const struct p2p_root *root, const char *path, int flags)
{
	char full[PATH_MAX], real[PATH_MAX];

	if (snprintf(full, sizeof(full), "%s%s", root->path, path) >= (int)sizeof(full))
		return -ENAMETOOLONG;
	if (!realpath(full, real))
		return -errno;

	const char *inside = startswith(real, root->path);
	if (!inside || *inside != '/')
		return -EXDEV;

	int fd = open(real, flags);
	return fd < 0 ? -errno : fd;
}

static int open_beneath(const struct p2p_root *root, const char *path, int flags)
{
	struct open_how how = { .flags = (unsigned)flags, .resolve = RESOLVE_BENEATH };
	int fd = (int)syscall(SYS_openat2, root->fd, path + 1, &how, sizeof(how));

	if (fd >= 0)
		return fd;
	if (errno == ENOENT)
		return -ENOENT;
	return open_resolved(root, path, flags);
}

int p2p_root_open(const struct p2p_root *root, const char *path, int flags)
{
	flags |= O_CLOEXEC;
	if (!(flags & O_PATH))
		flags |= O_NONBLOCK; /* a FIFO in a file's place must not block us */
	if (root->path[0])
		return open_beneath(root, path, flags);

	int fd = open(path, flags);
	return fd < 0 ? -errno : fd;
}

bool p2p_root_has(const struct p2p_root *root, const char *path)
{
	AUTO(closep) int fd = p2p_root_open(root, path, O_PATH);

	return fd >= 0;
}

static int name_compare(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int p2p_root_open_folder(const struct p2p_root *root, const char *path, DIR **ret)
{
	int fd = p2p_root_open(root, path, O_RDONLY | O_DIRECTORY);
	if (fd < 0)
		return fd;

	DIR *folder = fdopendir(fd);
	if (!folder) {
		close(fd);
		return -ENOMEM;
	}
	*ret = folder;
	return 0;
}

int p2p_folder_next(DIR *folder, const struct dirent **ret)
{
	const struct dirent *entry;

	do {
		errno = 0;
		entry = readdir(folder);
		if (!entry)
			return -errno;
	} while (entry->d_name[0] == '.');
	*ret = entry;
	return 1;
}

int p2p_root_list(const struct p2p_root *root, const char *path, struct p2p_arena *arena,
		  struct p2p_strings *ret_names)
{
	AUTO(closedirp) DIR *folder = NULL;
	struct p2p_strings names = {};
	const struct dirent *entry = NULL;

	int r = p2p_root_open_folder(root, path, &folder);
	if (r < 0)
		return r;
	while ((r = p2p_folder_next(folder, &entry)) > 0)
		P2P_APPEND(arena, names, p2p_format(arena, "%s", entry->d_name));
	if (r < 0)
		return r;
	if (arena->failed)
		return -ENOMEM;
	if (names.count)
		qsort(names.items, names.count, sizeof(*names.items), name_compare);
	*ret_names = names;
	return 0;
}

char *p2p_read_start(int fd, char *text, size_t size)
{
	if (fd < 0)
		return NULL;

	ssize_t length = pread(fd, text, size - 1, 0);
	if (length < 0)
		return NULL;
	text[length] = '\0';
	return p2p_text_trim(text);
}

char *p2p_root_read(const struct p2p_root *root, const char *path, char *text, size_t size)
{
	AUTO(closep) int fd = p2p_root_open(root, path, O_RDONLY);

	return p2p_read_start(fd, text, size);
}

const char *p2p_root_read_text(const struct p2p_root *root, struct p2p_arena *arena,
			       const char *path)
{
	char text[8192];

	return p2p_import(arena, p2p_root_read(root, path, text, sizeof(text)));
}

int p2p_root_make_folder(const struct p2p_root *root, const char *path)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_strings names = p2p_split(&scratch, path + 1, '/');
	const char *above = "";

	EACH(name, names) {
		AUTO(closep)
		int parent = p2p_root_open(root, p2p_format(&scratch, "%s/.", above), O_PATH);

		if (parent < 0)
			return parent;
		if (mkdirat(parent, *name, 0755) == 0)
			fchmodat(parent, *name, 0755, 0); /* whatever the umask */
		else if (errno != EEXIST)
			return -errno;
		above = p2p_format(&scratch, "%s/%s", above, *name);
	}
	return p2p_root_open(root, path, O_RDONLY | O_DIRECTORY);
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *place)
{
	remove(path);
	return 0;
}

void p2p_root_remove_tree(const struct p2p_root *root, const char *path)
{
	char full[PATH_MAX];

	/* The test also makes sure that the path stays inside the root. */
	if (p2p_root_has(root, path) &&
	    snprintf(full, sizeof(full), "%s%s", root->path, path) < (int)sizeof(full))
		nftw(full, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

int p2p_open_at(int folder, const char *name)
{
	return openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

bool p2p_has_at(int folder, const char *name)
{
	struct stat st;

	return fstatat(folder, name, &st, AT_SYMLINK_NOFOLLOW) == 0;
}

char *p2p_read_at(int folder, const char *name, char *text, size_t size)
{
	AUTO(closep) int fd = p2p_open_at(folder, name);

	return p2p_read_start(fd, text, size);
}

int p2p_read_all(int fd, size_t limit, struct p2p_buffer *ret)
{
	AUTO(freep) char *data = NULL;
	size_t size = 0, capacity = 0;

	for (;;) {
		if (size == capacity) {
			capacity = MIN(MAX(4 * capacity, 4096), limit + 1);

			char *grown = realloc(data, capacity + 1);
			if (!grown)
				return -ENOMEM;
			data = grown;
		}

		ssize_t length = read(fd, data + size, capacity - size);
		if (length < 0)
			return -errno;
		if (length == 0)
			break;
		size += (size_t)length;
		if (size > limit)
			return -EFBIG;
	}
	data[size] = '\0';
	*ret = (struct p2p_buffer){ STEAL(data), size };
	return 0;
}

int p2p_root_read_all(const struct p2p_root *root, const char *path, size_t limit,
		      struct p2p_buffer *ret)
{
	AUTO(closep) int fd = p2p_root_open(root, path, O_RDONLY);

	return fd < 0 ? fd : p2p_read_all(fd, limit, ret);
}

bool p2p_root_dangles(const struct p2p_root *root, const char *path)
{
	char prefix[PATH_MAX];

	snprintf(prefix, sizeof(prefix), "%s", path);
	while (!p2p_root_has(root, prefix)) {
		char *slash = strrchr(prefix, '/');
		if (slash == prefix)
			return false;

		AUTO(closep) int link = p2p_root_open(root, prefix, O_PATH | O_NOFOLLOW);
		if (link >= 0)
			return true;
		*slash = '\0';
	}
	return false;
}
