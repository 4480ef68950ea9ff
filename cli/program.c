/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/spawn.h"
#include "cmdline/quote.h"
#include "program.h"

const char *program_line(struct p2p_arena *arena, struct p2p_strings argv)
{
	struct p2p_strings quoted = {};

	EACH(word, argv)
		P2P_APPEND(arena, quoted, p2p_printable_argument(arena, *word));
	return p2p_join(arena, quoted, " ");
}

static int spawn_tool(struct p2p_strings argv, int output, pid_t *ret_pid, struct p2p_error *err)
{
	posix_spawn_file_actions_t files;

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);

	int r = p2p_spawn(argv, &files, ret_pid);
	posix_spawn_file_actions_destroy(&files);
	if (r < 0)
		return p2p_fail(err, r, "%s cannot be started: %s", argv.items[0], strerror(-r));
	return 0;
}

static int await_tool(pid_t pid, const char *name, struct p2p_error *err)
{
	int status = 0;

	if (waitpid(pid, &status, 0) < 0 || status != 0)
		return p2p_fail(err, -EIO, "%s failed", name);
	return 0;
}

int program_run(struct cli *cli, const struct p2p_command *command, struct p2p_error *err)
{
	const struct p2p_strings argv = command->argv;
	const char *line = program_line(&cli->arena, argv);
	pid_t pid = 0;

	if (!argv.count)
		return p2p_fail_memory(err);
	if (cli->engine->root.path[0]) {
		printf("Would start: %s\n", line);
		return 0;
	}

	printf("Running %s\n", line);
	fflush(stdout);
	if (command->variable && putenv((char *)command->variable) != 0)
		return p2p_fail_memory(err);

	int r = spawn_tool(argv, STDERR_FILENO, &pid, err);
	return r < 0 ? r : await_tool(pid, argv.items[0], err);
}

int program_read(struct p2p_arena *arena, struct p2p_strings argv, const char **ret_output,
		 struct p2p_error *err)
{
	AUTO(closep) int file = memfd_create("output", MFD_CLOEXEC);
	AUTO(p2p_buffer_done) struct p2p_buffer output = {};
	pid_t pid = 0;

	if (!argv.count || file < 0)
		return p2p_fail_memory(err);

	int r = spawn_tool(argv, file, &pid, err);
	if (r == 0)
		r = await_tool(pid, program_line(arena, argv), err);
	if (r < 0)
		return r;
	lseek(file, 0, SEEK_SET);
	r = p2p_read_all(file, 64 * MIB, &output);
	if (r < 0)
		return p2p_fail(err, r, "the output of %s: %s", argv.items[0], strerror(-r));
	*ret_output = p2p_format(arena, "%s", output.data);
	return 0;
}
