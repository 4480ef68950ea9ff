/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "text/job.h"
#include "text/labels.h"
#include "text/terminal.h"

#define MAX_NAMED 8 /* pairs on a line */
#define MAX_HOSTS 4

static const char *const ways[] = {
	[P2P_VIA_UNKNOWN] = "by a path that the log does not name",
	[P2P_VIA_NET] = "through the network",
	[P2P_VIA_SHM] = "through host memory",
	[P2P_VIA_MIXED] = "partly by P2P",
	[P2P_VIA_P2P] = "by P2P",
};

static const char *gpu_label(struct cli *cli, const char *address)
{
	p2p_address number = 0;

	if (!p2p_address_is_placeholder(address) || !p2p_address_parse(address, &number))
		return device_label(&cli->report, address);
	return p2p_format(&cli->arena, "dev%u", P2P_BUS(number));
}

static void print_connections(struct cli *cli, const char *host, bool names_host,
			      enum p2p_job_transport transport)
{
	struct p2p_arena *arena = &cli->arena;
	struct p2p_strings names = {};
	size_t more = 0;

	EACH(connection, cli->report.job->connections) {
		if (!streq(connection->host, host) || connection->transport != transport)
			continue;
		if (names.count == MAX_NAMED)
			more++;
		else
			P2P_APPEND(arena, names,
				   p2p_format(arena, "%s+%s", gpu_label(cli, connection->a),
					      gpu_label(cli, connection->b)));
	}
	if (more)
		P2P_APPEND(arena, names, p2p_format(arena, "and %zu more", more));
	if (names.count && names_host)
		P2P_APPEND(arena, names, p2p_format(arena, "on %s", host ?: "a host"));
	if (names.count)
		print_marked("", p2p_format(arena, "%s: %s", p2p_join(arena, names, " "),
					    ways[transport]));
}

void print_job(struct cli *cli)
{
	const struct p2p_report_job *job = cli->report.job;
	struct p2p_arena *arena = &cli->arena;
	struct p2p_strings hosts = {};

	if (!job || !job->library)
		return;
	putchar('\n');
	print_marked("job",
		     p2p_format(arena, "%s%s%s, %s", p2p_library_title(job->library),
				job->version ? " " : "", job->version ?: "", ways[job->transport]));
	EACH(connection, job->connections)
		if (!p2p_strings_have(hosts, connection->host))
			P2P_APPEND(arena, hosts, connection->host);
	for (size_t i = 0; i < MIN(hosts.count, MAX_HOSTS); i++)
		for (enum p2p_job_transport transport = P2P_VIA_NET; transport <= P2P_VIA_P2P;
		     transport++)
			print_connections(cli, hosts.items[i], hosts.count > 1, transport);
	if (hosts.count > MAX_HOSTS)
		print_marked("",
			     p2p_format(arena, "And %zu more host%s; --json lists all.",
					hosts.count - MAX_HOSTS, plural(hosts.count - MAX_HOSTS)));
}
