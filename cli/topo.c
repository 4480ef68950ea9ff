/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "look.h"
#include "text/dot.h"
#include "text/matrix.h"
#include "text/print.h"
#include "text/terminal.h"
#include "text/tree.h"
#include "text/verdicts.h"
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
		if (!abridges(cli))
			print_matrix(cli);
		if (cli->report.pairs.count > 1)
			print_verdicts(cli);
		if (abridges(cli))
			printf("\n%s--verbose shows every hop, and the matrix of pairs.%s\n", dim(),
			       plain());
		if (cli->report.tree.count)
			putchar('\n');
		print_state(&cli->report);
	}
	return status_of(cli, cli->report.state);
}
