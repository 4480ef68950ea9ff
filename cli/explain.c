/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "look.h"
#include "text/benchmarks.h"
#include "text/explanation.h"
#include "text/findings.h"
#include "text/labels.h"
#include "verbs.h"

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

static int complain_of_pair(const struct cli *cli, const struct p2p_explanation *e)
{
	if (p2p_report_find_peer(&cli->report, e->from) &&
	    p2p_report_find_peer(&cli->report, e->to))
		return complain(EXIT_USAGE, "there are too many peers to trace pairs");
	return complain(
		EXIT_USAGE,
		"%s and %s are not a GPU and its nearest RDMA NIC; the gpu-nic profile makes every such NIC a peer",
		device_label(&cli->report, e->from), device_label(&cli->report, e->to));
}

static int print_as_json(struct cli *cli, const struct p2p_explanation *e)
{
	struct p2p_json root = p2p_json_root(&cli->arena.failed);
	AUTO(json_object_putp) json_object *result = root.node;

	p2p_json_string(root, "state", p2p_state_names[e->state]);
	p2p_json_string(root, "verdict", e->conclusion);
	p2p_json_string(root, "test_command",
			benchmark_command(cli, e->from, e->to, e->pair->environment));
	p2p_json_string(root, "p2pctl_command", own_test_command(cli, e->from, e->to));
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
	int status = obtain_report(cli);
	if (status)
		return status;

	const char *from = find_end(cli, cli->operands.items[0]);
	if (!from)
		return EXIT_USAGE;

	const char *to = find_end(cli, cli->operands.items[1]);
	if (!to)
		return EXIT_USAGE;
	if (streq(from, to))
		return complain(EXIT_USAGE, "name two different peers");

	const struct p2p_explanation e = p2p_explain(&cli->arena, &cli->report, from, to);
	if (!e.pair)
		return complain_of_pair(cli, &e);
	if (cli->json)
		return print_as_json(cli, &e);
	print_explanation(cli, &e);
	return status_of(cli, e.state);
}
