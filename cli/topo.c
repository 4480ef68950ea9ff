/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "look.h"
#include "text/dot.h"
#include "text/matrix.h"
#include "text/print.h"
#include "text/tree.h"
#include "verbs.h"

int verb_topo(struct cli *cli)
{
	if (cli->json && cli->dot)
		return complain(EXIT_USAGE, "--json and --dot exclude each other");

	int status = obtain_report(cli);
	if (status)
		return status;
	if (cli->json)
		return print_report(cli);
	if (cli->dot) {
		print_dot(cli);
	} else {
		print_tree(cli);
		print_matrix(cli);
		if (cli->report.tree.count)
			putchar('\n');
		print_state(&cli->report);
	}
	return status_of(cli, cli->report.state);
}
