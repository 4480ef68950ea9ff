/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <sys/wait.h>

#include "base/spawn.h"
#include "job/container.h"
#include "trial/container.h"

static const struct engine {
	const char *name;
	const char *nvidia_option;
} engines[] = {
	{ "podman", "--device=nvidia.com/gpu=all" },
	{ "docker", "--gpus=all" },
};

static const char *const options[] = {
	"--rm",
	"--interactive",
	"--pull=never",
	"--network=none",
	"--log-driver=none", /* or all that the helper says would fill the journal */
	"--shm-size=1g",     /* as NCCL's manual asks */
	"--entrypoint=",
	"--security-opt=label=disable", /* or SELinux would keep the host's program from running */
};

/* Negative if the engine is not installed. */
static int has_image(const struct engine *engine, const char *image)
{
	const char *argv[] = { engine->name, "image", "inspect", image };
	posix_spawn_file_actions_t files;
	int status = -1;
	pid_t pid;

	posix_spawn_file_actions_init(&files);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);

	int r = p2p_spawn((struct p2p_strings){ argv, ELEMENTS(argv) }, &files, &pid);
	posix_spawn_file_actions_destroy(&files);
	if (r < 0)
		return r;
	waitpid(pid, &status, 0);
	return status == 0;
}

static struct p2p_strings command_for(struct p2p_arena *arena, const struct p2p_root *root,
				      const struct engine *engine, const char *image,
				      const char *program)
{
	struct p2p_strings command = {};

	P2P_APPEND(arena, command, engine->name);
	P2P_APPEND(arena, command, "run");
	for (size_t i = 0; i < ELEMENTS(options); i++)
		P2P_APPEND(arena, command, options[i]);
	if (p2p_root_has(root, "/dev/nvidiactl"))
		P2P_APPEND(arena, command, engine->nvidia_option);
	if (p2p_root_has(root, "/dev/kfd")) {
		const struct p2p_strings rocm = p2p_container_rocm_arguments(arena, root);

		EACH(argument, rocm)
			P2P_APPEND(arena, command, *argument);
	}
	P2P_APPEND(arena, command, p2p_format(arena, "--volume=%s:%s:ro", program, program));
	P2P_APPEND(arena, command, image);
	return command;
}

int p2p_container_command(struct p2p_arena *arena, const struct p2p_root *root, const char *image,
			  const char *program, struct p2p_strings *ret, struct p2p_error *err)
{
	struct p2p_strings installed = {};

	if (!image[0] || image[0] == '-')
		return p2p_fail(err, -EINVAL, "'%s' is not the name of an image", image);
	for (const struct engine *engine = engines; engine < engines + ELEMENTS(engines);
	     engine++) {
		int r = has_image(engine, image);

		if (r > 0) {
			*ret = command_for(arena, root, engine, image, program);
			return arena->failed ? p2p_fail_memory(err) : 0;
		}
		if (r == 0)
			P2P_APPEND(arena, installed, engine->name);
	}
	if (!installed.count)
		return p2p_fail(
			err, -ENOENT,
			"neither podman nor docker is installed; for another engine, give its command after --");
	return p2p_fail(
		err, -ENOENT,
		"%s shows this user no image '%s'; pull it first, and check that the engine runs",
		p2p_join(arena, installed, " or "), image);
}
