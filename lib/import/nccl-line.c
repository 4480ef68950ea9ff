/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "import/nccl-line.h"

/* Reads RANK[DEVICE], and returns what follows it or NULL. */
static const char *scan_rank(const char *text, uint64_t *ret)
{
	char *end;

	*ret = strtoull(text, &end, 10);
	if (end == text || *end != '[')
		return NULL;
	end = strchr(end, ']');
	return end ? end + 1 : NULL;
}

bool p2p_job_log_connection(const char *line, struct p2p_job_connection *ret)
{
	struct p2p_job_connection connection;
	const char *at = strstr(line, "NCCL INFO Channel ");

	at = at ? strstr(at, " : ") : NULL;
	at = at ? scan_rank(at + strlen(" : "), &connection.from) : NULL;
	at = at ? startswith(at, " -> ") : NULL;
	at = at ? scan_rank(at, &connection.to) : NULL;
	at = at ? strstr(at, " via ") : NULL;
	if (!at)
		return false;

	/* Any other transport, such as NET or COLLNET, is a network's. */
	if (startswith(at, " via P2P/"))
		connection.transport = P2P_VIA_P2P;
	else if (startswith(at, " via SHM"))
		connection.transport = P2P_VIA_SHM;
	else
		connection.transport = P2P_VIA_NET;
	*ret = connection;
	return true;
}

const char *p2p_job_log_warning(const char *line)
{
	static const char mark[] = " NCCL WARN ";
	const char *at = strstr(line, mark);

	return at ? at + strlen(mark) : NULL;
}

enum p2p_job_transport p2p_job_transport_add(enum p2p_job_transport so_far,
					     enum p2p_job_transport connection)
{
	if (so_far == P2P_VIA_UNKNOWN || so_far == connection)
		return connection;
	if (so_far >= P2P_VIA_MIXED || connection == P2P_VIA_P2P)
		return P2P_VIA_MIXED;
	return P2P_VIA_NET;
}
