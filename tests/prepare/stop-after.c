/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * Preloaded, this counts a program's writes to sysfs. After the one that KILL_AFTER names it kills
 * the program, and after the one that HANG_AFTER names it never returns.
 */

#include <errno.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

static long writes;

static bool has_reached(const char *variable)
{
	const char *setting = getenv(variable);

	return setting && strtol(setting, NULL, 10) == writes;
}

static ssize_t count_write(int fd, ssize_t result)
{
	int error = errno;
	struct statfs fs;

	if (fstatfs(fd, &fs) == 0 && fs.f_type == SYSFS_MAGIC) {
		writes++;
		if (has_reached("KILL_AFTER"))
			raise(SIGKILL);
		while (has_reached("HANG_AFTER"))
			pause();
	}
	errno = error;
	return result;
}

/* The C library's own names for these parameters are reserved ones. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

ssize_t write(int fd, const void *data, size_t size)
{
	return count_write(fd, syscall(SYS_write, fd, data, size));
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
	return count_write(fd, syscall(SYS_pwrite64, fd, data, size, offset));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
