/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "base/number.h"
#include "base/root.h"
#include "sim.h"

int main(int argc, char **argv)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	struct p2p_error err = { .text = "usage: p2p-sim ROOT < DESCRIPTION" };

	if (argc == 2 && strlen(argv[1]) > 1 && p2p_read_all(STDIN_FILENO, 64 * MIB, &text) == 0 &&
	    sim_build(argv[1], text.data, &err) == 0)
		return EXIT_SUCCESS;
	fprintf(stderr, "p2p-sim: %s\n", err.text);
	return EXIT_FAILURE;
}
