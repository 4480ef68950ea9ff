/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>

#include "import/format.h"
#include "import/host-prefix.h"
#include "import/lspci-heading.h"
#include "import/paste.h"

#define SEVERAL_HOSTS "the file has output from several hosts"
#define ONE_HOST_A_FILE "save each host's in a file of its own"

/* The length of "node7" in "node7: ...", or 0. */
static size_t name_length(const char *line)
{
	size_t length = 0;

	while (isalnum((uint8_t)line[length]) || (line[length] && strchr("-_.@", line[length])))
		length++;
	if (line[length] != ':' || (line[length + 1] && !isspace((uint8_t)line[length + 1])))
		return 0;
	return length;
}

/* "GPU0  X  PIX" or "GPU0  0  PCIE". The driver's own "NVRM: GPU0 ..." must not pass for one. */
static bool is_first_matrix_row(const char *text)
{
	const char *cell = startswith(text, "GPU0");

	if (!cell || !isblank((uint8_t)*cell))
		return false;
	cell += strspn(cell, " \t");
	return (cell[0] == 'X' || cell[0] == '0') && isblank((uint8_t)cell[1]);
}

/* Many lines start with a word and a colon. That word is a host only if a known line follows. */
static bool starts_known_line(const char *text)
{
	p2p_address address;
	const char *rest;

	text += strspn(text, " \t");
	if (p2p_lspci_is_heading(text, &address, &rest) || p2p_paste_starts_with_timestamp(text))
		return true;
	if (startswith(text, "GPU 0: "))
		return strstr(text, "(UUID: ");
	if (startswith(text, "Attached GPUs"))
		return true;
	return is_first_matrix_row(text) || startswith(text, "-[0000:") ||
	       startswith(text, "-+-[") || startswith(text, "\"format\":") ||
	       strstr(text, " kernel: ");
}

static int find_host(struct p2p_buffer text, struct p2p_host_prefix *host, struct p2p_error *err)
{
	EACH_LINE(line, text) {
		size_t length = name_length(line);

		if (!length || length >= sizeof(host->name) ||
		    !starts_known_line(line + length + 1))
			continue;
		if (!host->name[0])
			memcpy(host->name, line, length);
		else if (startswith(line, host->name) != line + length)
			return p2p_fail(err, -EINVAL,
					SEVERAL_HOSTS ", such as %s and %.*s; " ONE_HOST_A_FILE,
					host->name, (int)length, line);
	}
	return 0;
}

/* clush -b and dshbak put each host's name between two rules of 15 or 16 dashes. */
static size_t count_host_banners(struct p2p_buffer text)
{
	size_t count = 0;
	bool rule_before = false, name_before = false;

	EACH_LINE(line, text) {
		bool rule = streq(line, "---------------") || streq(line, "----------------");

		count += rule && name_before;
		name_before = rule_before && isalnum((uint8_t)line[0]);
		rule_before = rule;
	}
	return count;
}

static void strip_host(struct p2p_buffer *text, const char *name)
{
	char *out = text->data;

	for (const char *line = text->data; line < text->data + text->size;) {
		const char *rest = startswith(line, name);

		if (rest && *rest == ':')
			line = rest + 1 + strspn(rest + 1, " \t");

		size_t size = strlen(line) + 1;
		memmove(out, line, size);
		out += size;
		line += size;
	}
	text->size = (size_t)(out - text->data);
	text->data[text->size] = '\0';
}

int p2p_host_prefix_strip(struct p2p_buffer *text, struct p2p_host_prefix *host,
			  struct p2p_error *err)
{
	struct p2p_host_prefix found = {};
	size_t bug_reports = 0;

	EACH_LINE(line, *text)
		bug_reports += p2p_format_bug_report.detect(line);
	if (bug_reports > 1)
		return p2p_fail(err, -EINVAL, "the file has several bug reports; " ONE_HOST_A_FILE);
	/* A bug report without a prefix is one host's, and its sections may hold anything. */
	if (bug_reports)
		return 0;
	if (count_host_banners(*text) > 1)
		return p2p_fail(err, -EINVAL, SEVERAL_HOSTS "; " ONE_HOST_A_FILE);

	int r = find_host(*text, &found, err);
	if (r < 0 || !found.name[0])
		return r;
	if (host->name[0] && !streq(found.name, host->name))
		return p2p_fail(err, -EINVAL, "this is from %s, and an earlier file is from %s",
				found.name, host->name);
	strip_host(text, found.name);
	*host = found;
	return 0;
}
