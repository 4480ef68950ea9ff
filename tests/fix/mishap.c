/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * Preloaded, this counts a program's changes to files. Before the one that KILL_AT names it kills
 * the program; from the one that FULL_AT names, the disk is full. It says so on standard error.
 */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static long changes;

static bool has_reached(const char *variable)
{
	static const char notice[] = "mishap\n";
	const char *setting = getenv(variable);

	if (!setting)
		return false;

	long at = strtol(setting, NULL, 10);
	if (changes == at)
		syscall(SYS_write, STDERR_FILENO, notice, sizeof(notice) - 1);
	return changes >= at;
}

/* Returns whether the change may be made. */
static bool count_change(bool needs_room)
{
	changes++;
	if (has_reached("KILL_AT"))
		raise(SIGKILL);
	if (!has_reached("FULL_AT") || !needs_room)
		return true;
	errno = ENOSPC;
	return false;
}

/* The C library's own names for these parameters are reserved ones. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

ssize_t write(int fd, const void *data, size_t size)
{
	struct stat st;

	if (fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && !count_change(true))
		return -1;
	return syscall(SYS_write, fd, data, size);
}

int mkdirat(int folder, const char *name, mode_t mode)
{
	if (faccessat(folder, name, F_OK, 0) < 0 && !count_change(true))
		return -1;
	return (int)syscall(SYS_mkdirat, folder, name, mode);
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
	count_change(false);
	return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, 0);
}

int unlinkat(int folder, const char *name, int flags)
{
	count_change(false);
	return (int)syscall(SYS_unlinkat, folder, name, flags);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
