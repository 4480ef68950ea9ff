/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The report as text. */

#include <inttypes.h>
#include <stdio.h>

#include "cli.h"
#include "pci/link.h"
#include "terminal.h"

#define INDENT 9
#define MAX_NAMED 12 /* devices listed under one finding */
#define MAX_PAIR_ROWS 10

int print_json(json_object *object)
{
	const char *text = object ? p2p_json_text(object, true) : NULL;

	return text ? puts(text) < 0 : complain(EXIT_UNKNOWN, "out of memory");
}

int status_of(const struct cli *cli, const char *state)
{
	if (streq(state, "ok") || streq(state, "info"))
		return EXIT_OK;
	if (streq(state, "warn"))
		return cli->strict ? EXIT_FAIL : EXIT_OK;
	return streq(state, "fail") ? EXIT_FAIL : EXIT_UNKNOWN;
}

struct p2p_label link_label(json_object *link)
{
	return p2p_link_label((unsigned)p2p_get_number(link, "generation"),
			      (unsigned)p2p_get_number(link, "width"));
}

struct p2p_label ceiling_label(json_object *pair)
{
	uint64_t ceiling = p2p_get_number(pair, "ceiling_mb_per_s");

	return ceiling ? p2p_label("%.1f GB/s", (double)ceiling / 1000) : p2p_label("unknown");
}

static const char *or_dash(const char *text)
{
	return text[0] ? text : "-";
}

void print_state(json_object *report)
{
	const char *state = p2p_get_string(report, "state");
	uint64_t repairs = p2p_get_number(report, "repairs");

	printf("%s%-*s%s", colour_of(state), INDENT, state, plain());
	print_folded(p2p_get_string(report, "summary"), INDENT, INDENT);
	if (repairs)
		printf("%*s%" PRIu64 " repair%s in this boot\n", INDENT, "", repairs,
		       plural(repairs));
}

static void print_ports(json_object *ports)
{
	bool any = false;

	EACH_JSON(port, ports) {
		const char *held = p2p_get_string(port, "held");
		bool known = p2p_get(port, "acs_control"),
		     redirects = p2p_get_bool(port, "redirects");

		if (!p2p_get(port, "rule"))
			continue;
		if (!any)
			printf("\n%sPORT          ID         ACS   TRAFFIC     HELD      RULE%s\n",
			       dim(), plain());
		any = true;

		const char *traffic = !known ? "unknown" : redirects ? "redirected" : "direct";
		printf("%-13s %-10s %-5s %s%-11s%s %-9s %s\n", p2p_get_string(port, "address"),
		       or_dash(p2p_get_string(port, "id")),
		       known ? p2p_label("%04" PRIx64, p2p_get_number(port, "acs_control")).text
			     : "-",
		       colour_of(traffic), traffic, plain(), or_dash(held),
		       p2p_get_string(port, "rule"));
	}
}

static void print_peers(json_object *peers)
{
	if (p2p_get_length(peers))
		printf("\n%sPEER   ADDRESS       NAME                          BAR   LINK      IOMMU%s\n",
		       dim(), plain());
	EACH_JSON(peer, peers) {
		uint64_t bytes = p2p_get_number(p2p_get(peer, "bar"), "bytes");

		printf("%-6s %-13s ", p2p_get_string(peer, "label"),
		       p2p_get_string(peer, "address"));
		print_cell(or_dash(p2p_get_string(peer, p2p_get(peer, "name") ? "name" : "id")),
			   25);
		printf("     %-5s %-9s %s\n", bytes ? p2p_size_label(bytes).text : "-",
		       link_label(p2p_get(peer, "link")).text,
		       p2p_get_bool(peer, "vfio") ? "(VFIO)"
						  : or_dash(p2p_get_string(peer, "iommu")));
	}
}

static const char *label_of(json_object *report, const char *address)
{
	return p2p_get_string(p2p_get_where(p2p_get(report, "peers"), "address", address), "label");
}

static void print_pairs(json_object *report)
{
	json_object *pairs = p2p_get(report, "pairs");
	size_t count = p2p_get_length(pairs);

	if (count > MAX_PAIR_ROWS) {
		printf("\n%zu pairs:", count);
		for (const char *const *route = p2p_route_names; *route; route++) {
			size_t with_route = 0;

			EACH_JSON(pair, pairs)
				with_route += streq(p2p_get_string(pair, "route"), *route);
			if (with_route)
				printf(" %zu %s%s%s,", with_route, colour_of(*route), *route,
				       plain());
		}
		puts(" as 'p2pctl topo' shows");
		return;
	}
	if (count)
		printf("\n%sPAIR          RELATION  ROUTE       CEILING%s\n", dim(), plain());
	EACH_JSON(pair, pairs) {
		const char *route = p2p_get_string(pair, "route");

		printf("%-13s %-9s %s%-11s%s %s\n",
		       p2p_label("%s %s", label_of(report, p2p_get_string(pair, "a")),
				 label_of(report, p2p_get_string(pair, "b")))
			       .text,
		       or_dash(p2p_get_string(pair, "relation")), colour_of(route), route, plain(),
		       ceiling_label(pair).text);
	}
}

static bool same(json_object *a, json_object *b, const char *key)
{
	return streq(p2p_get_string(a, key), p2p_get_string(b, key));
}

/* Prints one summary, and every device that it is said of. Takes those findings out of `rest`. */
static void print_statement(struct cli *cli, json_object **rest, size_t count)
{
	json_object *first = rest[0];
	const char *severity = p2p_get_string(first, "severity");
	struct p2p_strings devices = {};
	size_t more = 0;

	for (size_t i = 0; i < count; i++) {
		if (!rest[i] || !same(rest[i], first, "summary") ||
		    !same(rest[i], first, "remedy") || !same(rest[i], first, "severity"))
			continue;
		if (devices.count == MAX_NAMED)
			more++;
		else if (p2p_get(rest[i], "peer"))
			P2P_APPEND(
				&cli->arena, devices,
				p2p_format(&cli->arena, "%s+%s",
					   label_of(cli->report, p2p_get_string(rest[i], "device")),
					   label_of(cli->report, p2p_get_string(rest[i], "peer"))));
		else if (p2p_get(rest[i], "device"))
			P2P_APPEND(&cli->arena, devices, p2p_get_string(rest[i], "device"));
		rest[i] = NULL;
	}
	if (more)
		P2P_APPEND(&cli->arena, devices, p2p_format(&cli->arena, "and %zu more", more));
	printf("%s%-*s%s", colour_of(severity), INDENT, severity, plain());
	print_folded(p2p_format(&cli->arena, "%s [%s%s]", p2p_get_string(first, "summary"),
				p2p_get_string(first, "code"),
				p2p_get_bool(first, "ignored") ? ", ignored" : ""),
		     INDENT, INDENT);
	if (devices.count) {
		printf("%*s%s", INDENT, "", dim());
		print_folded(p2p_join(&cli->arena, devices, " "), INDENT, INDENT);
		fputs(plain(), stdout);
	}
}

/* Findings with one remedy have one cause, and read as one. */
void print_findings(struct cli *cli, json_object *findings, bool numbered)
{
	size_t count = 0, step = 0;
	json_object **rest =
		p2p_alloc(&cli->arena, p2p_get_length(findings), sizeof(json_object *));

	EACH_JSON(finding, rest ? findings : NULL)
		rest[count++] = finding;
	for (size_t i = 0; i < count; i++) {
		json_object *cause = rest[i];

		if (!cause)
			continue;
		putchar('\n');
		for (size_t j = i, said = 0; j < count; j++) {
			if (!rest[j] || !same(rest[j], cause, "remedy"))
				continue;
			if (said++ < MAX_NAMED)
				print_statement(cli, rest + j, count - j);
			rest[j] = NULL;
		}
		if (numbered && !streq(p2p_get_string(cause, "severity"), "info"))
			printf("%s%-*s%s", bold(), INDENT, p2p_label("step %zu", ++step).text,
			       plain());
		else
			printf("%s%*s%s", bold(), INDENT, "-> ", plain());
		print_folded(p2p_get_string(cause, "remedy"), INDENT, INDENT);
	}
}

int print_report(struct cli *cli)
{
	json_object *report = cli->report;
	int status = status_of(cli, p2p_get_string(report, "state"));

	if (cli->json)
		return print_json(report) ?: status;
	print_state(report);
	print_ports(p2p_get(report, "ports"));
	print_peers(p2p_get(report, "peers"));
	print_pairs(report);
	print_findings(cli, p2p_get(report, "findings"), false);
	return status;
}
