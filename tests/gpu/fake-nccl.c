/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * libnccl.so.2 and, with FAKE_RCCL defined, librccl.so.1. The ranks really are processes, and add
 * their buffers up in shared memory. It logs as the real ones do. FAKE_BUS_MB_PER_S and
 * FAKE_SHM_MB_PER_S are its speeds, and FAKE_LIE may have:
 *
 *   refuse, far, sockets   no P2P at all; none below NCCL_P2P_LEVEL=SYS; no shared memory either
 *   split                  as far, but only between the first two ranks and the rest
 *   deaf-level             it takes no notice of NCCL_P2P_LEVEL
 *   quiet                  it logs no connection
 *   no-ipc, legacy-ipc     as for the runtimes
 *   small-shm, broken      the setup fails for want of /dev/shm, or whatever the settings
 *   cumem-error            the setup fails without NCCL_CUMEM_ENABLE=0
 *   cumem-hang, ll-hang    P2P hangs without that, or without NCCL_PROTO=Simple
 *   p2p-hang, p2p-crash    P2P hangs, or kills the last rank, whatever the settings
 *   p2p-tire               only the first sum of each size arrives
 *   cumem-or-shm           without cuMem it falls back to host memory
 *   load-crash             it crashes when it is first called
 *   p2p-flip, shm-flip     over that transport, the last rank gets one wrong bit in a sum of 32K
 */

#include <pthread.h>
#include <stdio.h>

#include "base/macro.h"
#include "fake.h"
#include "hip-abi.h"
#include "nccl-abi.h"

#define CHUNK_WORDS ((size_t)1 << 17)
#define FLIPPED_WORDS 4096
#define MOST_RANKS 128

struct meeting {
	int joined;
	bool is_ready;
	bool has_gpu[MOST_RANKS];
	pthread_barrier_t barrier;
	uint64_t chunks[][CHUNK_WORDS];
};

static struct communicator {
	struct meeting *meeting;
	int rank, count;
	bool uses_p2p, uses_host;
} self;

static bool is_set(const char *name, const char *value)
{
	return streq(getenv(name), value);
}

#define LOG(format, ...)                                                                           \
	(is_set("NCCL_DEBUG", "INFO") && is_set("NCCL_DEBUG_FILE", "")                             \
		 ? printf("fake:%d:%d [%d] " format "\n", getpid(), getpid(), self.rank,           \
			  __VA_ARGS__)                                                             \
		 : 0)
#define INFO(format, ...) LOG("NCCL INFO " format, __VA_ARGS__)

static int fail(int result, const char *warning)
{
	LOG("transport.cc:1 NCCL WARN %s", warning);
	return result;
}

int ncclGetVersion(int *ret_version)
{
	if (fake_lies("load-crash"))
		abort();
	*ret_version = 22707;
	return ncclSuccess;
}

const char *ncclGetErrorString(int result)
{
	return result == ncclSystemError ? "unhandled system error" : "unhandled cuda error";
}

int ncclGetUniqueId(ncclUniqueId *ret_id)
{
	/* The real one would listen on the machine's network. */
	if (!is_set("NCCL_SOCKET_IFNAME", "=lo") || getenv("NCCL_COMM_ID"))
		abort();
	fake_share(sizeof(struct meeting) + MOST_RANKS * CHUNK_WORDS * sizeof(uint64_t), ret_id);
	return ncclSuccess;
}

static const char *transport_to(int peer)
{
	bool is_far = fake_lies("far") || (fake_lies("split") && (self.rank < 2) != (peer < 2));
	bool may_go_far = is_set("NCCL_P2P_LEVEL", "SYS") && !fake_lies("deaf-level");

	if (fake_lies("sockets"))
		return "[send] via NET/Socket/0";
	if (fake_lies("cumem-or-shm") && is_set("NCCL_CUMEM_ENABLE", "0"))
		return "via SHM/direct";
	if (fake_lies("refuse") || is_set("NCCL_P2P_DISABLE", "1") || (is_far && !may_go_far))
		return "via SHM/direct/direct";
	return "via P2P/IPC";
}

static void choose_transports(void)
{
	int peer = (self.rank + 1) % self.count;
	const char *transport = transport_to(peer);

	if (is_set("NCCL_P2P_DISABLE", "1"))
		INFO("%s set by environment to LOC", "NCCL_P2P_LEVEL");
	if (peer == self.rank)
		return;
	self.uses_p2p = strstr(transport, "P2P");
	self.uses_host = !self.uses_p2p;
	if (fake_lies("quiet"))
		return;
#ifdef FAKE_RCCL
	INFO("Channel 00/0 : %d[%x] -> %d[%x] %s comm %p nRanks %02d", self.rank,
	     0xc3000 + self.rank, peer, 0xc3000 + peer, transport, (void *)&self, self.count);
#else
	INFO("Channel 00/0 : %d[%d] -> %d[%d] %s", self.rank, self.rank, peer, peer, transport);
#endif
}

int ncclCommInitRank(void **ret_communicator, int count, ncclUniqueId id, int rank)
{
	struct meeting *meeting = fake_map(&id);
	pthread_barrierattr_t shared;

	self = (struct communicator){ meeting, rank, count };
	if (__atomic_add_fetch(&meeting->joined, 1, __ATOMIC_SEQ_CST) == count) {
		pthread_barrierattr_init(&shared);
		pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
		pthread_barrier_init(&meeting->barrier, &shared, (unsigned)count);
		__atomic_store_n(&meeting->is_ready, true, __ATOMIC_RELEASE);
	}
	while (!__atomic_load_n(&meeting->is_ready, __ATOMIC_ACQUIRE))
		usleep(100);
#ifdef FAKE_RCCL
	fail(0, "NUMA auto balancing enabled which can lead to variability");
#endif
	choose_transports();

	bool is_legacy = !is_set("HSA_ENABLE_IPC_MODE_LEGACY", "0");
	if (self.uses_p2p && (fake_lies("no-ipc") || (fake_lies("legacy-ipc") && is_legacy)))
		return fail(ncclUnhandledCudaError, "hipIpcGetMemHandle failed : invalid argument");
	if (fake_lies("small-shm"))
		return fail(ncclSystemError,
			    "Error: failed to extend /dev/shm/nccl-x to 9637892 bytes");
	if (fake_lies("broken") || (fake_lies("cumem-error") && !is_set("NCCL_CUMEM_ENABLE", "0")))
		return fail(ncclUnhandledCudaError, "Cuda failure 1 '\x1b[31minvalid argument'");
	*ret_communicator = &self;
#ifdef FAKE_RCCL
	hipStreamSynchronize(NULL); /* so that it links HIP, as the real one does */
#endif
	return ncclSuccess;
}

static bool hangs(void)
{
	return self.uses_p2p && (fake_lies("p2p-hang") ||
				 (fake_lies("ll-hang") && !is_set("NCCL_PROTO", "Simple")) ||
				 (fake_lies("cumem-hang") && !is_set("NCCL_CUMEM_ENABLE", "0")));
}

static void add_up(const uint64_t *from, uint64_t *to, size_t count)
{
	struct meeting *meeting = self.meeting;

	memcpy(meeting->chunks[self.rank], from, count * sizeof(*from));
	pthread_barrier_wait(&meeting->barrier);
	memcpy(to, meeting->chunks[0], count * sizeof(*to));
	for (int rank = 1; rank < self.count; rank++)
		for (size_t i = 0; i < count; i++)
			to[i] += meeting->chunks[rank][i];
	pthread_barrier_wait(&meeting->barrier);
}

/* A ring sends 2(N - 1) / N of the buffer over each link. */
static void take_time(size_t size)
{
	const char *rate = self.uses_host ? getenv("FAKE_SHM_MB_PER_S") ?: "9000"
					  : getenv("FAKE_BUS_MB_PER_S") ?: "19600";
	uint64_t count = (uint64_t)self.count;

	fake_advance_clock(size * 2 * (count - 1) * 1000 / count / strtoull(rate, NULL, 10));
}

int ncclAllReduce(const void *from, void *to, size_t count, int type, int operation,
		  void *communicator, void *stream)
{
	static const void *summed_to;
	static size_t summed_count;
	static uint64_t summed_first;
	int gpu = fake_owner_of(from);
	bool is_last = self.rank == self.count - 1;

	if (type != ncclUint64 || operation != ncclSum || !from || !to || communicator != &self ||
	    !stream || gpu == FAKE_HOST || fake_owner_of(to) != gpu)
		abort();
	if (!summed_to && __atomic_exchange_n(&self.meeting->has_gpu[gpu], true, __ATOMIC_SEQ_CST))
		return fail(ncclUnhandledCudaError, "Duplicate GPU detected");
	if (hangs())
		fake_leave_trace();
	while (hangs())
		pause();
	if (is_last && self.uses_p2p && fake_lies("p2p-crash"))
		abort();
	take_time(count * sizeof(uint64_t));

	/* A repeat would give the same sum, and only make tests slow. */
	if (to == summed_to && count == summed_count &&
	    (*(const uint64_t *)from == summed_first || fake_lies("p2p-tire")))
		return ncclSuccess;
	summed_to = to;
	summed_count = count;
	summed_first = *(const uint64_t *)from;
	for (size_t done = 0; done < count; done += CHUNK_WORDS)
		add_up((const uint64_t *)from + done, (uint64_t *)to + done,
		       MIN(CHUNK_WORDS, count - done));
	if (is_last && count == FLIPPED_WORDS && fake_lies(self.uses_p2p ? "p2p-flip" : "shm-flip"))
		((uint64_t *)to)[count - 1] ^= 1;
	return ncclSuccess;
}
