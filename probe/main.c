/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * p2p-probe VENDOR FROM TO METHOD BYTES FORCE  runs one transfer, for `p2pctl test`.
 * p2p-probe nvml ADDRESS...                    asks NVIDIA's driver which pairs have P2P.
 *
 * It is a separate process because a GPU library can crash or hang, and is unusable after a fault.
 */

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/text.h"
#include "nvml.h"
#include "transfer.h"

#define EXIT_USAGE 2

static const struct runtime *const runtimes[] = { &runtime_cuda, &runtime_hsa };

static int usage(void)
{
	fputs("This is a helper of 'p2pctl test'. Run that instead.\n", stderr);
	return EXIT_USAGE;
}

static const struct runtime *runtime_for(const char *vendor)
{
	for (size_t i = 0; i < ELEMENTS(runtimes); i++)
		if (runtimes[i]->vendor == strtoul(vendor, NULL, 16))
			return runtimes[i];
	conclude(P2P_RESULT_SKIPPED,
		 "only NVIDIA's and AMD's GPUs can be tested, and this maker's ID is %s", vendor);
}

static struct gpu *open_end(const struct runtime *runtime, const char *name, bool force)
{
	p2p_address address;

	if (streq(name, P2P_HOST))
		return NULL;
	if (!p2p_address_parse(name, &address))
		exit(usage());
	return runtime->open(address, force);
}

int main(int argc, char **argv)
{
	uint64_t size;

	/* It must not outlive p2pctl, nor leave a core file the size of a GPU's memory. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});

	/* As in conclude(), the library's exit handlers are skipped. */
	if (argc > 2 && streq(argv[1], "nvml"))
		_exit(nvml_report(argv + 2, (size_t)argc - 2));
	if (argc != 7 || streq(argv[2], argv[3]) || p2p_word_index(p2p_method_names, argv[4]) < 0 ||
	    !p2p_parse_count(argv[5], SIZE_MAX, &size) || !size || size % BLOCK_BYTES)
		return usage();

	bool force = streq(argv[6], "force");
	struct transfer_request request = {
		.runtime = runtime_for(argv[1]),
		.method = (enum p2p_method)p2p_word_index(p2p_method_names, argv[4]),
		.size = size,
	};

	tell(P2P_PROBE_PHASE, "starting the GPU runtime");
	request.from = open_end(request.runtime, argv[2], force);
	request.to = open_end(request.runtime, argv[3], force);
	if (request.from && request.to) {
		tell(P2P_PROBE_PHASE, "asking the driver for peer access");
		request.runtime->connect(request.from, request.to);
	}
	transfer_run(&request);
}
