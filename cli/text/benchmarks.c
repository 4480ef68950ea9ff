/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "text/benchmarks.h"
#include "text/labels.h"

#define ALL_REDUCE "all_reduce_perf -b 8 -e 1G -f 2"

static const struct p2p_report_peer *find_gpu(const struct p2p_report *report, const char *address)
{
	const struct p2p_report_peer *peer = p2p_report_find_peer(report, address);

	return peer && peer->class == P2P_CLASS_GPU ? peer : NULL;
}

/* A runtime numbers the GPUs of its own maker that no guest has, in PCI order if it is told to. */
static size_t runtime_number(const struct p2p_report *report, const struct p2p_report_peer *gpu)
{
	size_t number = 0;

	for (const struct p2p_report_peer *peer = report->peers.items; peer != gpu; peer++)
		if (peer->class == P2P_CLASS_GPU && !peer->vfio &&
		    p2p_peer_vendor(peer) == p2p_peer_vendor(gpu))
			number++;
	return number;
}

static const char *between_gpus(struct cli *cli, const struct p2p_report_peer *from,
				const struct p2p_report_peer *to, const char *environment)
{
	const char *setting = environment ? p2p_format(&cli->arena, "%s ", environment) : "";
	size_t a = runtime_number(&cli->report, from), b = runtime_number(&cli->report, to);

	switch (p2p_peer_vendor(from) == p2p_peer_vendor(to) ? p2p_peer_vendor(from) : 0) {
	case P2P_VENDOR_AMD:
		return p2p_format(&cli->arena,
				  "%sHIP_VISIBLE_DEVICES=%zu,%zu rccl-tests/build/" ALL_REDUCE
				  " -g 2",
				  setting, a, b);
	case P2P_VENDOR_NVIDIA:
		return p2p_format(
			&cli->arena,
			"%sCUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=%zu,%zu \\\n    nccl-tests/build/" ALL_REDUCE
			" -g 2",
			setting, a, b);
	case P2P_VENDOR_INTEL:
		return "ze_peer  # from level-zero-tests";
	default:
		return NULL;
	}
}

/*
 * perftest ignores the library's variables, so a path that needs one is measured with the library.
 */
static const char *across_hosts(struct cli *cli, const struct p2p_report_peer *gpu,
				const char *nic_name, const char *environment)
{
	bool amd = p2p_peer_vendor(gpu) == P2P_VENDOR_AMD;

	return p2p_format(
		&cli->arena,
		"mpirun -H HOST1,HOST2 env %s NCCL_IB_HCA==%s \\\n    %s_VISIBLE_DEVICES=%zu \\\n    %s-tests/build/" ALL_REDUCE
		" -g 1",
		environment, nic_name, amd ? "HIP" : "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA",
		runtime_number(&cli->report, gpu), amd ? "rccl" : "nccl");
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
	if (environment)
		return across_hosts(cli, gpu, name, environment);

	size_t number = runtime_number(&cli->report, gpu);
	if (p2p_peer_vendor(gpu) == P2P_VENDOR_NVIDIA)
		return p2p_format(
			&cli->arena,
			"CUDA_DEVICE_ORDER=PCI_BUS_ID ib_write_bw -a -d %s --use_cuda=%zu", name,
			number);
	if (p2p_peer_vendor(gpu) == P2P_VENDOR_AMD)
		return p2p_format(&cli->arena, "ib_write_bw -a -d %s --use_rocm=%zu", name, number);
	return NULL;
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
