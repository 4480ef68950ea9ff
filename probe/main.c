/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * p2p-probe PATIENCE BYTES HOST-ROOT [LIBRARY]
 *
 * Loads GPU libraries for p2pctl, since those can crash or hang, and are unusable after a fault.
 * It may run in a container, and so needs only libc. See lib/model/protocol.h.
 */

#include <stdio.h>
#include <sys/resource.h>

#include "base/number.h"
#include "kernels.h"
#include "options.h"
#include "supervisor.h"

#define EXIT_USAGE 2

struct options options;

int main(int argc, char **argv)
{
	if (argc < 4 || argc > 5 || !p2p_parse_count(argv[1], UINT64_MAX, &options.patience) ||
	    !p2p_parse_count(argv[2], SIZE_MAX, &options.size) || options.size % BLOCK_BYTES) {
		fputs("This is a helper of 'p2pctl test'. Run that instead.\n", stderr);
		return EXIT_USAGE;
	}
	options.host_root = argv[3];
	options.library = argv[4];

	/* A core file would be the size of a GPU's memory. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	return supervisor_run();
}
