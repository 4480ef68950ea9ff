/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * Linked around p2pctl, this has `fix` run its tools below --root too. They are the fakes in
 * tools/, started by their full path and in the root, so that no real one can be reached.
 */

#include <sys/wait.h>

#include "program.h"
#include "text/boot-edit.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */

__typeof__(p2p_engine_new) __real_p2p_engine_new, __wrap_p2p_engine_new;
__typeof__(fix_context) __real_fix_context, __wrap_fix_context;
__typeof__(program_run) __wrap_program_run;

int __wrap_p2p_engine_new(const char *root, const char *conf, struct p2p_engine **ret,
			  struct p2p_error *err)
{
	int r = __real_p2p_engine_new(root, CONF_DIR, ret, err);

	if (r == 0 && !(*ret)->root.path[0])
		abort();
	return r;
}

static int read_tool(struct p2p_arena *arena, struct p2p_strings argv, const char **ret_output,
		     struct p2p_error *err)
{
	argv.items[0] = p2p_format(arena, TOOLS_DIR "/%s", argv.items[0]);
	return program_read(arena, argv, ret_output, err);
}

struct p2p_fix_context __wrap_fix_context(struct cli *cli)
{
	struct p2p_fix_context context = __real_fix_context(cli);

	context.runs_tools = true;
	context.read_tool = read_tool;
	return context;
}

int __wrap_program_run(struct cli *cli, const struct p2p_command *command, struct p2p_error *err)
{
	const char *environment[] = { "PATH=/usr/bin:/bin", command->variable, NULL };
	const char *path = p2p_format(&cli->arena, TOOLS_DIR "/%s", command->argv.items[0]);
	struct p2p_strings argv = {};
	int status = 1;

	EACH(word, command->argv)
		P2P_APPEND(&cli->arena, argv, *word);
	P2P_APPEND(&cli->arena, argv, NULL);

	pid_t pid = fork();
	if (pid == 0) {
		if (argv.items && chdir(cli->engine->root.path) == 0)
			execve(path, (char *const *)argv.items, (char *const *)environment);
		_exit(127);
	}
	waitpid(pid, &status, 0);
	return status == 0 ? 0 : p2p_fail(err, -EIO, "%s failed", command->argv.items[0]);
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
