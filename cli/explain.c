/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "look.h"
#include "test-command.h"
#include "text/findings.h"
#include "text/labels.h"
#include "text/terminal.h"
#include "text/tree.h"
#include "verbs.h"

struct explanation {
	const char *from, *to; /* addresses */
	const struct p2p_report_pair *pair;
	LIST(const struct p2p_report_hop *)
	hops;        /* from one to the other; NULL stands for the CPU */
	size_t turn; /* the index of the hop in which traffic turns */
	struct p2p_report_findings findings;
	enum p2p_severity state;
	const char *conclusion, *command, *own_command;
};

/* The addresses of the peers, and of both ends of the paths to NICs. */
static struct p2p_strings known_ends(struct cli *cli)
{
	struct p2p_strings ends = {};

	EACH(peer, cli->report.peers)
		P2P_APPEND(&cli->arena, ends, peer->address);
	EACH(path, cli->report.nics) {
		if (!p2p_strings_have(ends, path->a))
			P2P_APPEND(&cli->arena, ends, path->a);
		if (!p2p_strings_have(ends, path->b))
			P2P_APPEND(&cli->arena, ends, path->b);
	}
	return ends;
}

/* Returns the address, or NULL if it has complained. */
static const char *find_end(struct cli *cli, const char *name)
{
	struct p2p_strings ends = known_ends(cli), known = {};

	EACH(end, ends) {
		const struct p2p_report_peer *peer = p2p_report_find_peer(&cli->report, *end);
		const char *label = device_label(&cli->report, *end);

		if (!device_is_called(&cli->report, *end, name)) {
			P2P_APPEND(&cli->arena, known,
				   streq(label, *end)
					   ? label
					   : p2p_format(&cli->arena, "%s (%s)", label, *end));
			continue;
		}
		if (!peer || !peer->vfio)
			return *end;
		complain(EXIT_USAGE, "%s is bound to or reserved for VFIO, and forms no pair",
			 name);
		return NULL;
	}
	complain(EXIT_USAGE,
		 "'%s' is not a peer, nor a GPU's nearest RDMA NIC; this machine has %s", name,
		 known.count ? p2p_join(&cli->arena, known, ", ") : "none");
	return NULL;
}

static int complain_of_pair(const struct cli *cli, const struct explanation *e)
{
	if (p2p_report_find_peer(&cli->report, e->from) &&
	    p2p_report_find_peer(&cli->report, e->to))
		return complain(EXIT_USAGE, "there are too many peers to trace pairs");
	return complain(
		EXIT_USAGE,
		"%s and %s are not a GPU and its nearest RDMA NIC; the gpu-nic profile makes every such NIC a peer",
		device_label(&cli->report, e->from), device_label(&cli->report, e->to));
}

/* Adds a device and the bridges above it, up to but without `end`. */
static void climb(struct cli *cli, struct explanation *e, const char *start, const char *end)
{
	const struct p2p_report_hop *hop = p2p_report_find_hop(&cli->report, start);

	while (hop && !streq(hop->address, end)) {
		P2P_APPEND(&cli->arena, e->hops, hop);
		hop = p2p_report_find_hop(&cli->report, hop->parent);
	}
}

static void trace(struct cli *cli, struct explanation *e)
{
	const char *turn = e->pair->route == P2P_ROUTE_REDIRECTED ? NULL : e->pair->turn;
	struct explanation way_down = {};

	climb(cli, e, e->from, turn);
	e->turn = e->hops.count;
	P2P_APPEND(&cli->arena, e->hops, p2p_report_find_hop(&cli->report, turn));
	climb(cli, &way_down, e->to, turn);
	for (size_t i = way_down.hops.count; i-- > 0;)
		P2P_APPEND(&cli->arena, e->hops, way_down.hops.items[i]);
}

static bool is_on_route(const struct explanation *e, const char *address)
{
	EACH(hop, e->hops)
		if (*hop && streq((*hop)->address, address))
			return true;
	return false;
}

static bool bears_on_pair(const struct explanation *e, const struct p2p_report_finding *finding)
{
	if (finding->peer && p2p_strings_have(e->pair->folded, finding->code))
		return true;
	if (finding->device && !is_on_route(e, finding->device))
		return false;
	if (finding->peer && !is_on_route(e, finding->peer))
		return false;
	/* The link above the switch in which traffic turns is not crossed. */
	return !(e->pair->route == P2P_ROUTE_DIRECT && finding->check == P2P_CHECK_LINK &&
		 streq(finding->device, e->pair->turn));
}

static const char *conclusion_of(const struct explanation *e)
{
	if (e->pair->verdict != P2P_VERDICT_GOOD || e->state == P2P_INFO)
		return e->pair->reason;
	return "The route looks good, but something else on the host needs attention.";
}

static void judge(struct cli *cli, struct explanation *e)
{
	EACH(finding, cli->report.findings) {
		if (!bears_on_pair(e, finding))
			continue;
		P2P_APPEND(&cli->arena, e->findings, *finding);
		e->state = MAX(e->state, finding->severity);
	}
	e->conclusion = conclusion_of(e);
}

static void print_route(struct cli *cli, const struct explanation *e)
{
	struct tree tree = tree_make(cli);

	for (size_t i = 0; i < e->hops.count && !cli->arena.failed; i++) {
		if (!e->hops.items[i]) {
			puts(e->pair->route == P2P_ROUTE_UNKNOWN ? "  turn (unknown)"
								 : "  turn the CPU");
			continue;
		}

		struct node node = *tree_find(tree, e->hops.items[i]->address);
		node.fault = MIN(node.fault, e->state); /* the rest is other pairs' trouble */
		if (i == e->turn) {
			node.link.text[0] = '\0'; /* the link above the turn is not crossed */
			print_node(&node, "  turn ");
		} else {
			print_node(&node, i < e->turn ? "  up   " : "  down ");
		}
	}
}

static void print_heading(const struct p2p_report *report, const struct explanation *e)
{
	const char *route = p2p_route_names[e->pair->route];

	printf("%s to %s: ", device_label(report, e->from), device_label(report, e->to));
	if (e->pair->transport != P2P_TRANSPORT_PCIE)
		printf("%s. Unused PCIe: ", transport_label(e->pair->transport));
	printf("%s, route %s%s%s, ceiling %s\n\n", relation_label(e->pair, "relation unknown"),
	       colour_of(route), route, plain(), ceiling_label(e->pair).text);
}

/* An unsafe transfer may hang the machine, and a refused one would pass through host memory. */
static bool is_worth_testing(const struct explanation *e)
{
	return e->state <= P2P_WARN && e->pair->verdict < P2P_VERDICT_UNSAFE;
}

static void print_how_to_test(struct cli *cli, const struct explanation *e)
{
	const char *comparison = "";

	if (e->pair->transport == P2P_TRANSPORT_PCIE && e->pair->ceiling_mb_per_s != P2P_NO_NUMBER)
		comparison = p2p_format(
			&cli->arena,
			", and compare it with the ceiling: %s one way, before packet overhead",
			ceiling_label(e->pair).text);
	print_marked("",
		     p2p_format(&cli->arena, "To see what a job gets, run this%s.", comparison));
	if (e->command)
		printf("\n  %s%s%s\n", bold(), e->command, plain());
}

static void print_text(struct cli *cli, const struct explanation *e)
{
	print_heading(&cli->report, e);
	print_route(cli, e);
	putchar('\n');
	print_marked(p2p_verdict_names[e->pair->verdict], e->conclusion);
	if (is_worth_testing(e))
		print_how_to_test(cli, e);
	print_steps(cli, e->findings);
	if (!e->own_command)
		return;
	putchar('\n');
	print_marked("",
		     p2p_format(&cli->arena, "To prove that it works, with nothing to build:\n  %s",
				e->own_command));
}

static int print_as_json(struct cli *cli, const struct explanation *e)
{
	struct p2p_json root = p2p_json_root(&cli->arena.failed);
	AUTO(json_object_putp) json_object *result = root.node;

	p2p_json_string(root, "state", p2p_state_names[e->state]);
	p2p_json_string(root, "verdict", e->conclusion);
	p2p_json_string(root, "test_command", e->command);
	p2p_json_string(root, "p2pctl_command", e->own_command);
	p2p_fields_write_all(p2p_json_object(root, "pair"), p2p_pair_fields, e->pair);

	struct p2p_json hops = p2p_json_array(root, "hops");
	EACH(hop, e->hops)
		if (*hop)
			p2p_fields_write_all(p2p_json_object(hops, NULL), p2p_hop_fields, *hop);
	write_findings(root, e->findings);
	return print_json(result, status_of(cli, e->state));
}

int verb_explain(struct cli *cli)
{
	struct explanation e = {};
	int status = obtain_report(cli);

	if (status)
		return status;
	e.from = find_end(cli, cli->operands.items[0]);
	if (!e.from)
		return EXIT_USAGE;
	e.to = find_end(cli, cli->operands.items[1]);
	if (!e.to)
		return EXIT_USAGE;
	if (streq(e.from, e.to))
		return complain(EXIT_USAGE, "name two different peers");
	e.pair = p2p_report_find_pair(cli->report.pairs, e.from, e.to)
			 ?: p2p_report_find_pair(cli->report.nics, e.from, e.to);
	if (!e.pair)
		return complain_of_pair(cli, &e);

	trace(cli, &e);
	judge(cli, &e);
	e.command = test_command(cli, e.from, e.to, e.pair->environment);
	e.own_command = own_test_command(cli, e.from, e.to);
	if (cli->json)
		return print_as_json(cli, &e);
	print_text(cli, &e);
	return status_of(cli, e.state);
}
