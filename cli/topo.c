/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "cli.h"
#include "terminal.h"
#include "tree.h"

#define MAX_COLUMNS 12

struct matrix {
	LIST(json_object *) peers; /* those that form pairs */
	json_object *pairs;
};

/* Pairs come in the order of the upper triangle, row by row. */
static json_object *pair_at(const struct matrix *m, size_t row, size_t column)
{
	size_t a = MIN(row, column), b = MAX(row, column);

	return json_object_array_get_idx(m->pairs,
					 a * m->peers.count - a * (a + 1) / 2 + b - a - 1);
}

static void print_pair_cell(json_object *pair)
{
	const char *route = p2p_get_string(pair, "route");
	const char *mark = streq(route, "direct")       ? "+"
			   : streq(route, "redirected") ? "!"
			   : streq(route, "host")       ? ""
							: "?";

	printf("%s%6s%s", colour_of(route),
	       p2p_label("%s%s", p2p_get_string(pair, "relation"), mark).text, plain());
}

static void print_block(const struct matrix *m, size_t first, size_t end)
{
	printf("\n%6s", "");
	for (size_t column = first; column < end; column++)
		printf("%6s", p2p_get_string(m->peers.items[column], "label"));
	for (size_t row = 0; row < m->peers.count; row++) {
		printf("\n%-6s", p2p_get_string(m->peers.items[row], "label"));
		for (size_t column = first; column < end; column++)
			if (row == column)
				printf("%6s", ".");
			else
				print_pair_cell(pair_at(m, row, column));
	}
	putchar('\n');
}

static void print_matrix(struct cli *cli)
{
	struct matrix m = { .pairs = p2p_get(cli->report, "pairs") };

	EACH_JSON(peer, p2p_get(cli->report, "peers"))
		if (!p2p_get_bool(peer, "vfio"))
			P2P_APPEND(&cli->arena, m.peers, peer);
	if (!p2p_get_length(m.pairs) || !m.peers.count)
		return;

	size_t blocks = (m.peers.count + MAX_COLUMNS - 1) / MAX_COLUMNS,
	       width = (m.peers.count + blocks - 1) / blocks;
	for (size_t first = 0; first < m.peers.count; first += width)
		print_block(&m, first, MIN(first + width, m.peers.count));
	printf("\n%s+ direct   ! redirected by ACS   ? unknown   no mark: through the CPU\n"
	       "PIX one switch   PXB several   PHB one host bridge   NODE one NUMA node\n"
	       "SYS across NUMA nodes%s\n",
	       dim(), plain());
}

int verb_topo(struct cli *cli)
{
	if (cli->json && cli->dot)
		return complain(EXIT_USAGE, "--json and --dot exclude each other");

	int status = obtain_report(cli);
	if (status || cli->json)
		return status ?: print_report(cli);
	if (cli->dot) {
		print_dot(cli);
	} else {
		print_tree(cli);
		print_matrix(cli);
		if (p2p_get_length(p2p_get(cli->report, "tree")))
			putchar('\n');
		print_state(cli->report);
	}
	return status_of(cli, p2p_get_string(cli->report, "state"));
}
