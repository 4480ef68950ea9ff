/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <getopt.h>
#include <locale.h>
#include <stdio.h>

#include "verbs.h"

/* What getopt returns for a word that is no option. */
#define OPERAND 1

enum flag {
	JSON = 1 << 8, /* above what getopt returns for itself */
	STRICT = 1 << 9,
	FROM = 1 << 10,
	POLICY = 1 << 11,
	DRY_RUN = 1 << 12,
	DOT = 1 << 13,
	TIMEOUT = 1 << 14,
	ROOT = 1 << 15,
	VERBOSE = 1 << 16,
	METHOD = 1 << 17,
	SIZE = 1 << 18,
	FORCE = 1 << 19,
	YES = 1 << 20,
	UNDO = 1 << 21,
	KEEP = 1 << 22,
	LIBRARY = 1 << 23,
	IMAGE = 1 << 24,
	COUNT = 1 << 25,
	FORMAT = 1 << 26,
	PREPARE = 1 << 27,
	QUERY = JSON | STRICT | FROM | POLICY,
};

static const struct verb {
	const char *name, *operands, *help;
	int (*run)(struct cli *cli);
	unsigned flags;
	size_t least, most;
} verbs[] = {
	{ "status", "", "show the daemon's report (the default)", verb_status,
	  JSON | STRICT | VERBOSE, 0, 0 },
	{ "check", "", "look at the machine now, and write nothing", verb_check, QUERY | VERBOSE, 0,
	  0 },
	{ "topo", "", "draw the tree that leads to the peers, and the pair matrix", verb_topo,
	  QUERY | DOT | VERBOSE, 0, 0 },
	{ "explain", "A B", "walk one pair's route: gpu0 gpu1, gpu0 mlx5_0, or addresses",
	  verb_explain, QUERY | VERBOSE, 2, 2 },
	{ "test", "[GPU...]", "move data between the GPUs, check it and time it", verb_test,
	  JSON | STRICT | VERBOSE | METHOD | SIZE | TIMEOUT | FORCE | LIBRARY | IMAGE, 0,
	  SIZE_MAX },
	{ "env", "[GPU...]", "choose GPUs, and print what to start a job on them with", verb_env,
	  JSON | COUNT | FORMAT | FROM, 0, SIZE_MAX },
	{ "fix", "", "show a plan for what it can cure, ask, and carry it out", verb_fix,
	  JSON | DRY_RUN | YES | UNDO | PREPARE | VERBOSE, 0, 0 },
	{ "cmdline", "", "say which kernel parameters to change, and how", verb_cmdline, QUERY, 0,
	  0 },
	{ "capture", "", "save the machine as JSON that is safe to post", verb_capture, JSON | KEEP,
	  0, 0 },
	{ "diff", "[FILE...]", "say what has changed, or which machines are odd", verb_diff,
	  JSON | POLICY, 0, SIZE_MAX },
	{ "apply", "[DEVICE...]", "enforce the policy now, and end a pause", verb_apply,
	  QUERY | DRY_RUN, 0, SIZE_MAX },
	{ "restore", "[DEVICE...]", "put originals back and pause, above DEVICE or everywhere",
	  verb_restore, JSON | DRY_RUN, 0, SIZE_MAX },
	{ "isolate", "", "shut every switch on which a guest has a device", verb_isolate, JSON, 0,
	  0 },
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
	{ "verbose", no_argument, NULL, VERBOSE },
	{ "from", required_argument, NULL, FROM },
	{ "policy", required_argument, NULL, POLICY },
	{ "dry-run", no_argument, NULL, DRY_RUN },
	{ "dot", no_argument, NULL, DOT },
	{ "timeout", required_argument, NULL, TIMEOUT },
	{ "method", required_argument, NULL, METHOD },
	{ "size", required_argument, NULL, SIZE },
	{ "library", required_argument, NULL, LIBRARY },
	{ "image", required_argument, NULL, IMAGE },
	{ "count", required_argument, NULL, COUNT },
	{ "format", required_argument, NULL, FORMAT },
	{ "force", no_argument, NULL, FORCE },
	{ "yes", no_argument, NULL, YES },
	{ "undo", no_argument, NULL, UNDO },
	{ "prepare", no_argument, NULL, PREPARE },
	{ "keep", no_argument, NULL, KEEP },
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
		printf("  %-19s  %s\n", p2p_label("%s %s", verbs[i].name, verbs[i].operands).text,
		       verbs[i].help);
	puts("\nOptions:\n"
	     "  --json              print JSON, which is stable; the text is not\n"
	     "  --verbose           add the notes, the tables and the details\n"
	     "  --from FILE         read a capture, lspci output, an NVIDIA bug report or a\n"
	     "                      job's log instead of this machine; - is standard input\n"
	     "  --policy FILE       use this in place of the host's drop-ins\n"
	     "  --dry-run           apply, restore, fix: show the changes, and make none\n"
	     "  --yes               fix: do not ask\n"
	     "  --prepare           fix: cure small BARs and the IOMMU early in each boot\n"
	     "  --undo              fix: take every fix back\n"
	     "  --keep              capture: keep it as this boot's, for diff\n"
	     "  --dot               topo: print for Graphviz\n"
	     "  --timeout TIME      wait, test: give up after this long, such as 90s\n"
	     "  --method METHOD     test: all, copy, kernel or collective\n"
	     "  --size SIZE         test: move this much at a time, such as 1G\n"
	     "  --library FILE      test: use this NCCL or RCCL\n"
	     "  --image IMAGE       test: run inside this podman or docker image\n"
	     "  -- COMMAND...       test: run inside whatever this command starts\n"
	     "  --force             test: also GPUs in use, unsafe pairs, and after a hang\n"
	     "  --count N           env: choose the best N GPUs\n"
	     "  --format FORMAT     env: print for sh, docker or systemd\n"
	     "  --strict            exit 1 on a warning too\n"
	     "  --root DIR          use sys, proc, etc and run below DIR\n"
	     "  -h, --help          show this help\n"
	     "  --version           show the version\n\n"
	     "Exit status: 0 ok or warn, 1 fail, 2 bad usage or input, 3 unknown.\n"
	     "See p2pctl(1).");
	return EXIT_OK;
}

static int run_verb(struct cli *cli, const char *name, unsigned flags)
{
	const char *names[ELEMENTS(verbs) + 1] = {};
	struct p2p_error err;

	for (size_t i = 0; i < ELEMENTS(verbs); i++)
		names[i] = verbs[i].name;

	int index = p2p_word_index(names, name);
	if (index < 0 && streq(name, "help"))
		return print_help();
	if (index < 0)
		return complain(EXIT_USAGE, "unknown verb '%s'; %s", name,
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

static int complain_of_option(int problem, const char *argument)
{
	if (problem == ':')
		return complain(EXIT_USAGE, "a value is missing after '%s'; see 'p2pctl --help'",
				argument);

	/* An unknown short option may be one of several in its argument. */
	struct p2p_label letter = p2p_label("-%c", optopt);
	if (optopt > 0 && optopt < JSON)
		argument = letter.text;
	return complain(EXIT_USAGE, "unknown option '%s'; see 'p2pctl --help'", argument);
}

static int take_word(const char *option, const char *const *words, const char *value, unsigned *ret)
{
	int index = p2p_word_index(words, value);

	if (index < 0)
		return complain(EXIT_USAGE, "%s: unknown value '%s'; %s", option, value,
				p2p_word_hint(words, value).text);
	*ret = (unsigned)index;
	return EXIT_OK;
}

static int take_value(struct cli *cli, int option, const char *value)
{
	switch (option) {
	case ROOT:
		cli->root = value;
		return EXIT_OK;
	case FROM:
		P2P_APPEND(&cli->arena, cli->from, value);
		return EXIT_OK;
	case POLICY:
		P2P_APPEND(&cli->arena, cli->policies, value);
		return EXIT_OK;
	case OPERAND:
		P2P_APPEND(&cli->arena, cli->operands, value);
		return EXIT_OK;
	case LIBRARY:
		cli->library = value;
		return EXIT_OK;
	case IMAGE:
		cli->image = value;
		return EXIT_OK;
	case METHOD:
		return take_word("--method", p2p_method_names, value, &cli->method);
	case FORMAT:
		return take_word("--format", p2p_launcher_names, value, &cli->launcher);
	case COUNT:
		if (!p2p_parse_count(value, SIZE_MAX, &cli->count) || !cli->count)
			return complain(EXIT_USAGE, "--count: '%s' is not a number of GPUs", value);
		return EXIT_OK;
	case SIZE:
		if (!p2p_parse_size(value, &cli->size) || !cli->size || cli->size > 1024 * GIB)
			return complain(EXIT_USAGE,
					"--size: '%s' is not a size up to 1T, such as 64M", value);
		return EXIT_OK;
	case TIMEOUT:
		if (!streq(value, "infinity") && !p2p_parse_duration(value, &cli->timeout))
			return complain(EXIT_USAGE,
					"--timeout: '%s' is not a time, such as 90s or 2min",
					value);
		return EXIT_OK;
	default:
		return EXIT_OK;
	}
}

static int run(struct cli *cli, int argc, char **argv)
{
	unsigned flags = 0;

	opterr = 0;
	for (int option; (option = getopt_long(argc, argv, "-:h", options, NULL)) >= 0;
	     flags |= (unsigned)option) {
		if (option == '?' || option == ':')
			return complain_of_option(option, argv[optind - 1]);
		if (option == 'h')
			return print_help();
		if (option == 'v')
			return puts("p2pctl " VERSION_STRING) < 0;
		int status = take_value(cli, option, optarg);
		if (status)
			return status;
	}
	cli->json = flags & JSON;
	cli->strict = flags & STRICT;
	cli->dry_run = flags & DRY_RUN;
	cli->dot = flags & DOT;
	cli->verbose = flags & VERBOSE;
	cli->force = flags & FORCE;
	cli->yes = flags & YES;
	cli->undo = flags & UNDO;
	cli->prepare = flags & PREPARE;
	cli->keep = flags & KEEP;
	cli->has_timeout = flags & TIMEOUT;

	/* What is left follows --. */
	bool is_command = cli->operands.count && strcasecmp(cli->operands.items[0], "test") == 0;
	struct p2p_strings *rest = is_command ? &cli->wrapper : &cli->operands;
	for (int i = optind; i < argc; i++)
		P2P_APPEND(&cli->arena, *rest, argv[i]);
	if (cli->operands.count) {
		cli->operands.count--;
		return run_verb(cli, *cli->operands.items++, flags);
	}
	return run_verb(cli, flags & (FROM | POLICY) ? "check" : "status", flags);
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
	cli_done(&cli);
	return status;
}
