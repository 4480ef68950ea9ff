/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "cli.h"
#include "terminal.h"
#include "tree.h"

struct explanation {
	json_object *peers[2], *pair;
	LIST(json_object *) hops; /* from one peer to the other; NULL stands for the CPU */
	json_object *findings;
	const char *state, *verdict, *command;
};

static json_object *find_peer(struct cli *cli, const char *name)
{
	json_object *peers = p2p_get(cli->report, "peers");
	struct p2p_strings known = {};
	p2p_address address;

	EACH_JSON(peer, peers) {
		if (strcasecmp(name, p2p_get_string(peer, "label")) == 0 ||
		    (p2p_address_parse(name, &address) &&
		     streq(p2p_address_label(address).text, p2p_get_string(peer, "address"))))
			return peer;
		P2P_APPEND(&cli->arena, known,
			   p2p_format(&cli->arena, "%s (%s)", p2p_get_string(peer, "label"),
				      p2p_get_string(peer, "address")));
	}
	complain(EXIT_USAGE, "'%s' is not a peer; this machine has %s", name,
		 known.count ? p2p_join(&cli->arena, known, ", ") : "none");
	return NULL;
}

static json_object *find_pair(json_object *report, json_object *const *peers)
{
	const char *x = p2p_get_string(peers[0], "address"),
		   *y = p2p_get_string(peers[1], "address");

	EACH_JSON(pair, p2p_get(report, "pairs")) {
		const char *a = p2p_get_string(pair, "a"), *b = p2p_get_string(pair, "b");

		if ((streq(a, x) && streq(b, y)) || (streq(a, y) && streq(b, x)))
			return pair;
	}
	return NULL;
}

/* Adds a peer and the bridges above it, up to but without `end`. */
static void climb(struct cli *cli, struct explanation *e, json_object *peer, const char *end)
{
	json_object *tree = p2p_get(cli->report, "tree");

	for (json_object *node = p2p_get_where(tree, "address", p2p_get_string(peer, "address"));
	     node && !streq(p2p_get_string(node, "address"), end);
	     node = p2p_get_where(tree, "address", p2p_get_string(node, "parent")))
		P2P_APPEND(&cli->arena, e->hops, node);
}

/* Returns the index of the hop at which traffic turns. */
static size_t trace(struct cli *cli, struct explanation *e)
{
	const char *turn = streq(p2p_get_string(e->pair, "route"), "redirected")
				   ? ""
				   : p2p_get_string(e->pair, "turn");

	climb(cli, e, e->peers[0], turn);

	size_t summit = e->hops.count;
	P2P_APPEND(&cli->arena, e->hops,
		   p2p_get_where(p2p_get(cli->report, "tree"), "address", turn));
	climb(cli, e, e->peers[1], turn);
	for (size_t low = summit + 1, high = e->hops.count - 1; low < high && e->hops.count;
	     low++, high--) {
		json_object *swapped = e->hops.items[low];

		e->hops.items[low] = e->hops.items[high];
		e->hops.items[high] = swapped;
	}
	return summit;
}

static bool is_on_route(const struct explanation *e, const char *address)
{
	EACH(hop, e->hops)
		if (*hop && streq(p2p_get_string(*hop, "address"), address))
			return true;
	return false;
}

static void judge(struct cli *cli, struct explanation *e)
{
	const char *route = p2p_get_string(e->pair, "route");
	bool unseen = false;

	e->state = "ok";
	EACH_JSON(finding, p2p_get(cli->report, "findings")) {
		if ((p2p_get(finding, "device") &&
		     !is_on_route(e, p2p_get_string(finding, "device"))) ||
		    (p2p_get(finding, "peer") && !is_on_route(e, p2p_get_string(finding, "peer"))))
			continue;
		/* The link above the switch in which traffic turns is not crossed. */
		if (streq(route, "direct") && streq(p2p_get_string(finding, "check"), "link") &&
		    streq(p2p_get_string(finding, "device"), p2p_get_string(e->pair, "turn")))
			continue;
		if (!p2p_get_length(e->findings) &&
		    !streq(p2p_get_string(finding, "severity"), "info"))
			e->state = p2p_get_string(finding, "severity");
		unseen |= strstr(p2p_get_string(finding, "code"), ".not-in-file") != NULL;
		json_object_array_add(e->findings, json_object_get(finding));
	}
	if (streq(e->state, "fail"))
		e->verdict = "Something on the host is in the way. Take the steps in order.";
	else if (streq(e->state, "unknown") || streq(route, "unknown"))
		e->verdict = "Too little could be read to say.";
	else if (streq(route, "redirected"))
		e->verdict = "Traffic goes through the CPU, because ACS is left on by choice.";
	else if (streq(e->state, "warn"))
		e->verdict = "Nothing on the host rules P2P out, but it may be slow or unreliable.";
	else
		e->verdict =
			unseen ? "As far as this file shows, nothing on the host is in the way."
			       : "Nothing on the host is in the way.";
}

/* A runtime numbers the GPUs of its own maker that no guest has, in PCI order if it is told to. */
static size_t runtime_number(json_object *report, json_object *gpu)
{
	size_t number = 0;

	EACH_JSON(peer, p2p_get(report, "peers")) {
		if (peer == gpu)
			break;
		number += streq(p2p_get_string(peer, "class"), "gpu") &&
			  !p2p_get_bool(peer, "vfio") &&
			  strncmp(p2p_get_string(peer, "id"), p2p_get_string(gpu, "id"),
				  strlen("1002")) == 0;
	}
	return number;
}

static const char *test_command(struct cli *cli, const struct explanation *e)
{
	const char *id = p2p_get_string(e->peers[0], "id"),
		   *run = "all_reduce_perf -b 8 -e 1G -f 2 -g 2";
	size_t a = runtime_number(cli->report, e->peers[0]),
	       b = runtime_number(cli->report, e->peers[1]);

	if (!streq(p2p_get_string(e->peers[0], "class"), "gpu") ||
	    !streq(p2p_get_string(e->peers[1], "class"), "gpu") ||
	    strncmp(id, p2p_get_string(e->peers[1], "id"), strlen("1002")) != 0)
		return NULL;
	if (startswith(id, "1002:"))
		return p2p_format(&cli->arena, "HIP_VISIBLE_DEVICES=%zu,%zu rccl-tests/build/%s", a,
				  b, run);
	if (startswith(id, "8086:"))
		return "ze_peer  # from level-zero-tests";
	return p2p_format(
		&cli->arena,
		"CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=%zu,%zu \\\n    nccl-tests/build/%s",
		a, b, run);
}

static void print_text(struct cli *cli, const struct explanation *e, size_t summit)
{
	const char *route = p2p_get_string(e->pair, "route");
	struct tree tree = tree_index(cli);

	printf("%s to %s: %s, route %s%s%s, ceiling %s\n\n", p2p_get_string(e->peers[0], "label"),
	       p2p_get_string(e->peers[1], "label"),
	       p2p_get(e->pair, "relation") ? p2p_get_string(e->pair, "relation")
					    : "relation unknown",
	       colour_of(route), route, plain(), ceiling_label(e->pair).text);
	for (size_t i = 0; i < e->hops.count && !cli->arena.failed; i++) {
		if (!e->hops.items[i]) {
			puts(streq(route, "unknown") ? "  turn (unknown)" : "  turn the CPU");
			continue;
		}

		struct hop hop = *hop_find(tree, p2p_get_string(e->hops.items[i], "address"));
		if (i == summit)
			hop.link.text[0] = '\0'; /* the link above the turn is not crossed */
		hop_print(&hop, i < summit ? "  up   " : i == summit ? "  turn " : "  down ");
	}
	printf("\n%s%-9s%s", colour_of(e->state), e->state, plain());
	print_folded(e->verdict, 9, 9);
	if (!streq(e->state, "fail") && !streq(e->state, "unknown")) {
		printf("%9s", "");
		print_folded(
			p2p_format(
				&cli->arena,
				"Registers do not prove that a transfer works, so measure one, and compare it with the ceiling: %s one way, before packet overhead.",
				ceiling_label(e->pair).text),
			9, 9);
		if (e->command)
			printf("\n  %s%s%s\n", bold(), e->command, plain());
	}
	print_findings(cli, e->findings, true);
}

static int print_as_json(struct cli *cli, const struct explanation *e)
{
	struct p2p_json root = p2p_json_root(&cli->arena.failed);
	AUTO(json_object_putp) json_object *result = root.node;

	p2p_json_string(root, "state", e->state);
	p2p_json_string(root, "verdict", e->verdict);
	p2p_json_string(root, "test_command", e->command);
	p2p_json_share(root, "pair", e->pair);

	struct p2p_json hops = p2p_json_array(root, "hops");
	EACH(hop, e->hops)
		if (*hop)
			p2p_json_share(hops, NULL, *hop);
	p2p_json_share(root, "findings", e->findings);
	return print_json(result);
}

int verb_explain(struct cli *cli)
{
	AUTO(json_object_putp) json_object *findings = json_object_new_array();
	struct explanation e = { .findings = findings };
	int status = findings ? obtain_report(cli) : complain(EXIT_UNKNOWN, "out of memory");

	if (status)
		return status;
	for (size_t i = 0; i < ELEMENTS(e.peers); i++) {
		e.peers[i] = find_peer(cli, cli->operands.items[i]);
		if (!e.peers[i])
			return EXIT_USAGE;
		if (p2p_get_bool(e.peers[i], "vfio"))
			return complain(EXIT_USAGE,
					"%s is bound to or reserved for VFIO, and forms no pair",
					cli->operands.items[i]);
	}
	e.pair = find_pair(cli->report, e.peers);
	if (!e.pair)
		return complain(EXIT_USAGE, e.peers[0] == e.peers[1]
						    ? "name two different peers"
						    : "there are too many peers to trace pairs");

	size_t summit = trace(cli, &e);
	judge(cli, &e);
	e.command = test_command(cli, &e);
	if (cli->json)
		return print_as_json(cli, &e) ?: status_of(cli, e.state);
	print_text(cli, &e, summit);
	return status_of(cli, e.state);
}
