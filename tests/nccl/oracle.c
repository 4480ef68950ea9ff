/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * Runs NCCL's own topology code, which fetch-nccl gets, with no GPU.
 *
 *   oracle scan FILE ROOT GPU...   adds the GPUs to a topology file, from the sysfs below ROOT
 *   oracle decide FILE RANKS       prints each ordered pair of ranks that gets no P2P
 *
 * NCCL's functions are C++, so each is declared with its mangled name. Its types stay opaque.
 */

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HOST_HASH 1

/* A document's nodes are in one block that its caller provides. Each takes about 14 KiB. */
#define XML_NODES 256
#define XML_NODE_BYTES 32768

/* What we call. Each returns 0 for success. */

int xml_load(const char *path, void *xml,
	     int warn) __asm__("_Z22ncclTopoGetXmlFromFilePKcP7ncclXmli");
int xml_save(const char *path, void *xml) __asm__("_Z21ncclTopoDumpXmlToFilePKcP7ncclXml");
int xml_add_gpu(void *xml, const char *address,
		void **ret_node) __asm__("_Z15ncclTopoFillGpuP7ncclXmlPKcPP11ncclXmlNode");
int topology_new(void *xml, void **ret_topology,
		 uint64_t host) __asm__("_Z24ncclTopoGetSystemFromXmlP7ncclXmlPP14ncclTopoSystemm");
int topology_find_paths(void *topology, void *communicator) __asm__(
	"_Z20ncclTopoComputePathsP14ncclTopoSystemP8ncclComm");
int topology_check_p2p(
	void *communicator, void *topology, int from, int to, int *ret_p2p, int *ret_read,
	int *ret_relay,
	int *ret_cuda) __asm__("_Z16ncclTopoCheckP2pP8ncclCommP14ncclTopoSystemiiPiS3_S3_S3_");

/* Stand-ins for the rest of NCCL. Anything else is left unresolved, so a call to it crashes. */

#define STAND_IN(symbol, declaration)                                                              \
	declaration __asm__(symbol);                                                               \
	declaration

int ncclDebugLevel;
uint64_t ncclDebugMask;
__thread int ncclDebugNoWarn;

/* With ncclDebugLevel at 0, only warnings come here. */
STAND_IN("_Z12ncclDebugLog17ncclDebugLogLevelmPKciS1_z",
	 __attribute__((format(printf, 5, 6))) void log_warning(int level, unsigned long flags,
								const char *file, int line,
								const char *format, ...))
{
	va_list arguments;

	fprintf(stderr, "%s:%d: ", file, line);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
}

STAND_IN("_Z10ncclGetEnvPKc", const char *variable_get(const char *name))
{
	return getenv(name);
}

/* NCCL_IGNORE_DISABLED_P2P=2 takes it that the driver allows every pair. */
STAND_IN("_Z13ncclLoadParamPKcllPlPa", int64_t parameter_get(const char *name, int64_t fallback))
{
	return strcmp(name, "NCCL_IGNORE_DISABLED_P2P") == 0 ? 2 : fallback;
}

STAND_IN("_Z11getHostHashv", uint64_t host_hash(void))
{
	return HOST_HASH;
}

/* The number only has to tell devices apart. */
STAND_IN("_Z12busIdToInt64PKcPl", int address_to_number(const char *address, int64_t *ret_number))
{
	int64_t number = 0;

	for (const char *at = address; *at; at++)
		if (*at != ':' && *at != '.')
			number = number * 16 + strtol((char[]){ *at, '\0' }, NULL, 16);
	*ret_number = number;
	return 0;
}

/* NVML's number for the GPU that is being added. */
static unsigned gpu_index;

STAND_IN("_Z33ncclNvmlDeviceGetHandleByPciBusIdPKcPP13nvmlDevice_st",
	 int nvml_find(const char *address, void **ret_gpu))
{
	*ret_gpu = &gpu_index;
	return 0;
}

STAND_IN("_Z22ncclNvmlDeviceGetIndexP13nvmlDevice_stPj",
	 int nvml_index(void *gpu, unsigned *ret_index))
{
	*ret_index = gpu_index;
	return 0;
}

STAND_IN("_Z38ncclNvmlDeviceGetCudaComputeCapabilityP13nvmlDevice_stPiS1_",
	 int nvml_compute_capability(void *gpu, int *ret_major, int *ret_minor))
{
	*ret_major = 8;
	*ret_minor = 9;
	return 0;
}

STAND_IN("_Z33ncclNvmlDeviceGetNvLinkCapabilityP13nvmlDevice_stj25nvmlNvLinkCapability_enumPj",
	 int nvml_nvlink_capability(void *gpu, unsigned link, int capability, unsigned *ret_has))
{
	*ret_has = 0;
	return 0;
}

/* The linker's --wrap sends NCCL's reads of /sys to the simulated machine. */

static const char *root = "";

FILE *real_fopen(const char *path, const char *mode) __asm__("__real_fopen");
DIR *real_opendir(const char *path) __asm__("__real_opendir");
char *real_realpath(const char *path, char *resolved) __asm__("__real_realpath");

/* The result lasts until the next call. */
static const char *simulated_path(const char *path)
{
	static char moved[PATH_MAX];

	/* The simulator has no class/pci_bus, through which NCCL finds a device's folder. */
	if (strstr(path, "/sys/class/pci_bus/") == path)
		snprintf(moved, sizeof(moved), "%s/sys/bus/pci/devices%s", root,
			 strrchr(path, '/'));
	else if (strstr(path, "/sys/") == path)
		snprintf(moved, sizeof(moved), "%s%s", root, path);
	else
		return path;
	return moved;
}

STAND_IN("__wrap_fopen", FILE *simulated_fopen(const char *path, const char *mode))
{
	return real_fopen(simulated_path(path), mode);
}

STAND_IN("__wrap_opendir", DIR *simulated_opendir(const char *path))
{
	return real_opendir(simulated_path(path));
}

STAND_IN("__wrap_realpath", char *simulated_realpath(const char *path, char *resolved))
{
	return real_realpath(simulated_path(path), resolved);
}

static void require(int result, const char *action)
{
	if (result == 0)
		return;
	fprintf(stderr, "NCCL cannot %s: error %d\n", action, result);
	exit(EXIT_FAILURE);
}

static void *xml_read(const char *path)
{
	static uint64_t block[XML_NODES * XML_NODE_BYTES / sizeof(uint64_t)];
	const int capacity = XML_NODES;

	/* All that we know of the block: its second int says how many nodes it has room for. */
	memcpy((char *)block + sizeof(int), &capacity, sizeof(capacity));
	require(xml_load(path, block, 1), "read the topology file");
	return block;
}

static void scan(const char *path, char **gpus)
{
	void *xml = xml_read(path), *node;

	for (gpu_index = 0; gpus[gpu_index]; gpu_index++)
		require(xml_add_gpu(xml, gpus[gpu_index], &node), "add a GPU");
	require(xml_save(path, xml), "write the topology file");
}

static void decide(const char *path, long ranks)
{
	void *topology;

	require(topology_new(xml_read(path), &topology, HOST_HASH), "build the topology");
	require(topology_find_paths(topology, NULL), "find the paths");
	for (int from = 0; from < ranks; from++)
		for (int to = 0; to < ranks; to++) {
			int p2p;

			require(topology_check_p2p(NULL, topology, from, to, &p2p, NULL, NULL,
						   NULL),
				"check a pair");
			if (!p2p)
				printf("%d %d\n", from, to);
		}
}

int main(int argc, char **argv)
{
	if (argc > 4 && strcmp(argv[1], "scan") == 0) {
		root = argv[3];
		scan(argv[2], argv + 4);
	} else if (argc == 4 && strcmp(argv[1], "decide") == 0) {
		decide(argv[2], strtol(argv[3], NULL, 10));
	} else {
		fputs("usage: oracle scan FILE ROOT GPU... | decide FILE RANKS\n", stderr);
		return 2;
	}
	return 0;
}
