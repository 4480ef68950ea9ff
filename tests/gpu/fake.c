/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/macro.h"
#include "fake.h"

static unsigned games;

/* "tardy" loses the flags of the first game only. */
static bool is_deaf(void)
{
	return fake_lies("deaf") || (fake_lies("tardy") && games == 0);
}

/* Sleeping lets the other side run on a busy machine, and so few spins make a lost flag quick. */
#define RELAX() usleep(1)
#define MOST_SPINS (is_deaf() ? 100UL : 1UL << 22)
#include "kernels.c" // NOLINT(bugprone-suspicious-include)

#define MOST_GPUS 128
#define ADDRESS_LENGTH 12
#define HOP_NS 1500

struct handle {
	pid_t pid;
	int fd, owner;
	size_t size;
};

static struct allocation {
	char *start;
	size_t size;
	int owner;
	int user;        /* the GPU that has attached it, if it is another process's */
	bool is_staging; /* the helper's window on a GPU, whose path is not under test */
	struct handle handle;
} allocations[16384];
static size_t allocation_count;
static bool allowed[MOST_GPUS][MOST_GPUS];
static uint64_t clock_ns, shared_until, busy_until[MOST_GPUS];
static unsigned running;
static unsigned crossings;
static bool is_near;

static struct player {
	pthread_t thread;
	bool is_playing;
	uint64_t *mine, *theirs, rounds, leads;
} players[MOST_GPUS];

int clock_gettime(clockid_t clock, struct timespec *ret) // NOLINT(readability-inconsistent-*)
{
	if (clock != CLOCK_BOOTTIME || !startswith(program_invocation_short_name, "p2p-probe"))
		return (int)syscall(SYS_clock_gettime, clock, ret);
	*ret = (struct timespec){ (time_t)(clock_ns / 1000000000), (long)(clock_ns % 1000000000) };
	return 0;
}

/* The helper yields millions of times for a lost flag, which takes minutes on a busy machine. */
int sched_yield(void)
{
	static int is_pointless = -1;

	if (is_pointless < 0)
		is_pointless = fake_lies("deaf");
	return is_pointless ? 0 : (int)syscall(SYS_sched_yield);
}

static const char *setting(const char *name)
{
	return getenv(name) ?: "";
}

/* This runs before the helper's main(), and glibc gives it the same arguments. */
__attribute__((constructor)) static void limit_size(int argc, char **argv)
{
	const int size_at = 2;
	char *most = getenv("FAKE_BYTES");

	if (most && argc > size_at && startswith(program_invocation_short_name, "p2p-probe") &&
	    strtoull(argv[size_at], NULL, 10) > strtoull(most, NULL, 10))
		argv[size_at] = most;
}

int fake_gpu_count(void)
{
	return (int)(strlen(setting("FAKE_GPUS")) + 1) / (ADDRESS_LENGTH + 1);
}

const char *fake_gpu_address(int gpu)
{
	return setting("FAKE_GPUS") + (size_t)gpu * (ADDRESS_LENGTH + 1);
}

int fake_gpu_at(const char *address)
{
	for (int gpu = 0; gpu < fake_gpu_count(); gpu++)
		if (startswith(fake_gpu_address(gpu), address))
			return gpu;
	return FAKE_HOST;
}

bool fake_lies(const char *lie)
{
	for (const char *at = setting("FAKE_LIE"); *at; at += strspn(at, " ")) {
		size_t length = strcspn(at, " ");

		if (length == strlen(lie) && startswith(at, lie))
			return true;
		at += length;
	}
	return false;
}

void fake_move_near(void)
{
	is_near = true;
}

void fake_start(void)
{
	AUTO(closep) int starts = open(setting("FAKE_STARTS"), O_WRONLY | O_CREAT | O_APPEND, 0600);

	if (starts >= 0)
		dprintf(starts, "%d\n", getpid());
	usleep((useconds_t)strtoul(setting("FAKE_START_MS"), NULL, 10) * 1000);
}

void fake_advance_clock(uint64_t nanoseconds)
{
	clock_ns += nanoseconds;
}

unsigned fake_count_crossings(void)
{
	return crossings;
}

static void *map(int fd, size_t size)
{
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (start == MAP_FAILED)
		abort();
	return start;
}

void *fake_share(size_t size, void *ret_handle)
{
	const struct handle handle = { getpid(), memfd_create("fake", 0), .size = size };

	if (ftruncate(handle.fd, (off_t)size) < 0)
		abort();
	memcpy(ret_handle, &handle, sizeof(handle));
	return map(handle.fd, size);
}

void *fake_map(const void *bytes)
{
	struct handle handle;
	char path[64];

	memcpy(&handle, bytes, sizeof(handle));
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", handle.pid, handle.fd);

	AUTO(closep) int fd = open(path, O_RDWR);
	return map(fd, handle.size);
}

void *fake_allocate(int owner, size_t size)
{
	struct allocation *added = &allocations[allocation_count];
	bool is_on_gpu = owner != FAKE_HOST;

	if (is_on_gpu && fake_lies("full"))
		return NULL;

	/* The helper allocates the window on a GPU just before that GPU's buffers. */
	if (is_on_gpu && allocation_count && added[-1].owner == FAKE_HOST)
		added[-1].is_staging = true;
	*added = (struct allocation){ .size = size, .owner = owner, .user = FAKE_HOST };
	added->start = is_on_gpu ? fake_share(size, &added->handle) : calloc(1, size);
	added->handle.owner = owner;
	allocation_count++;
	return added->start;
}

void fake_allow(int gpu, int owner, bool is_allowed)
{
	allowed[gpu][owner] = is_allowed;
}

int fake_count_peers(int gpu)
{
	int count = 0;

	for (int peer = 0; peer < MOST_GPUS; peer++)
		count += allowed[gpu][peer];
	return count;
}

static struct allocation *find(const void *pointer, size_t size)
{
	for (struct allocation *a = allocations; a < allocations + allocation_count; a++)
		if ((const char *)pointer >= a->start &&
		    (const char *)pointer + size <= a->start + a->size)
			return a;
	abort();
}

int fake_owner_of(const void *pointer)
{
	return find(pointer, 1)->owner;
}

bool fake_export(void *pointer, void *ret_handle)
{
	bool is_legacy = !streq(getenv("HSA_ENABLE_IPC_MODE_LEGACY"), "0");

	memcpy(ret_handle, &find(pointer, 1)->handle, sizeof(struct handle));
	return !fake_lies("no-ipc") && !(fake_lies("legacy-ipc") && is_legacy);
}

void *fake_attach(int gpu, const void *bytes)
{
	bool is_legacy = streq(getenv("HSA_ENABLE_IPC_MODE_LEGACY"), "1");
	struct handle handle;

	memcpy(&handle, bytes, sizeof(handle));
	if (handle.pid == getpid() || (fake_lies("dmabuf-ipc") && !is_legacy))
		return NULL;
	allocations[allocation_count] =
		(struct allocation){ fake_map(bytes), handle.size, handle.owner, gpu };
	return allocations[allocation_count++].start;
}

void fake_detach(void *pointer)
{
	struct allocation *attached = find(pointer, 1);

	munmap(attached->start, attached->size);
	attached->size = 0;
}

static bool can_reach(int gpu, const void *pointer)
{
	const struct allocation *a = find(pointer, 1);

	if (a->user != FAKE_HOST)
		return a->user == gpu;
	return a->owner == gpu || a->owner == FAKE_HOST || allowed[gpu][a->owner];
}

static bool is_lied_about(const char *way, const struct allocation *to,
			  const struct allocation *from)
{
	const char *only = setting("FAKE_ONLY");

	if (streq(only, "ipc"))
		return to->user != FAKE_HOST || from->user != FAKE_HOST;
	if (streq(only, "both") || streq(only, "load"))
		return running >= (streq(only, "both") ? 1 : 2);
	return !only[0] || streq(only, way) ||
	       (from->owner != FAKE_HOST && fake_gpu_at(only) == from->owner);
}

void fake_leave_trace(void)
{
	AUTO(freep) char *path = strdup(setting("FAKE_WRITE"));
	char *text = path ? strchr(path, '=') : NULL;

	if (!text)
		return;
	*text++ = '\0';

	AUTO(closep) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	size_t length = strlen(text);

	/* dprintf() seeks, which /dev/kmsg refuses. */
	text[length++] = '\n';
	if (write(fd, text, length) < 0)
		abort();
}

/* Returns when the transfer ends. The data is there at once. */
static uint64_t schedule(size_t size, uint64_t rate)
{
	uint64_t shared = strtoull(setting("FAKE_SHARED"), NULL, 10);

	if (shared)
		shared_until = MAX(shared_until, clock_ns) + size * 1000 / shared;
	return MAX(clock_ns + size * 1000 / rate + 5, shared_until);
}

static bool cross(const char *way, void *to, const void *from, size_t size, uint64_t *ret_end)
{
	uint64_t rate = strtoull(getenv("FAKE_MB_PER_S") ?: "26000", NULL, 10);
	bool lies = is_lied_about(way, find(to, size), find(from, size));

	if ((lies && fake_lies("crawl")) || (getenv("FAKE_FAR") && !is_near))
		rate = 1000;
	*ret_end = schedule(size, rate);
	crossings++;
	if (lies)
		fake_leave_trace();
	while (lies && fake_lies("hang"))
		pause();
	if (lies && fake_lies("crash")) {
		fputs("Memory access fault \x1b[31m\n", stderr);
		abort();
	}
	if (lies && fake_lies("tail"))
		size -= BLOCK_BYTES;
	if (!lies || !(fake_lies("lose") || (fake_lies("tire") && crossings > 1)))
		move(to, from, size / BLOCK_BYTES, 1);
	if (lies && fake_lies("ones"))
		memset(to, 0xff, size);
	if (lies && (fake_lies("flip") || (fake_lies("late") && crossings > 1)))
		((char *)to)[size / 2] ^= 1;
	return !lies || !fake_lies("fault");
}

bool fake_copy(void *to, const void *from, size_t size)
{
	if (!find(to, size)->is_staging && !find(from, size)->is_staging)
		return cross("copy", to, from, size, &clock_ns);
	memcpy(to, from, size);
	return true;
}

static void *play(void *data)
{
	const struct player *player = data;
	uint64_t void_mailbox[MAILBOX_BYTES / sizeof(uint64_t)];

	ping_pong(player->mine, is_deaf() ? void_mailbox : player->theirs, player->rounds,
		  player->leads);
	return NULL;
}

bool fake_launch(int gpu, const char *kernel, const uint64_t arguments[4])
{
	void *pointers[2];

	memcpy(pointers, arguments, sizeof(pointers));
	if (!can_reach(gpu, pointers[0]) || !can_reach(gpu, pointers[1]))
		return false;
	if (startswith(kernel, "move")) {
		bool worked =
			cross(fake_owner_of(pointers[1]) == gpu ? "write" : "read", pointers[0],
			      pointers[1], arguments[2] * BLOCK_BYTES, &busy_until[gpu]);

		running++;
		return worked;
	}

	struct player *player = &players[gpu];
	*player = (struct player){ 0, true, pointers[0], pointers[1], arguments[2], arguments[3] };
	clock_ns += HOP_NS * player->rounds;
	return pthread_create(&player->thread, NULL, play, player) == 0;
}

void fake_wait(int gpu)
{
	running -= busy_until[gpu] != 0;
	clock_ns = MAX(clock_ns, busy_until[gpu]);
	busy_until[gpu] = 0;
	if (!players[gpu].is_playing)
		return;
	pthread_join(players[gpu].thread, NULL);
	players[gpu].is_playing = false;
	if (players[gpu].leads)
		games++;
}
