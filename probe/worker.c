/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "base/arena.h"
#include "collective.h"
#include "flags.h"
#include "library.h"
#include "model/registers.h"
#include "nvml.h"
#include "sharing.h"
#include "transfer.h"
#include "worker.h"

static void set_variable(const char **words)
{
	putenv(strdup(words[0]));
}

static void use_library(const char **words)
{
	bool is_collective = streq(words[0], "collective");
	bool is_amd = strtoul(words[1], NULL, 16) == P2P_VENDOR_AMD;

	library_choose(strtoul(words[2], NULL, 10));
	if (is_collective)
		runtime = collective_load(is_amd);
	else if (is_amd)
		runtime = hsa_load();
	else
		runtime = cuda_load();
}

static void ping(const char **words)
{
	answer(P2P_RESULT_OK, NULL);
}

static void check_idle(const char **words)
{
	if (nvml_count_users(nvml_find(words[0])))
		answer(P2P_RESULT_SKIPPED, P2P_GPU_IN_USE, words[0]);
	else
		answer(P2P_RESULT_OK, NULL);
}

static void open_gpu(const char **words)
{
	if (runtime->nvml_device && nvml_uses_mig(nvml_find(words[0]))) {
		answer(P2P_RESULT_SKIPPED, "%s is in MIG mode, which has no P2P", words[0]);
		return;
	}
	end_get(words[0]);
	answer(P2P_RESULT_OK, NULL);
}

/* All but the first two are answered with a result. FROM and TO are addresses, or "host". */
static const struct command {
	const char *name;
	void (*run)(const char **words); /* they end with NULL */
	size_t least_words;
} commands[] = {
	{ "setenv", set_variable, 1 },   /* NAME=VALUE */
	{ "use", use_library, 3 },       /* runtime|collective VENDOR CANDIDATE */
	{ "ping", ping, 0 },             /* */
	{ "nvml", nvml_report, 1 },      /* GPU... */
	{ "idle", check_idle, 1 },       /* GPU, of NVIDIA's; a context of ours counts as a user */
	{ "open", open_gpu, 1 },         /* GPU */
	{ "write", transfer_write, 2 },  /* FROM TO..., all at once */
	{ "read", transfer_read, 2 },    /* FROM TO */
	{ "copy", transfer_copy, 2 },    /* FROM TO */
	{ "flag", flags_exchange, 2 },   /* FROM TO */
	{ "export", sharing_export, 1 }, /* GPU */
	{ "write-shared", sharing_write, 2 },       /* GPU HANDLE */
	{ "check-shared", sharing_check, 2 },       /* GPU SEED */
	{ "read-shared", sharing_read, 2 },         /* GPU SEED */
	{ "make-id", collective_make_id, 0 },       /* */
	{ "join", collective_join, 4 },             /* GPU RANK COUNT ID */
	{ "all-reduce", collective_all_reduce, 1 }, /* SEED */
};

static void run_command(const char *line)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_strings words = p2p_split(&arena, line, ' ');

	P2P_APPEND(&arena, words, NULL);
	for (size_t i = 0; i < ELEMENTS(commands) && !arena.failed; i++)
		if (streq(words.items[0], commands[i].name) &&
		    words.count >= commands[i].least_words + 2) {
			commands[i].run(words.items + 1);
			return;
		}
	conclude(P2P_RESULT_ERROR, "the helper does not understand '%s'", line);
}

void worker_run(void)
{
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, stdin) > 0) {
		line[strcspn(line, "\n")] = '\0';
		run_command(line);
	}
	_exit(EXIT_SUCCESS);
}
