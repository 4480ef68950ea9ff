/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * Makes the scdoc source of p2pd-findings(7). It copies the page's head from standard input, and
 * adds an entry for each kind of finding, and for each advisory in the folder that it is given.
 */

#include <stdio.h>

#include "config/data.h"
#include "model/kinds.h"

static void print_heading(const char *code, enum p2p_severity severity, enum p2p_verdict effect)
{
	printf("\n*%s* (%s", code, p2p_severity_names[severity]);
	if (effect != P2P_VERDICT_GOOD)
		printf("; verdict %s", p2p_verdict_names[effect]);
	puts(")");
}

static void print_text(const char *text)
{
	putchar('\t');
	/* At the start of a line, these would begin a list, a table or a literal block. */
	if (strspn(text, "-|[]:`") > 0)
		putchar('\\');
	for (; *text; text++) {
		if (strchr("\\*_+", *text))
			putchar('\\');
		putchar(*text == '\n' ? ' ' : *text);
	}
	putchar('\n');
}

static void print_kinds(enum p2p_check check)
{
	for (size_t i = 0; i < P2P_KIND_COUNT; i++) {
		const struct p2p_finding_kind *kind = &p2p_finding_kinds[i];

		if (kind->check != check)
			continue;
		print_heading(kind->code, kind->severity, kind->effect);
		print_text(kind->manual);
	}
}

static bool has_earlier_text(const struct p2p_data *data, const struct p2p_advisory *advisory)
{
	for (const struct p2p_advisory *other = data->advisories.items; other < advisory; other++)
		if (streq(other->code, advisory->code) && streq(other->text, advisory->text))
			return true;
	return false;
}

/* A code may have several adjacent rows, one for each case. They share the first one's heading. */
static void print_advisories(const struct p2p_data *data)
{
	const char *code = NULL;

	EACH(advisory, data->advisories) {
		if (has_earlier_text(data, advisory))
			continue;
		if (streq(code, advisory->code))
			puts("\n\tOr:");
		else
			print_heading(advisory->code, advisory->warn ? P2P_WARN : P2P_INFO,
				      advisory->verdict);
		print_text(advisory->text);
		code = advisory->code;
	}
}

int main(int argc, char **argv)
{
	AUTO(p2p_data_done) struct p2p_data data = {};
	struct p2p_error err;

	if (argc != 2) {
		fputs("Usage: list-findings CONF-FOLDER < HEAD\n", stderr);
		return 2;
	}
	if (p2p_data_init(&data, argv[1], &err) < 0) {
		fprintf(stderr, "list-findings: %s\n", err.text);
		return 1;
	}

	for (int c; (c = getchar()) != EOF;)
		putchar(c);
	for (enum p2p_check check = 0; p2p_check_names[check]; check++) {
		printf("\n## %s\n", p2p_check_names[check]);
		print_kinds(check);
		if (check == P2P_CHECK_ADVISORY)
			print_advisories(&data);
	}
	puts("\n# SEE ALSO\n\n*p2pctl*(1), *p2pctl-json*(5), *p2pd-policy*(5), *p2pd*(8)");
	return fflush(stdout) != 0 || ferror(stdout);
}
