/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <errno.h>
#include <signal.h>

#include "base/spawn.h"

int p2p_spawn(struct p2p_strings argv, const posix_spawn_file_actions_t *files, pid_t *ret_pid)
{
	AUTO(freep) char **terminated = calloc(argv.count + 1, sizeof(*terminated));
	posix_spawnattr_t attributes;
	sigset_t none;

	if (!terminated || !argv.count)
		return -ENOMEM;
	memcpy(terminated, argv.items, argv.count * sizeof(*terminated));

	/* If our parent ignored SIGCHLD, the kernel would reap the child and tell us nothing. */
	signal(SIGCHLD, SIG_DFL);

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

	int r = posix_spawnp(ret_pid, argv.items[0], files, &attributes, terminated, environ);
	posix_spawnattr_destroy(&attributes);
	return -r;
}
