/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "import/nccl-line.h"

static bool parse_end(const char *word, struct p2p_job_end *ret)
{
	char *rest;

	*ret = (struct p2p_job_end){ strtoull(word, &rest, 10) };
	if (rest == word || !rest[0])
		return rest != word;

	size_t length = strspn(rest + 1, "0123456789abcdef");
	if (rest[0] != '[' || length >= sizeof(ret->id) || !streq(rest + 1 + length, "]"))
		return false;
	memcpy(ret->id, rest + 1, length);
	return true;
}

/* A line that was cut short names none. Old versions say "via direct shared memory". */
static enum p2p_job_transport parse_transport(const char *word)
{
	if (startswith(word, "P2P"))
		return P2P_VIA_P2P;
	if (startswith(word, "SHM") || streq(word, "direct"))
		return P2P_VIA_SHM;
	return startswith(word, "NET") || startswith(word, "COLLNET") ? P2P_VIA_NET
								      : P2P_VIA_UNKNOWN;
}

bool p2p_job_log_connection(const struct p2p_words *words, size_t via,
			    struct p2p_job_connection *ret)
{
	const char *before = p2p_word(words, via - 1), *after = p2p_word(words, via + 1);
	size_t to = before[0] == '[' ? via - 2 : via - 1;
	struct p2p_job_connection connection = {
		.transport = parse_transport(after),
		.is_received = streq(before, "[receive]"),
		.uses_gpudirect =
			strstr(after, "GDRDMA") || strstr(p2p_word(words, via + 2), "GDRDMA"),
		.lacks_gpudirect = startswith(after, "NET/IB") && !strstr(after, "GDRDMA"),
	};

	/* A web page or a JSON log spells the arrow's head in its own way. */
	if (!streq(p2p_word(words, via), "via") || !connection.transport ||
	    p2p_word(words, to - 1)[0] != '-' || !parse_end(p2p_word(words, to), &connection.to) ||
	    !parse_end(p2p_word(words, to - 2), &connection.from))
		return false;
	*ret = connection;
	return true;
}

const char *p2p_job_log_warning(const char *line)
{
	static const char mark[] = "NCCL WARN ";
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
