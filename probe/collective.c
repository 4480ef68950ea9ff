/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <dlfcn.h>

#include "collective.h"
#include "end.h"
#include "nccl-abi.h"
#include "options.h"

/* The library changes its protocol and its algorithm with the size. */
#define SIZE_FACTOR 16

/* Each size is repeated this often, unless that would move more than REPEATED_BYTES. */
#define MOST_REPEATS 20
#define REPEATED_BYTES (2 * GIB)

static const struct library nccl = { "libnccl.so.2" };
static const struct library rccl = { "librccl.so.1", "librccl.so" };

/* These override the owner's. Set here, they also outrank nccl.conf and rccl.conf. */
static const char *const fixed_settings[] = {
	/* The log must reach us, and name each connection's transport. */
	"NCCL_DEBUG=INFO",
	"NCCL_DEBUG_SUBSYS=INIT,ENV",
	"NCCL_DEBUG_FILE=",
	/* Keep to loopback. */
	"NCCL_SOCKET_IFNAME==lo",
	"NCCL_OOB_NET_ENABLE=0",
	"NCCL_NET=Socket",
	"NCCL_NET_PLUGIN=none",
	"NCCL_IB_DISABLE=1",
	"NCCL_RAS_ENABLE=0",
	/* Each call must have finished, or been queued, when it returns. */
	"NCCL_COMM_BLOCKING=1",
};

/* GPUs are found by address, so none may be hidden. The ranks meet by an ID of their own. */
static const char *const unwanted_settings[] = {
	"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
	"GPU_DEVICE_ORDINAL",   "NCCL_COMM_ID",
};

static void *library;
static struct {
	struct end *end;
	uint64_t rank, count;
	void *communicator;
} self;

#define MUST(name, ...) must(#name, CALL(library, name, __VA_ARGS__))

static void must(const char *function, int result)
{
	if (result != ncclSuccess)
		conclude(P2P_RESULT_ERROR, "%s failed: %s", function,
			 CALL(library, ncclGetErrorString, result));
}

static bool is_fixed(const char *setting)
{
	for (size_t i = 0; i < ELEMENTS(fixed_settings); i++)
		if (strncmp(setting, fixed_settings[i], strcspn(setting, "=") + 1) == 0)
			return true;
	return false;
}

static void prepare_environment(void)
{
	for (size_t i = 0; i < ELEMENTS(unwanted_settings); i++)
		unsetenv(unwanted_settings[i]);
	for (size_t i = 0; i < ELEMENTS(fixed_settings); i++)
		putenv((char *)fixed_settings[i]);
	for (char **setting = environ; *setting; setting++)
		if ((startswith(*setting, "NCCL_") || startswith(*setting, "RCCL_") ||
		     startswith(*setting, "HSA_")) &&
		    !is_fixed(*setting))
			tell_fact("inherited %s", *setting);
}

static void tell_version(void)
{
	int code = 0;

	/* Before 2.9 the minor number had one digit. */
	MUST(ncclGetVersion, &code);
	int major = code < 10000 ? 1000 : 10000;
	tell_fact("version %d.%d.%d", code / major, code % major / 100, code % 100);
}

const struct runtime *collective_load(bool is_amd)
{
	tell_phase("loading %s", is_amd ? "RCCL" : "NCCL");
	prepare_environment();
	library = options.library ? library_open(options.library)
				  : library_search(is_amd ? &rccl : &nccl);
	tell_version();
	if (is_amd != (dlsym(library, "hipSetDevice") != NULL))
		LIBRARY_IS_UNFIT("these GPUs need %s, and that is %s", is_amd ? "RCCL" : "NCCL",
				 is_amd ? "NCCL" : "RCCL");
	return is_amd ? hip_load(library) : cuda_load();
}

void collective_make_id(const char **words)
{
	ncclUniqueId id = {};

	tell_phase("setting the ranks up");
	MUST(ncclGetUniqueId, &id);
	tell_handle(&id, sizeof(id));
	answer(P2P_RESULT_OK, NULL);
}

void collective_join(const char **words)
{
	ncclUniqueId id;

	self.end = end_get(words[0]);
	self.rank = strtoull(words[1], NULL, 10);
	self.count = strtoull(words[2], NULL, 10);
	parse_handle(words[3], &id, sizeof(id));

	tell_phase("setting the ranks up");
	MUST(ncclCommInitRank, &self.communicator, (int)self.count, id, (int)self.rank);
	answer(P2P_RESULT_OK, NULL);
}

/* Every rank must ask for the same number. Returns how long they took. */
static uint64_t all_reduce(size_t size, uint64_t repeats)
{
	const struct end *end = self.end;
	uint64_t began = p2p_now();

	for (uint64_t i = 0; i < repeats; i++)
		MUST(ncclAllReduce, end->source, end->target, size / WORD_BYTES, ncclUint64,
		     ncclSum, self.communicator, runtime->stream(end->gpu));
	runtime->wait(end->gpu);
	return p2p_now() - began;
}

/* With new data and a poisoned target, so that nothing lost or stale can pass. */
static void check_one_sum(size_t size, uint64_t seed)
{
	struct end *end = self.end;
	struct pattern sum = {};

	/* Integers add up exactly in any order, so every bit can be checked. */
	for (uint64_t rank = 0; rank < self.count; rank++)
		sum = pattern_add(sum, pattern_of_rank(seed, rank));
	end_fill(end, end->source, size, pattern_of_rank(seed, self.rank));
	end_set(end, end->target, size, (uint8_t)POISON);
	all_reduce(size, 1);

	struct damage damage = end_inspect(end, end->target, size, sum);
	if (!damage.wrong)
		return;
	end_tell_replays(end);
	conclude(P2P_RESULT_CORRUPT, "in the sum of %s on %s, %s", p2p_size_label(size).text,
		 end->address.text, damage_describe(&damage).text);
}

/* Returns MB/s, before the factor that makes it bus bandwidth. */
static uint64_t test_size(size_t size, uint64_t seed)
{
	uint64_t repeats = MIN(MOST_REPEATS, REPEATED_BYTES / size + 1);

	tell_phase(P2P_PHASE_MOVING " of %s", p2p_size_label(size).text);
	check_one_sum(size, seed);

	/* This brings the ranks into step again. */
	all_reduce(size, 1);

	uint64_t took = all_reduce(size, repeats);
	check_one_sum(size, ~seed);
	return repeats * size / MAX(took, 1);
}

void collective_all_reduce(const char **words)
{
	uint64_t seed = strtoull(words[0], NULL, 16);

	for (size_t size = WORD_BYTES; size < options.size; size *= SIZE_FACTOR)
		test_size(size, seed + size);
	tell_fact("rate %ju", (uintmax_t)test_size(options.size, seed));
	end_tell_replays(self.end);
	answer(P2P_RESULT_OK, NULL);
}
