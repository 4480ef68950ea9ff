/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "text/benchmarks.h"
#include "job/devices.h"
#include "model/library.h"
#include "text/labels.h"

#define ALL_REDUCE "all_reduce_perf -b 8 -e 1G -f 2"

static const struct p2p_report_peer *find_gpu(const struct p2p_report *report, const char *address)
{
	const struct p2p_report_peer *peer = p2p_report_find_peer(report, address);

	return peer && peer->class == P2P_CLASS_GPU ? peer : NULL;
}

/* What to put before a command so that it sees just these GPUs. `b` may be NULL. */
static const char *select_gpus(struct cli *cli, const struct p2p_report_peer *a,
			       const struct p2p_report_peer *b)
{
	const struct p2p_report_peer *ends[] = { a, b };
	const struct p2p_strings variables =
		p2p_devices_by_number(&cli->arena, (struct p2p_gpus){ ends, b ? 2 : 1 });

	if (variables.count)
		return p2p_join(&cli->arena, variables, " ");
	/* The file does not show the numbers, but the machine does. */
	return p2p_format(&cli->arena, "env $(p2pctl env %s%s%s | cut -d' ' -f2)", a->address,
			  b ? " " : "", b ? b->address : "");
}

static const char *between_gpus(struct cli *cli, const struct p2p_report_peer *from,
				const struct p2p_report_peer *to, const char *environment)
{
	unsigned vendor = p2p_peer_vendor(from) == p2p_peer_vendor(to) ? p2p_peer_vendor(from) : 0;

	if (vendor == P2P_VENDOR_INTEL)
		return "ze_peer  # from level-zero-tests";
	if (vendor != P2P_VENDOR_AMD && vendor != P2P_VENDOR_NVIDIA)
		return NULL;
	return p2p_format(&cli->arena, "%s%s%s \\\n    %s-tests/build/" ALL_REDUCE " -g 2",
			  select_gpus(cli, from, to), environment ? " " : "", environment ?: "",
			  p2p_collective_library(vendor));
}

/*
 * perftest ignores the library's variables, so a path that needs one is measured with the library.
 */
static const char *across_hosts(struct cli *cli, const struct p2p_report_peer *gpu,
				const char *nic_name, const char *environment)
{
	return p2p_format(
		&cli->arena,
		"mpirun -H HOST1,HOST2 env %s NCCL_IB_HCA==%s \\\n    %s \\\n    %s-tests/build/" ALL_REDUCE
		" -g 1",
		environment, nic_name, select_gpus(cli, gpu, NULL),
		p2p_collective_library(p2p_peer_vendor(gpu)));
}

/* perftest's server half, with the GPU's memory; its client is the same with the server's name. */
static const char *with_nic(struct cli *cli, const struct p2p_report_peer *gpu, const char *nic,
			    const char *environment)
{
	const char *name = NULL;

	EACH(path, cli->report.nics)
		if (streq(path->b, nic))
			name = path->nic_name;
	/* The name may come from a file, and the line is for a shell. */
	if (!name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
		return NULL;
	if (p2p_peer_vendor(gpu) != P2P_VENDOR_NVIDIA && p2p_peer_vendor(gpu) != P2P_VENDOR_AMD)
		return NULL;
	if (environment)
		return across_hosts(cli, gpu, name, environment);
	return p2p_format(&cli->arena, "%s \\\n    ib_write_bw -a -d %s --use_%s=0",
			  select_gpus(cli, gpu, NULL), name,
			  p2p_peer_vendor(gpu) == P2P_VENDOR_AMD ? "rocm" : "cuda");
}

const char *benchmark_command(struct cli *cli, const char *from, const char *to,
			      const char *environment)
{
	const struct p2p_report_peer *a = find_gpu(&cli->report, from),
				     *b = find_gpu(&cli->report, to);

	if (a && b)
		return between_gpus(cli, a, b, environment);
	if (a || b)
		return with_nic(cli, a ?: b, a ? to : from, environment);
	return NULL;
}

const char *own_test_command(struct cli *cli, const char *from, const char *to)
{
	const struct p2p_report_peer *a = find_gpu(&cli->report, from),
				     *b = find_gpu(&cli->report, to);

	if (!a || !b || p2p_peer_vendor(a) != p2p_peer_vendor(b))
		return NULL;
	if (p2p_peer_vendor(a) != P2P_VENDOR_AMD && p2p_peer_vendor(a) != P2P_VENDOR_NVIDIA)
		return NULL;
	return p2p_format(&cli->arena, "sudo p2pctl test %s %s", a->label, b->label);
}
