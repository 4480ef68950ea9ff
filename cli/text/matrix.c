/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "text/labels.h"
#include "text/matrix.h"
#include "text/terminal.h"

#define MAX_COLUMNS 12

struct matrix {
	struct p2p_strings peers; /* the labels of those that form pairs */
	const struct p2p_report_pair *pairs;
};

/* Pairs come in the order of the upper triangle, row by row. */
static const struct p2p_report_pair *pair_at(const struct matrix *m, size_t row, size_t column)
{
	size_t a = MIN(row, column), b = MAX(row, column);

	return &m->pairs[a * m->peers.count - a * (a + 1) / 2 + b - a - 1];
}

static void print_pair_cell(const struct p2p_report_pair *pair)
{
	static const char *const marks[] = {
		[P2P_VERDICT_GOOD] = "+",     [P2P_VERDICT_UNKNOWN] = "?",
		[P2P_VERDICT_DEGRADED] = "-", [P2P_VERDICT_UNSAFE] = "!",
		[P2P_VERDICT_REFUSED] = "x",
	};
	const char *way = relation_label(pair, "");

	if (pair->transport != P2P_TRANSPORT_PCIE)
		way = pair->transport == P2P_TRANSPORT_NVLINK ? "NV" : "XGMI";
	printf("%s%6s%s", colour_of(p2p_verdict_names[pair->verdict]),
	       p2p_label("%s%s", way, marks[pair->verdict]).text, plain());
}

static void print_block(const struct matrix *m, size_t first, size_t end)
{
	printf("\n%6s", "");
	for (size_t column = first; column < end; column++)
		printf("%6s", m->peers.items[column]);
	for (size_t row = 0; row < m->peers.count; row++) {
		printf("\n%-6s", m->peers.items[row]);
		for (size_t column = first; column < end; column++)
			if (row == column)
				printf("%6s", ".");
			else
				print_pair_cell(pair_at(m, row, column));
	}
	putchar('\n');
}

void print_matrix(struct cli *cli)
{
	struct matrix m = { .pairs = cli->report.pairs.items };

	EACH(peer, cli->report.peers)
		if (!peer->vfio)
			P2P_APPEND(&cli->arena, m.peers, peer->label);
	if (m.peers.count < 2 || cli->report.pairs.count != m.peers.count * (m.peers.count - 1) / 2)
		return;

	size_t blocks = (m.peers.count + MAX_COLUMNS - 1) / MAX_COLUMNS,
	       width = (m.peers.count + blocks - 1) / blocks;
	for (size_t first = 0; first < m.peers.count; first += width)
		print_block(&m, first, MIN(first + width, m.peers.count));
	printf("\n%s+ good   - degraded   ! unsafe   x refused   ? unknown\n"
	       "PIX one switch   PXB several   PHB one host bridge   NODE one NUMA node\n"
	       "SYS across NUMA nodes   NV NVLink   XGMI xGMI%s\n",
	       dim(), plain());
}
