/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <getopt.h>
#include <stdio.h>
#include <sys/stat.h>

#include "stages.h"

#define EXIT_USAGE 2

static const char usage[] =
	"Usage: p2pd-prepare [OPTION...] initramfs|restore|boot|recover|finish\n"
	"Grows the GPUs' BARs and takes them out of IOMMU translation, before their drivers load.\n"
	"\n"
	"      --root DIR   use sys, proc, etc and run below DIR\n"
	"  -h, --help       show this help\n"
	"      --version    show the version\n"
	"\n"
	"It is meant to run early in a boot. To set that up, use 'p2pctl fix --prepare'.\n"
	"See p2pd-prepare(8).\n";

static const struct stage {
	const char *name;
	int (*run)(struct machine *m, struct p2p_error *err);
} stages[] = {
	{ "initramfs", stage_initramfs }, { "restore", stage_restore }, { "boot", stage_boot },
	{ "recover", stage_recover },     { "finish", stage_finish },
};

static int run(const struct stage *stage, const char *root)
{
	AUTO(machine_done) struct machine m = { .started = p2p_now() };
	struct p2p_error err;

	umask(0022);

	int r = p2p_engine_new(root, NULL, &m.engine, &err);
	if (r == 0)
		r = stage->run(&m, &err);
	if (r < 0)
		fprintf(stderr, "p2pd-prepare: %s\n", err.text);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "root", required_argument, NULL, 'r' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{},
	};
	const char *root = NULL;

	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) >= 0;) {
		if (option == 'h')
			return fputs(usage, stdout) < 0;
		if (option == 'v')
			return puts("p2pd-prepare " VERSION_STRING) < 0;
		if (option != 'r')
			return EXIT_USAGE;
		root = optarg;
	}
	for (size_t i = 0; i < ELEMENTS(stages); i++)
		if (optind == argc - 1 && streq(argv[optind], stages[i].name))
			return run(&stages[i], root);
	fputs(usage, stderr);
	return EXIT_USAGE;
}
