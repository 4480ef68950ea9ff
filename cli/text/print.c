/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>
#include <stdio.h>

#include "text/findings.h"
#include "text/job.h"
#include "text/labels.h"
#include "text/print.h"
#include "text/terminal.h"
#include "text/verdicts.h"

static bool has_bad_pair(struct p2p_report_pairs pairs)
{
	EACH(pair, pairs)
		if (pair->verdict >= P2P_VERDICT_DEGRADED)
			return true;
	return false;
}

/* A policy can make the state ok, but that word would mislead beside a bad verdict. */
static const char *state_mark(const struct p2p_report *report)
{
	if (report->state == P2P_INFO &&
	    (has_bad_pair(report->pairs) || has_bad_pair(report->nics)))
		EACH(finding, report->findings)
			if (finding->ignored)
				return "accepted";
	return p2p_state_names[report->state];
}

void print_state(const struct p2p_report *report)
{
	print_marked(state_mark(report), report->summary);
	if (report->repairs)
		printf("%*s%" PRIu64 " repair%s in this boot\n", INDENT, "", report->repairs,
		       plural(report->repairs));
}

static void print_ports(const struct p2p_report *report)
{
	static const char *const traffic_names[] = {
		[P2P_UNKNOWN] = "unknown", [P2P_NO] = "direct", [P2P_YES] = "redirected"
	};
	bool has_heading = false;

	EACH(port, report->ports) {
		const char *traffic = traffic_names[port->redirects];

		if (!port->rule)
			continue;
		if (!has_heading)
			printf("\n%sPORT          ID         ACS   TRAFFIC     HELD      RULE%s\n",
			       dim(), plain());
		has_heading = true;
		printf("%-13s %-10s %-5s %s%-11s%s %-9s %s\n", port->address, port->id ?: "-",
		       acs_label(port, "-").text, colour_of(traffic), traffic, plain(),
		       port->held ? p2p_hold_names[port->held] : "-", port->rule);
	}
}

static void print_triggers(const struct p2p_report *report)
{
	if (report->triggers.count)
		printf("\n%sTRIGGER       STATE%s\n", dim(), plain());
	EACH(trigger, report->triggers)
		if (trigger->live)
			printf("%-13s live\n", trigger->name);
		else
			printf("%-13s left to the poll: %s\n", trigger->name, trigger->error ?: "");
}

static const char *iommu_label(const struct p2p_report_peer *peer)
{
	if (peer->vfio)
		return "(VFIO)";
	return peer->iommu ? p2p_iommu_names[peer->iommu] : "-";
}

static void print_peers(const struct p2p_report *report)
{
	if (report->peers.count)
		printf("\n%sPEER   ADDRESS       NAME                          BAR   LINK      IOMMU%s\n",
		       dim(), plain());
	EACH(peer, report->peers) {
		const char *name = peer->name ?: peer->id;

		printf("%-6s %-13s ", peer->label,
		       p2p_address_is_placeholder(peer->address) ? "-" : peer->address);
		print_cell(name && name[0] ? name : "-", 25);
		printf("     %-5s %-9s %s\n", bar_label(peer, "-").text,
		       link_label(peer->link).text, iommu_label(peer));
	}
}

int print_report(struct cli *cli)
{
	const struct p2p_report *report = &cli->report;
	int status = status_of(cli, report->state);

	if (cli->json)
		return print_report_json(cli, status);
	print_state(report);
	print_verdicts(cli);
	print_job(cli);
	if (cli->verbose)
		print_ports(report);
	if (cli->verbose || !report->pairs.count)
		print_peers(report);
	if (cli->verbose)
		print_triggers(report);
	print_steps(cli, report->findings);
	return status;
}

void print_port_changes(const struct cli *cli)
{
	size_t count = cli->report.changes.count;
	const char *verb = cli->dry_run ? "Would change" : "Changed";

	EACH(change, cli->report.changes)
		printf("%s  ACS control %04" PRIx64 " -> %04" PRIx64 "%s\n", change->address,
		       change->old, change->new,
		       change->action == P2P_ACTION_ISOLATE ? "  (isolation given back)" : "");
	if (count)
		printf("%s %zu port%s.\n", verb, count, plural(count));
	else
		printf("%s no port.\n", verb);
}

int print_state_only(const struct cli *cli)
{
	if (cli->json)
		return print_report_json(cli, EXIT_OK);
	print_state(&cli->report);
	return EXIT_OK;
}
