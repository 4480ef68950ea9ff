/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <sys/stat.h>

#include "job/container.h"

static void add_option(struct p2p_arena *arena, struct p2p_strings *arguments, const char *option,
		       const char *value)
{
	P2P_APPEND(arena, *arguments, option);
	P2P_APPEND(arena, *arguments, value);
}

/*
 * ROCm numbers only the GPUs whose render nodes it can open. With all of them the numbers are the
 * host's, and stay right if the owner adds --privileged.
 */
struct p2p_strings p2p_container_rocm_arguments(struct p2p_arena *arena,
						const struct p2p_root *root)
{
	AUTO(closep) int kfd = root ? p2p_root_open(root, "/dev/kfd", O_PATH) : -1;
	struct p2p_strings arguments = {};
	struct stat st;

	add_option(arena, &arguments, "--device", "/dev/kfd");
	add_option(arena, &arguments, "--device", "/dev/dri");
	if (kfd >= 0 && fstat(kfd, &st) == 0)
		add_option(arena, &arguments, "--group-add", p2p_format(arena, "%u", st.st_gid));
	return arguments;
}

static void add_variables(struct p2p_launch *launch, struct p2p_strings environment)
{
	EACH(assignment, environment)
		add_option(launch->host->arena, &launch->docker, "--env", *assignment);
}

static void explain(struct p2p_launch *launch, bool is_amd, bool needs_numa_calls)
{
	p2p_launch_note(
		launch,
		"--shm-size and --ulimit: ranks meet in /dev/shm, which is 64M by default, and pin their buffers.");
	if (needs_numa_calls)
		p2p_launch_note(
			launch,
			"--cap-add SYS_NICE: without P2P, NCCL places host buffers with NUMA calls, which containers block.");
	if (p2p_strings_have(launch->docker, "/dev/infiniband"))
		p2p_launch_note(
			launch,
			"--device /dev/infiniband: the NICs. A job that spans hosts needs --network host too.");
	if (!is_amd)
		p2p_launch_note(
			launch,
			"podman before 5 ignores --gpus; add --device nvidia.com/gpu=all there.");
	if (launch->gpus.count > 1)
		p2p_launch_note(
			launch,
			"Ranks in separate containers use the network unless they share a host name and /dev/shm. Give each --uts host --ipc host%s, and no --shm-size.",
			is_amd ? " --network host --pid host" : "");
}

void p2p_launch_equip_container(struct p2p_launch *launch)
{
	const struct p2p_job_host *host = launch->host;
	bool is_amd = streq(launch->library, "rccl");
	bool needs_numa_calls = !is_amd && launch->without_p2p.count;

	if (is_amd)
		launch->docker = p2p_container_rocm_arguments(host->arena, host->root);
	else
		add_option(host->arena, &launch->docker, "--gpus", "all");
	if (launch->uses_rdma && (!host->root || p2p_root_has(host->root, "/dev/infiniband")))
		add_option(host->arena, &launch->docker, "--device", "/dev/infiniband");
	if (needs_numa_calls)
		add_option(host->arena, &launch->docker, "--cap-add", "SYS_NICE");

	/* Both are only limits. NCCL's manual asks for 1G, and owners of vLLM have needed more. */
	add_option(host->arena, &launch->docker, "--shm-size", "16g");
	add_option(host->arena, &launch->docker, "--ulimit", "memlock=-1");

	/* The container has every GPU, so the numbers hold, and vLLM takes no UUID. */
	add_variables(launch, launch->numbers.count ? launch->numbers : launch->devices);
	add_variables(launch, launch->settings);
	add_variables(launch, launch->carried);
	if (launch->launcher == P2P_LAUNCH_DOCKER)
		explain(launch, is_amd, needs_numa_calls);
}
