/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/number.h"
#include "store/file.h"

#define LOCK_INTERVAL (100 * MSEC)

static bool write_text(int fd, const char *text)
{
	for (size_t left = strlen(text); left > 0;) {
		ssize_t written = write(fd, text, left);

		if (written < 0)
			return false;
		text += written;
		left -= (size_t)written;
	}
	return true;
}

/* The lock is taken while only we can open the file, so that no reader can prevent it. */
static bool finish_live(int fd, const char *text)
{
	const struct flock lock = { .l_type = F_WRLCK };

	if (text[0] && text[strlen(text) - 1] != '\n' && !write_text(fd, "\n"))
		return false;
	return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

static bool copy_time(int folder, const char *name, int fd)
{
	struct stat st;

	if (fstatat(folder, name, &st, 0) < 0)
		return errno == ENOENT;
	return futimens(fd, (struct timespec[]){ st.st_atim, st.st_mtim }) == 0;
}

enum replacement {
	LIVE,
	DURABLE,
	DURABLE_WITH_OLD_TIME,
};

/* Returns the new file. */
static int replace_at(int folder, const char *name, const char *text, mode_t mode,
		      enum replacement how)
{
	bool durable = how != LIVE;
	const struct p2p_label draft = p2p_label(P2P_DRAFT_PREFIX "%d", durable ? getpid() : 0);

	unlinkat(folder, draft.text, 0);

	int fd = openat(folder, draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0 && write_text(fd, text) && (durable || finish_live(fd, text)) &&
	    fchmod(fd, mode) == 0 &&
	    (how != DURABLE_WITH_OLD_TIME || copy_time(folder, name, fd)) &&
	    (!durable || fsync(fd) == 0) && renameat(folder, draft.text, folder, name) == 0)
		return fd;

	int r = -errno;
	closep(&fd);
	unlinkat(folder, draft.text, 0);
	return r;
}

static int replace(const struct p2p_root *root, const char *path, const char *text, mode_t mode,
		   enum replacement how)
{
	const char *name = strrchr(path, '/') + 1;
	AUTO(freep) char *above = strndup(path, (size_t)(name - 1 - path));

	if (!above)
		return -ENOMEM;
	if (!text && !p2p_root_has(root, above))
		return 0;

	AUTO(closep) int folder = p2p_root_make_folder(root, above);
	if (folder < 0)
		return folder;
	if (text) {
		AUTO(closep) int fd = replace_at(folder, name, text, mode, how);

		if (fd < 0)
			return fd;
	} else if (unlinkat(folder, name, 0) < 0 && errno != ENOENT) {
		return -errno;
	}
	return fsync(folder) < 0 ? -errno : 0;
}

int p2p_file_replace(const struct p2p_root *root, const char *path, const char *text, mode_t mode)
{
	return replace(root, path, text, mode, DURABLE);
}

int p2p_file_replace_keeping_time(const struct p2p_root *root, const char *path, const char *text,
				  mode_t mode)
{
	return replace(root, path, text, mode, DURABLE_WITH_OLD_TIME);
}

int p2p_file_install(const struct p2p_root *root, const char *folder, const char *name,
		     const char *backup)
{
	AUTO(closep) int at = p2p_root_make_folder(root, folder);
	AUTO(closep) int draft = at < 0 ? at : p2p_open_at(at, P2P_DRAFT_NAME);
	struct stat old;

	if (draft < 0)
		return draft;
	if (fstatat(at, name, &old, 0) < 0 || fchmod(draft, old.st_mode & ALLPERMS) < 0 ||
	    fsync(draft) < 0)
		return -errno;
	if (backup)
		unlinkat(at, backup, 0);
	if (backup && linkat(at, name, at, backup, 0) < 0)
		return -errno;
	return renameat(at, P2P_DRAFT_NAME, at, name) < 0 || fsync(at) < 0 ? -errno : 0;
}

int p2p_file_publish(int folder, const char *name, const char *text)
{
	return replace_at(folder, name, text, 0644, LIVE);
}

bool p2p_file_is_live(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_WRLCK;
}

void p2p_file_drop_drafts(const struct p2p_root *root, const char *folder)
{
	AUTO(closedirp) DIR *entries = NULL;

	if (p2p_root_open_folder(root, folder, &entries) < 0)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (startswith(entry->d_name, P2P_DRAFT_PREFIX))
			unlinkat(dirfd(entries), entry->d_name, 0);
}

int p2p_file_lock(int fd, uint64_t timeout)
{
	for (uint64_t waited = 0; flock(fd, LOCK_EX | LOCK_NB) < 0; waited += LOCK_INTERVAL) {
		if (waited >= timeout)
			return -EBUSY;
		usleep(LOCK_INTERVAL);
	}
	return 0;
}
