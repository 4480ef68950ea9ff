/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sharing.h"
#include "options.h"
#include "transfer.h"

/* The other process's buffer, while this one has it mapped. */
static struct {
	struct end *user;
	uint64_t *buffer;
} shared;

static void detach(void)
{
	if (shared.buffer)
		runtime->detach(shared.user->gpu, STEAL(shared.buffer));
}

static void write_once(const void *userdata)
{
	transfer_launch(shared.user->gpu, shared.buffer, shared.user->source);
	runtime->wait(shared.user->gpu);
}

/* If the target is damaged, this answers so and returns false. */
static bool check_target(const struct end *end, const char *seed, const char *way)
{
	struct damage damage =
		end_inspect(end, end->target, options.size, pattern_of(strtoull(seed, NULL, 16)));

	if (damage.wrong)
		answer(P2P_RESULT_CORRUPT, "in %s, %s", way, damage_describe(&damage).text);
	return !damage.wrong;
}

void sharing_export(const char **words)
{
	struct end *end = end_get(words[0]);
	struct shared_handle handle = {};

	tell_phase("exporting a buffer");
	end_set(end, end->target, options.size, (uint8_t)POISON);

	const char *why_not = runtime->export(end->gpu, end->target, options.size, &handle);
	if (why_not) {
		answer(P2P_RESULT_ERROR, "a buffer cannot be exported: %s", why_not);
		return;
	}
	tell_handle(&handle, sizeof(handle));
	answer(P2P_RESULT_OK, NULL);
}

void sharing_write(const char **words)
{
	struct end *end = end_get(words[0]);
	struct shared_handle handle;
	void *buffer;

	/* As in a job, any access to the peer must come with the handle. */
	detach();
	flows_connect(NULL, 0);
	if (!end_load_kernels(end))
		return;
	end_fill_source(end);

	tell_phase("importing a buffer");
	parse_handle(words[1], &handle, sizeof(handle));

	const char *why_not = runtime->attach(end->gpu, &handle, options.size, &buffer);
	if (why_not) {
		answer(P2P_RESULT_ERROR, "a buffer cannot be imported: %s", why_not);
		return;
	}
	shared.user = end;
	shared.buffer = buffer;

	tell_phase(P2P_PHASE_MOVING);
	write_once(NULL);
	tell_fact("seed %jx", (uintmax_t)end->seed);
	answer(P2P_RESULT_OK, NULL);
}

void sharing_check(const char **words)
{
	struct end *end = end_get(words[0]);

	tell_phase(P2P_PHASE_MOVING);
	if (!check_target(end, words[1], "a write"))
		return;
	end_fill(end, end->target, options.size, pattern_of(end->seed));
	tell_fact("seed %jx", (uintmax_t)end->seed);
	answer(P2P_RESULT_OK, NULL);
}

void sharing_read(const char **words)
{
	struct end *end = end_get(words[0]);

	tell_phase(P2P_PHASE_MOVING);
	end_set(end, end->target, options.size, (uint8_t)POISON);
	transfer_launch(end->gpu, end->target, shared.buffer);
	runtime->wait(end->gpu);
	if (!check_target(end, words[1], "a read"))
		return;
	transfer_time(write_once, NULL, options.size);
	detach();
	end_tell_replays(end);
	answer(P2P_RESULT_OK, NULL);
}
