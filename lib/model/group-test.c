/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/group-test.h"

const char *const p2p_group_kind_names[] = { "load", "collective", NULL };
const char *const p2p_job_transport_names[] = { "unknown", "net", "shm", "mixed", "p2p", NULL };

const char *p2p_library_title(const char *library)
{
	return streq(library, "rccl") ? "RCCL" : "NCCL";
}

const char *p2p_job_transport_phrase(enum p2p_job_transport transport)
{
	static const char *const phrases[] = {
		[P2P_VIA_UNKNOWN] = "by a path that its log does not name",
		[P2P_VIA_NET] = "through network sockets, with no P2P",
		[P2P_VIA_SHM] = "through host memory, with no P2P",
		[P2P_VIA_MIXED] = "partly by P2P and partly through host memory",
		[P2P_VIA_P2P] = "by P2P",
	};

	return phrases[transport];
}
