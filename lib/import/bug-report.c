/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "import/format.h"
#include "source/drivers.h"
#include "source/host.h"

struct parser {
	bool cmdline_follows, in_fabric_manager;
};

static bool detect(const char *line)
{
	return startswith(line, "Start of NVIDIA bug report");
}

/* The fabric manager's status is in a bug report, as systemctl gives it. */
static void parse_unit_status(struct parser *p, struct p2p_host *host, const char *line)
{
	if (strstr(line, ".service - "))
		p->in_fabric_manager = strstr(line, "nvidia-fabricmanager.service - ");
	else if (p->in_fabric_manager && startswith(line, "Active: "))
		host->fabric_manager = p2p_tristate(startswith(line, "Active: active"));
	else if (startswith(line, "Unit nvidia-fabricmanager.service could not be found"))
		host->fabric_manager = P2P_NO;
}

/* A file is quoted as "*** PATH", then "*** ls: ...", then its content. */
static int parse(struct p2p_reading *reading, void *state, const char *line)
{
	struct parser *p = state;
	struct p2p_facts *facts = reading->facts;

	if (startswith(line, "*** ") || startswith(line, "____")) {
		if (!startswith(line, "*** ls:"))
			p->cmdline_follows = streq(line, "*** /proc/cmdline");
	} else if (p->cmdline_follows) {
		facts->host.cmdline = p2p_import(&facts->arena, line);
		p->cmdline_follows = false;
	} else {
		p2p_host_parse_cpu_line(&facts->host, line);
		p2p_drivers_parse_nvidia_line(&facts->host, &facts->arena, line);
		parse_unit_status(p, &facts->host, line);
	}
	return P2P_LINE_PASSED_ON;
}

static int end_file(struct p2p_reading *reading, void *state)
{
	*(struct parser *)state = (struct parser){};
	return 0;
}

const struct p2p_format p2p_format_bug_report = {
	.detect = detect,
	.source = P2P_EXCERPT_SOURCE,
	.state_size = sizeof(struct parser),
	.parse = parse,
	.end_file = end_file,
};
