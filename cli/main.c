/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <getopt.h>
#include <locale.h>
#include <stdio.h>

#include "cli.h"

enum flag {
	JSON = 1 << 8, /* above what getopt returns for itself */
	STRICT = 1 << 9,
	FROM = 1 << 10,
	POLICY = 1 << 11,
	DRY_RUN = 1 << 12,
	DOT = 1 << 13,
	TIMEOUT = 1 << 14,
	ROOT = 1 << 15,
	QUERY = JSON | STRICT | FROM | POLICY,
};

static const struct verb {
	const char *name, *operands, *help;
	int (*run)(struct cli *cli);
	unsigned flags;
	size_t least, most;
} verbs[] = {
	{ "status", "", "show the daemon's report (the default)", verb_status, JSON | STRICT, 0,
	  0 },
	{ "check", "", "look at the machine now, and write nothing", verb_check, QUERY, 0, 0 },
	{ "topo", "", "draw the tree that leads to the peers, and the pair matrix", verb_topo,
	  QUERY | DOT, 0, 0 },
	{ "explain", "A B", "walk one pair's route: by address, or as gpu0 gpu1", verb_explain,
	  QUERY, 2, 2 },
	{ "cmdline", "", "audit the kernel command line, and print a better one", verb_cmdline,
	  QUERY, 0, 0 },
	{ "capture", "", "save the machine as JSON that is safe to post", verb_capture, JSON, 0,
	  0 },
	{ "apply", "", "enforce the policy now, and end a pause", verb_apply, QUERY | DRY_RUN, 0,
	  0 },
	{ "restore", "", "put the ports' originals back, and pause", verb_restore, JSON | DRY_RUN,
	  0, 0 },
	{ "reload", "", "have the daemon read its policy and settings again", verb_reload, JSON, 0,
	  0 },
	{ "validate", "[FILE...]", "check policy files, and show the merged result", verb_validate,
	  JSON, 0, SIZE_MAX },
	{ "wait", "", "block until the state is ok or warn", verb_wait, JSON | STRICT | TIMEOUT, 0,
	  0 },
};

static const struct option options[] = {
	{ "json", no_argument, NULL, JSON },
	{ "strict", no_argument, NULL, STRICT },
	{ "from", required_argument, NULL, FROM },
	{ "policy", required_argument, NULL, POLICY },
	{ "dry-run", no_argument, NULL, DRY_RUN },
	{ "dot", no_argument, NULL, DOT },
	{ "timeout", required_argument, NULL, TIMEOUT },
	{ "root", required_argument, NULL, ROOT },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'v' },
	{},
};

static int print_help(void)
{
	puts("Usage: p2pctl [OPTION...] [VERB]\n"
	     "Says what is in the way of PCIe peer-to-peer transfers, and what to do.\n\nVerbs:");
	for (size_t i = 0; i < ELEMENTS(verbs); i++)
		printf("  %-18s  %s\n", p2p_label("%s %s", verbs[i].name, verbs[i].operands).text,
		       verbs[i].help);
	puts("\nOptions:\n"
	     "  --json              print JSON, which is stable; the text is not\n"
	     "  --from FILE         read a capture, lspci output or an NVIDIA bug report\n"
	     "                      instead of this machine; - is standard input\n"
	     "  --policy FILE       use this in place of the host's drop-ins\n"
	     "  --dry-run           apply, restore: show the writes, and make none\n"
	     "  --dot               topo: print for Graphviz\n"
	     "  --timeout TIME      wait: give up after this long, such as 90s\n"
	     "  --strict            exit 1 on a warning too\n"
	     "  --root DIR          use sys, proc, etc and run below DIR\n"
	     "  -h, --help          show this help\n"
	     "  --version           show the version\n\n"
	     "Exit status: 0 ok or warn, 1 fail, 2 bad usage or input, 3 unknown.\n"
	     "See p2pctl(1).");
	return EXIT_OK;
}

int complain(int status, const char *format, ...)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	va_list args;

	va_start(args, format);
	fflush(stdout);
	fprintf(stderr, "p2pctl: %s\n", p2p_import(&arena, p2p_vformat(&arena, format, args)));
	va_end(args);
	return status;
}

static int run_verb(struct cli *cli, const char *name, unsigned flags)
{
	const char *names[ELEMENTS(verbs) + 1] = {};
	struct p2p_error err;

	for (size_t i = 0; i < ELEMENTS(verbs); i++)
		names[i] = verbs[i].name;

	int index = p2p_word_index(names, name);
	if (index < 0)
		return streq(name, "help") ? print_help()
					   : complain(EXIT_USAGE, "unknown verb '%s'; %s", name,
						      p2p_word_hint(names, name).text);

	const struct verb *verb = &verbs[index];
	for (const struct option *option = options; option->name; option++)
		if (option->val >= JSON && flags & ~(verb->flags | ROOT) & (unsigned)option->val)
			return complain(EXIT_USAGE, "'%s' does not take --%s; see 'p2pctl --help'",
					verb->name, option->name);
	if (cli->operands.count < verb->least || cli->operands.count > verb->most)
		return complain(EXIT_USAGE, "usage: p2pctl %s%s%s%s", verb->name,
				verb->operands[0] ? " " : "", verb->operands,
				verb->flags & FROM ? " [--from FILE]" : "");
	if (p2p_engine_new(cli->root, NULL, &cli->engine, &err) < 0)
		return complain(EXIT_USAGE, "%s", err.text);
	return verb->run(cli);
}

static int run(struct cli *cli, int argc, char **argv)
{
	unsigned flags = 0;

	opterr = 0;
	for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) >= 0;
	     flags |= (unsigned)option) {
		if (option == '?' || option == ':')
			return complain(EXIT_USAGE, "%s '%s'; see 'p2pctl --help'",
					option == '?' ? "unknown option"
						      : "a value is missing after",
					option == '?' && optopt > 0 && optopt < JSON
						? p2p_label("-%c", optopt).text
						: argv[optind - 1]);
		if (option == 'h' || option == 'v')
			return option == 'h' ? print_help() : puts("p2pctl " VERSION_STRING) < 0;
		if (option == ROOT)
			cli->root = optarg;
		else if (option == FROM)
			cli->from = optarg;
		else if (option == POLICY)
			P2P_APPEND(&cli->arena, cli->policies, optarg);
		else if (option == TIMEOUT && !streq(optarg, "infinity") &&
			 !p2p_parse_duration(optarg, &cli->timeout))
			return complain(EXIT_USAGE,
					"--timeout: '%s' is not a time, such as 90s or 2min",
					optarg);
	}
	cli->json = flags & JSON;
	cli->strict = flags & STRICT;
	cli->dry_run = flags & DRY_RUN;
	cli->dot = flags & DOT;
	for (int i = optind + 1; i < argc; i++)
		P2P_APPEND(&cli->arena, cli->operands, argv[i]);
	return run_verb(cli,
			optind < argc             ? argv[optind]
			: flags & (FROM | POLICY) ? "check"
						  : "status",
			flags);
}

int main(int argc, char **argv)
{
	struct cli cli = { .timeout = UINT64_MAX };

	setlocale(LC_CTYPE, "");

	int status = run(&cli, argc, argv);
	if (cli.arena.failed)
		status = complain(EXIT_UNKNOWN, "out of memory");
	if (fflush(stdout) != 0 || ferror(stdout))
		status = complain(EXIT_USAGE, "cannot write the output: %s", strerror(errno));
	json_object_put(cli.report);
	p2p_pass_free(cli.pass);
	p2p_engine_free(cli.engine);
	p2p_arena_done(&cli.arena);
	return status;
}
