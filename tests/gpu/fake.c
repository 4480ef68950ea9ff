/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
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

static struct allocation {
	char *start;
	size_t size;
	int owner;
} allocations[32];
static size_t allocation_count;
static bool allowed[MOST_GPUS][MOST_GPUS];
static uint64_t clock_ns;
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
	const int size_at = 5;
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
	return streq(setting("FAKE_LIE"), lie);
}

void fake_move_near(void)
{
	is_near = true;
}

void *fake_allocate(int owner, size_t size)
{
	if (owner != FAKE_HOST && fake_lies("full"))
		return NULL;
	allocations[allocation_count] = (struct allocation){ calloc(1, size), size, owner };
	return allocations[allocation_count++].start;
}

void fake_allow(int gpu, int owner)
{
	allowed[gpu][owner] = true;
}

static const struct allocation *find(const void *pointer, size_t size)
{
	for (const struct allocation *a = allocations; a < allocations + allocation_count; a++)
		if ((const char *)pointer >= a->start &&
		    (const char *)pointer + size <= a->start + a->size)
			return a;
	abort();
}

static bool can_reach(int gpu, const void *pointer)
{
	int owner = find(pointer, 1)->owner;

	return owner == gpu || owner == FAKE_HOST || allowed[gpu][owner];
}

static bool is_lied_about(const char *way, int source)
{
	const char *only = setting("FAKE_ONLY");

	return !only[0] || streq(only, way) || (source != FAKE_HOST && fake_gpu_at(only) == source);
}

static void leave_trace(void)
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

static bool cross(const char *way, void *to, const void *from, size_t size)
{
	uint64_t rate = strtoull(getenv("FAKE_MB_PER_S") ?: "26000", NULL, 10);
	bool lies = is_lied_about(way, find(from, size)->owner);

	if ((lies && fake_lies("crawl")) || (getenv("FAKE_FAR") && !is_near))
		rate = 1000;
	clock_ns += size * 1000 / rate + 5;
	crossings++;
	if (lies)
		leave_trace();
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

/* The first allocation is the helper's staging buffer, whose path is not under test. */
bool fake_copy(void *to, const void *from, size_t size)
{
	if (find(to, size) != allocations && find(from, size) != allocations)
		return cross("copy", to, from, size);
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
	if (startswith(kernel, "move"))
		return cross(find(pointers[1], 1)->owner == gpu ? "write" : "read", pointers[0],
			     pointers[1], arguments[2] * BLOCK_BYTES);

	struct player *player = &players[gpu];
	*player = (struct player){ 0, true, pointers[0], pointers[1], arguments[2], arguments[3] };
	clock_ns += HOP_NS * player->rounds;
	return pthread_create(&player->thread, NULL, play, player) == 0;
}

void fake_wait(int gpu)
{
	if (!players[gpu].is_playing)
		return;
	pthread_join(players[gpu].thread, NULL);
	players[gpu].is_playing = false;
	if (players[gpu].leads)
		games++;
}
